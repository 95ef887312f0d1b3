"""Declines single lessons of a bot pull request: on a maintainer's command, or because they were deleted from it."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from decisis.errors import DecisisError
from decisis.github.models import PullRequest
from decisis.knowledge.entries import Edit, Entry
from decisis.knowledge.ledger import Ledger
from decisis.learn import pull_text
from decisis.learn.edits import apply_edit
from decisis.learn.files import DECISIONS, MEMORY, InvalidLessonError, KnowledgeFiles, with_memory
from decisis.learn.project import Project
from decisis.text.words import overlap, words

_REWORDED_OVERLAP = 0.5


def mark_declined(entries: Sequence[Entry], edits: Collection[Edit], ledger: Ledger) -> None:
    def marked(now: Mapping[str, Entry]) -> Iterable[Entry]:
        for entry in (now[entry.key] for entry in entries):
            proposals = (p.but(status="declined") if p.is_offered and p.edit in edits else p for p in entry.proposals)
            yield entry.but(proposals=tuple(proposals))

    ledger.update(marked, "Decline lessons")


def deleted_before_merge(entries: Sequence[Entry], pull: PullRequest, project: Project) -> list[Edit]:
    """The lessons that a merged pull request offered and did not bring. One that was reworded or renamed is kept."""
    if not (pull.merge_commit and project.remote.obtain(pull.merge_commit) and project.remote.obtain(pull.base)):
        return []
    merged = project.knowledge(pull.merge_commit)
    new_passages = _passages(merged) - _passages(project.knowledge(pull.base))

    def is_kept(edit: Edit) -> bool:
        if (edit.action == "add" and edit.name in merged.skills) or _holds(merged, edit):
            return True
        said = words(edit.text)
        return any(
            min(len(said), len(p)) > 1 and overlap(said, p) >= _REWORDED_OVERLAP for p in map(words, new_passages)
        )

    return [proposal.edit for entry in entries for proposal in entry.offered if not is_kept(proposal.edit)]


def with_dependants(edits: Sequence[Edit], declined: Collection[Edit], knowledge: KnowledgeFiles) -> list[Edit]:
    """Adds the lessons that cannot do without a declined one, such as an amendment of a skill that it adds."""
    _, invalid_anyway = _applied(knowledge, edits)
    _, invalid = _applied(knowledge, [edit for edit in edits if edit not in declined])
    return [edit for edit in edits if edit in declined or (edit in invalid and edit not in invalid_anyway)]


def remove_from_branch(
    branch: str, edits: Sequence[Edit], declined: Collection[Edit], title: str, project: Project
) -> list[str]:
    """Rebuilds the bot's own commit, or adds one on top of a person's.

    If a person has edited files that hold a declined lesson, it changes nothing and returns those files.
    """
    remote, history = project.remote, project.history
    tip = remote.fetch_branch(branch)
    base = tip and history.merge_base(tip, project.tip)
    if not (tip and base):
        raise DecisisError(f"The branch {branch} is gone. Restore it, and comment again.")
    rest, head = [edit for edit in edits if edit not in declined], history.commit(tip)
    if head and head.is_by_decisis and head.parents == (base,):
        commit = remote.commit(project.tip, with_memory(_applied(project.knowledge(), rest)[0]).written, title)
    else:
        start, now = project.knowledge(base), project.knowledge(tip)
        offered, wanted = (with_memory(_applied(start, each)[0]) for each in (edits, rest))
        paths = [
            p for p in {**offered.written, **wanted.written} if wanted.text(p) not in (offered.text(p), now.text(p))
        ]
        edited = [path for path in paths if now.text(path) != offered.text(path)]
        if in_the_way := [path for path in edited if path != (now.tree.resolve(MEMORY) or MEMORY)]:
            return in_the_way
        if not (files := {path: wanted.text(path) for path in paths if path not in edited}):
            return []
        commit = remote.commit(tip, files, "Remove a declined lesson")
    if not remote.push(project.sign(commit), branch, tip):
        raise DecisisError(f"Someone pushed to {branch} meanwhile, so it was left alone. Comment again.")
    return []


def rewrite_text(pull: PullRequest, entries: Sequence[Entry], project: Project) -> None:
    assert project.github
    project.github.edit_pull(pull.number, title=pull_text.title(entries), body=pull_text.body(entries))


def _applied(knowledge: KnowledgeFiles, edits: Iterable[Edit]) -> tuple[KnowledgeFiles, list[Edit]]:
    """The files after these edits, and the edits that could not be applied."""
    invalid = []
    for edit in edits:
        try:
            knowledge = apply_edit(knowledge, edit)
        except InvalidLessonError:
            invalid.append(edit)
    return knowledge, invalid


def _holds(knowledge: KnowledgeFiles, edit: Edit) -> bool:
    edited, invalid = _applied(knowledge, [edit])
    return edited is knowledge and not invalid


def _passages(knowledge: KnowledgeFiles) -> set[str]:
    texts = [knowledge.text(DECISIONS) or "", *(skill.body for skill in knowledge.skills.values())]
    return {line for text in texts for line in text.splitlines()}
