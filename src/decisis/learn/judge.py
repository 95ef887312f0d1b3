"""Self-evaluation: what became of each comment. The model reads the evidence; code holds it to that evidence."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from pydantic import Field

from decisis.knowledge.entries import Signal
from decisis.learn.model_calls import ModelCalls, diff_around
from decisis.learn.signals import Thread
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, WholeAnswer, block, json_block
from decisis.models import AnyCase

_THREADS = 60
_DIFFS = 6


class Finding(Answer):
    id: str
    reason: str = ""
    path: str | None = Field(default=None, description="For a miss whose comment has no path: the file at fault.")
    result: Annotated[Literal["fixed", "rejected", "ignored", "miss", "nothing"], AnyCase]


class Findings(Answer):
    findings: list[Finding]


SUBMIT_FINDINGS = ToolSpec("submit_findings", "Submit what became of every comment.", Findings, True)


async def judge(threads: Sequence[Thread], calls: ModelCalls, is_ignored: Callable[[str], bool]) -> list[Signal]:
    threads = [thread for thread in threads if not is_ignored(thread.signal.path)]
    open_ = [thread for thread in threads if thread.later or thread.replies][:_THREADS]
    asked = {f"t{number}": thread for number, thread in enumerate(open_, 1)}
    settled = [thread.signal for thread in threads if thread.is_own and thread not in open_]
    if not asked:
        return settled

    def check(answer: Findings) -> str | None:
        missing = asked.keys() - {finding.id for finding in answer.findings}
        return f"{', '.join(sorted(missing))} lack a finding. Submit all of them again." if missing else None

    material = _material(asked, is_ignored)
    answer = await calls.ask("judge", "judge", material, WholeAnswer(SUBMIT_FINDINGS, Findings, check))
    found = {finding.id: finding for finding in answer.findings}
    return [*filter(None, (_held_to_evidence(thread, found[key]) for key, thread in asked.items())), *settled]


def _held_to_evidence(thread: Thread, finding: Finding) -> Signal | None:
    signal, reason = thread.signal, finding.reason.strip()[:1000]
    if not thread.is_own:
        update = {"reason": reason, "path": signal.path or finding.path or ""}
        return signal.but(**update) if finding.result == "miss" else None
    if finding.result == "fixed" and thread.later:
        return signal.but(kind="fixed", reason="")
    if finding.result == "rejected" and thread.replies:
        return signal.but(kind="rejected", reason=reason)
    return signal.model_copy(update={"kind": "rejected" if thread.disliked else "ignored", "reason": ""})


def _material(threads: dict[str, Thread], is_ignored: Callable[[str], bool]) -> str:
    comments = []
    diffs: dict[str, str] = {}
    for key, thread in threads.items():
        signal = thread.signal
        commit = signal.seen.head[:7] if signal.seen else "unknown"
        where = {"path": signal.path, "line": signal.line} if signal.path else {}
        who = "decisis" if thread.is_own else "a maintainer"
        comments.append({"id": key, "by": who, "at": commit, **where, "text": signal.text, "replies": thread.replies})
        if commit not in diffs and len(diffs) < _DIFFS:
            diffs[commit] = diff_around((file for file in thread.later if not is_ignored(file.path)), signal.path)
    parts = [json_block(comments, kind="comments")]
    parts += [block("data", text, kind=f"what changed from {commit} to the merge") for commit, text in diffs.items()]
    return "\n\n".join(parts)
