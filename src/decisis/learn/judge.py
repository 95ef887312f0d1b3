"""Decides what became of each review comment: fixed, rejected, ignored, or a defect that decisis missed."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field

from decisis.knowledge.entries import Signal
from decisis.learn.model_calls import ModelCalls, diff_around
from decisis.learn.project import Project
from decisis.learn.signals import Discussion, code_around
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, WholeAnswer, block, json_block
from decisis.models import AnyCase

_MAX_DISCUSSIONS = 60
_MAX_DIFFS = 6


class CommentOutcome(Answer):
    id: str
    reason: str = ""
    path: str | None = Field(default=None, description="For a miss whose comment has no path: the file at fault.")
    result: Annotated[Literal["fixed", "rejected", "ignored", "miss", "deferred", "nothing"], AnyCase]


class CommentOutcomes(Answer):
    findings: list[CommentOutcome]


SUBMIT_FINDINGS = ToolSpec("submit_findings", "Submit what became of every comment.", CommentOutcomes, True)


async def judge(discussions: Sequence[Discussion], calls: ModelCalls, project: Project) -> list[Signal]:
    """Asks a model about the comments that were followed by a change or a reply. The others need no judging."""
    discussions = [discussion for discussion in discussions if not project.config.is_ignored(discussion.signal.path)]
    unclear = [discussion for discussion in discussions if not _is_settled(discussion)]
    settled = [discussion.signal for discussion in discussions if _is_settled(discussion)]
    judged = [signal for batch in _batches(unclear) for signal in await _judge_batch(batch, calls, project)]
    return [*judged, *settled]


def _is_settled(discussion: Discussion) -> bool:
    return discussion.is_own and not (discussion.later or discussion.replies)


def _batches(discussions: Sequence[Discussion]) -> Iterator[list[Discussion]]:
    """Divides the discussions, so that one request holds the diffs for all of its comments."""
    batch: list[Discussion] = []
    for discussion in discussions:
        if len(batch) == _MAX_DISCUSSIONS or len({*map(_commit, batch), _commit(discussion)}) > _MAX_DIFFS:
            yield batch
            batch = []
        batch.append(discussion)
    if batch:
        yield batch


async def _judge_batch(discussions: Sequence[Discussion], calls: ModelCalls, project: Project) -> list[Signal]:
    asked = {f"t{number}": discussion for number, discussion in enumerate(discussions, 1)}

    def check(answer: CommentOutcomes) -> str | None:
        missing = asked.keys() - {finding.id for finding in answer.findings}
        return f"{', '.join(sorted(missing))} lack a finding. Submit all of them again." if missing else None

    material = _material(asked, project)
    answer = await calls.ask("judge", "judge", material, WholeAnswer(SUBMIT_FINDINGS, CommentOutcomes, check))
    found = {finding.id: finding for finding in answer.findings}
    return [signal for key, discussion in asked.items() if (signal := _supported_signal(discussion, found[key]))]


def _supported_signal(discussion: Discussion, finding: CommentOutcome) -> Signal | None:
    """The model's word counts only with evidence: `fixed` needs a later change, and `rejected` needs a reply."""
    signal, reason = discussion.signal, finding.reason.strip()[:1000]
    if not discussion.is_own:
        update = {"reason": reason, "path": signal.path or finding.path or ""}
        if finding.result == "miss" and discussion.later:
            return signal.but(**update)
        return signal.but(**update, mended=None) if finding.result == "deferred" and signal.kind == "miss" else None
    if finding.result == "fixed" and discussion.later:
        return signal.but(kind="fixed", reason="")
    if finding.result == "rejected" and discussion.replies:
        return signal.but(kind="rejected", reason=reason)
    return signal.but(kind="rejected" if discussion.disliked else "ignored", reason="")


def _material(discussions: dict[str, Discussion], project: Project) -> str:
    comments = []
    by_commit: dict[str, list[Discussion]] = {}
    for key, discussion in discussions.items():
        signal = discussion.signal
        commit = _commit(discussion)
        code = code_around(signal, project.repo)
        where = {"path": signal.path, "line": signal.line, "code_then": code} if signal.path else {}
        who = "decisis" if discussion.is_own else "a later fix" if signal.kind == "escaped" else "a maintainer"
        comments.append(
            {"id": key, "by": who, "at": commit, **where, "text": signal.text, "replies": discussion.replies}
        )
        by_commit.setdefault(commit, []).append(discussion)
    parts = [json_block(comments, kind="comments")]
    for commit, at_commit in by_commit.items():
        files = {
            file.path: file for each in at_commit for file in each.later if not project.config.is_ignored(file.path)
        }
        diff = diff_around(files.values(), *(each.signal.path for each in at_commit))
        parts.append(block("data", diff, kind=f"what changed from {commit} to the merge"))
    return "\n\n".join(parts)


def _commit(discussion: Discussion) -> str:
    """The commit that a discussion's later edits are compared with."""
    signal = discussion.signal
    if signal.kind == "escaped" and signal.mended:
        return signal.mended.base[:7]
    return signal.seen.head[:7] if signal.seen else "unknown"
