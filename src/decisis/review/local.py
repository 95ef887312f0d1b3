"""Reviews a change in a local clone."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from decisis.config import config_file, load_config
from decisis.environment import Environment
from decisis.git.clone import default_branch, find_clone, merge_base, resolve, work_tree_commit
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.knowledge.ledger import local_entries
from decisis.knowledge.skill_file import is_meant_for_review
from decisis.knowledge.skills import load_skills, misplaced_skills
from decisis.knowledge.stats import success_by_skill
from decisis.models import Report, Skill
from decisis.review.request import Subject
from decisis.run import Run


@contextmanager
def local_change(folder: Path, base: str | None, head: str | None) -> Iterator[tuple[Repository, Subject]]:
    """Without `head` the change ends at the work tree. Without `base` it starts from the default branch."""
    with ExitStack() as stack:
        git = stack.enter_context(closing(find_clone(folder)))
        rules = resolve(git, base or default_branch(git))
        tip = resolve(git, head or "HEAD")
        fork = merge_base(git, rules, tip)
        if not head:
            git, tip = stack.enter_context(work_tree_commit(git))
        yield Repository(git), Subject(fork, tip, rules, success=success_by_skill(local_entries(git)[0]))


@contextmanager
def work_tree(folder: Path) -> Iterator[tuple[Repository, str]]:
    """The files as they are on disk, for the commands that check them before they are merged."""
    with closing(find_clone(folder)) as clone, work_tree_commit(clone) as (git, commit):
        yield Repository(git), commit


def skills_at(repo: Repository, commit: str, env: Environment) -> tuple[dict[str, Skill], list[str]]:
    """From the folder that the commit's own config names, and a notice for each file that had to be skipped."""
    return load_skills(repo, commit, load_config(repo, commit, env.variables, {}).skills_dir)


def skills_out_of_reach(repo: Repository, commit: str, folder: str) -> Iterator[str]:
    """For a work tree: the review skills that are on disk, but where no review will find them."""
    tree = Tree(repo, commit)
    yield from misplaced_skills(tree, folder)
    root = repo.folder.resolve()
    for file in sorted((root / folder).glob("*/SKILL.md")):
        path = file.relative_to(root).as_posix()
        if (
            tree.resolve(path)
            and not tree.is_file(path)
            and is_meant_for_review(file.read_text("utf-8-sig", "replace"))
        ):
            yield f"The skill {path} was not loaded: git does not track it. Check .gitignore."


def review_local(run: Run, folder: Path, base: str | None, head: str | None) -> Report:
    with local_change(folder, base, head) as (repo, subject):
        run.configure(repo, subject.rules)
        report = run.review(subject, repo)
        edited = {file.path for file in report.files} & {config_file(repo, subject.head)}
    return report.with_notices(
        *(f"Settings come from the base: this change's {path} is not in force." for path in edited)
    )
