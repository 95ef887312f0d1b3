"""The result of a learning run, as JSON and for people."""

from collections import Counter

from decisis.domain.words import counted
from decisis.learn import pull_text
from decisis.learn.records import Signal
from decisis.learn.result import Learning
from decisis.render import phrases


def as_json(result: Learning) -> dict[str, object]:
    proposals = [
        {**proposal.edit.model_dump(mode="json"), **proposal.model_dump(mode="json", include={"status", "proof"})}
        for proposal in result.proposals
    ]
    signals = [signal.public() for signal in result.signals]
    return {"schema": 1, **vars(result), "signals": signals, "proposals": proposals, "usage": result.usage.model_dump()}


def as_text(result: Learning) -> str:
    lines = [f"{signal.kind:<8} {_about(signal)}" for signal in result.signals]
    for proposal in result.proposals:
        lines += ["", f"{pull_text.heading(proposal.edit)}: {proposal.status}", f"  {proposal.edit.lesson}"]
        lines += [f"  | {line}" for line in proposal.edit.text.splitlines()]
        lines += [f"  {mark:<5}{question}: {answer}" for question, answer, mark in pull_text.proof_rows(proposal)]
    lines += ["", headline(result), *result.reasons, *(f"Opened {url}" for url in result.pull_requests)]
    return "\n".join(lines).strip()


def headline(result: Learning) -> str:
    if result.outcome == "skipped":
        return "Learning skipped"
    tally = Counter(proposal.status for proposal in result.proposals)
    statuses = f" ({', '.join(f'{count} {status}' for status, count in tally.items())})" if tally else ""
    found = f"{counted(len(result.signals), 'signal')}, {counted(tally.total(), 'proposal')}{statuses}"
    return f"Learning {result.outcome}: {found} · {phrases.cost(result.usage)}"


def _about(signal: Signal) -> str:
    first_line = signal.text.partition("\n")[0][:100]
    if signal.kind == "escaped":
        return f"{signal.introduced_by[:7]}, fixed by {signal.fix[:7]}: {first_line}"
    return f"{signal.path}:{signal.line}  {first_line}" if signal.path else first_line
