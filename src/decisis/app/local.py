"""Reviews a change in a local clone."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from decisis.adapters.git_clone import default_branch, find_clone, merge_base, resolve, work_tree_commit
from decisis.adapters.git_workspace import GitWorkspace
from decisis.app.environment import Environment
from decisis.app.ledger import local_entries
from decisis.app.run import Run
from decisis.app.settings import config_file, load_config
from decisis.domain.knowledge import Skill
from decisis.domain.report import Report
from decisis.domain.tree import Tree
from decisis.learn.standing import success_by_skill
from decisis.review.subject import Subject
from decisis.skills.library import load_skills, misplaced_skills
from decisis.skills.parse import is_meant_for_review


@contextmanager
def local_change(folder: Path, base: str | None, head: str | None) -> Iterator[tuple[GitWorkspace, Subject]]:
    """Without `head` the change ends at the work tree. Without `base` it starts from the default branch."""
    with ExitStack() as stack:
        git = stack.enter_context(closing(find_clone(folder)))
        rules = resolve(git, base or default_branch(git))
        tip = resolve(git, head or "HEAD")
        fork = merge_base(git, rules, tip)
        if not head:
            git, tip = stack.enter_context(work_tree_commit(git))
        yield GitWorkspace(git), Subject(fork, tip, rules, success=success_by_skill(local_entries(git)[0]))


@contextmanager
def work_tree(folder: Path) -> Iterator[tuple[GitWorkspace, str]]:
    """The files as they are on disk, for the commands that check them before they are merged."""
    with closing(find_clone(folder)) as clone, work_tree_commit(clone) as (git, commit):
        yield GitWorkspace(git), commit


def skills_at(workspace: GitWorkspace, commit: str, env: Environment) -> tuple[dict[str, Skill], list[str]]:
    """From the folder that the commit's own config names, and a notice for each file that had to be skipped."""
    return load_skills(workspace, commit, load_config(workspace, commit, env.variables, {}).skills_dir)


def skills_out_of_reach(workspace: GitWorkspace, commit: str, folder: str) -> Iterator[str]:
    """For a work tree: the review skills that are on disk, but where no review will find them."""
    tree = Tree(workspace, commit)
    yield from misplaced_skills(tree, folder)
    root = workspace.folder.resolve()
    for file in sorted((root / folder).glob("*/SKILL.md")):
        path = file.relative_to(root).as_posix()
        if (
            tree.resolve(path)
            and not tree.is_file(path)
            and is_meant_for_review(file.read_text("utf-8-sig", "replace"))
        ):
            yield f"The skill {path} was not loaded: git does not track it. Check .gitignore."


def review_local(run: Run, folder: Path, base: str | None, head: str | None) -> Report:
    with local_change(folder, base, head) as (workspace, subject):
        run.configure(workspace, subject.rules)
        report = run.review(subject, workspace)
        edited = {file.path for file in report.files} & {config_file(workspace, subject.head)}
    return report.with_notices(
        *(f"Settings come from the base: this change's {path} is not in force." for path in edited)
    )
