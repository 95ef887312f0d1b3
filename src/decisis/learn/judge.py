"""Decides what became of each review comment: fixed, rejected, ignored, or a defect that decisis missed."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from pydantic import Field

from decisis.knowledge.entries import Signal
from decisis.learn.model_calls import ModelCalls, diff_around
from decisis.learn.signals import Discussion
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, WholeAnswer, block, json_block
from decisis.models import AnyCase

_MAX_DISCUSSIONS = 60
_MAX_DIFFS = 6


class Finding(Answer):
    id: str
    reason: str = ""
    path: str | None = Field(default=None, description="For a miss whose comment has no path: the file at fault.")
    result: Annotated[Literal["fixed", "rejected", "ignored", "miss", "nothing"], AnyCase]


class Findings(Answer):
    findings: list[Finding]


SUBMIT_FINDINGS = ToolSpec("submit_findings", "Submit what became of every comment.", Findings, True)


async def judge(
    discussions: Sequence[Discussion], calls: ModelCalls, is_ignored: Callable[[str], bool]
) -> list[Signal]:
    """Asks a model about the comments that were followed by a change or a reply. The others need no judging."""
    discussions = [discussion for discussion in discussions if not is_ignored(discussion.signal.path)]
    unclear = [discussion for discussion in discussions if discussion.later or discussion.replies][:_MAX_DISCUSSIONS]
    asked = {f"t{number}": discussion for number, discussion in enumerate(unclear, 1)}
    settled = [discussion.signal for discussion in discussions if discussion.is_own and discussion not in unclear]
    if not asked:
        return settled

    def check(answer: Findings) -> str | None:
        missing = asked.keys() - {finding.id for finding in answer.findings}
        return f"{', '.join(sorted(missing))} lack a finding. Submit all of them again." if missing else None

    material = _material(asked, is_ignored)
    answer = await calls.ask("judge", "judge", material, WholeAnswer(SUBMIT_FINDINGS, Findings, check))
    found = {finding.id: finding for finding in answer.findings}
    return [*filter(None, (_supported_signal(discussion, found[key]) for key, discussion in asked.items())), *settled]


def _supported_signal(discussion: Discussion, finding: Finding) -> Signal | None:
    """The model's word counts only with evidence: `fixed` needs a later change, and `rejected` needs a reply."""
    signal, reason = discussion.signal, finding.reason.strip()[:1000]
    if not discussion.is_own:
        update = {"reason": reason, "path": signal.path or finding.path or ""}
        return signal.but(**update) if finding.result == "miss" else None
    if finding.result == "fixed" and discussion.later:
        return signal.but(kind="fixed", reason="")
    if finding.result == "rejected" and discussion.replies:
        return signal.but(kind="rejected", reason=reason)
    return signal.model_copy(update={"kind": "rejected" if discussion.disliked else "ignored", "reason": ""})


def _material(discussions: dict[str, Discussion], is_ignored: Callable[[str], bool]) -> str:
    comments = []
    diffs: dict[str, str] = {}
    for key, discussion in discussions.items():
        signal = discussion.signal
        commit = signal.seen.head[:7] if signal.seen else "unknown"
        where = {"path": signal.path, "line": signal.line} if signal.path else {}
        who = "decisis" if discussion.is_own else "a maintainer"
        comments.append(
            {"id": key, "by": who, "at": commit, **where, "text": signal.text, "replies": discussion.replies}
        )
        if commit not in diffs and len(diffs) < _MAX_DIFFS:
            diffs[commit] = diff_around((file for file in discussion.later if not is_ignored(file.path)), signal.path)
    parts = [json_block(comments, kind="comments")]
    parts += [block("data", text, kind=f"what changed from {commit} to the merge") for commit, text in diffs.items()]
    return "\n\n".join(parts)
