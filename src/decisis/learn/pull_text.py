"""The title and body of a bot pull request."""

import re
from collections.abc import Sequence

from decisis.knowledge.entries import Edit, Entry, Proposal
from decisis.render import sanitise
from decisis.text.words import counted

MARKER = "<!-- decisis:lessons v1 -->"
_BODY_CHARACTERS = 58_000
_VERBS = {
    "add": "Add the skill",
    "amend": "Amend the skill",
    "merge": "Merge skills into",
    "retire": "Retire the skill",
    "exception": "Add an exception to",
    "decision": "Record the decision",
}
_MARKS = {True: "pass", False: "FAIL", None: ""}
_FOOTER = (
    "Merge to adopt this, or edit the branch first: your commits are never overwritten. Close it, and it will not be "
    "proposed again. If this repository's checks have not started, approve their runs, or close and reopen this "
    "pull request."
)


def heading(edit: Edit) -> str:
    return f"{_VERBS[edit.action]} {edit.name}"


def title(entries: Sequence[Entry]) -> str:
    """The title is also a commit's subject, so anything that would mention a person or close an issue is removed."""
    edits = [proposal.edit for entry in entries for proposal in entry.offered]
    text = heading(edits[0]) if len(edits) == 1 else f"Learn {counted(len(edits), 'lesson')}"
    return re.sub(r"[@#]|(?i:GH-)(?=\d)", "", sanitise.printable(text))[:120]


def body(entries: Sequence[Entry]) -> str:
    offered = [(entry, proposal) for entry in entries for proposal in entry.offered]
    unproved = sum(proposal.status == "not-replayed" for _, proposal in offered)
    if unproved:
        lead = f"decisis proposes {counted(len(offered), 'edit')}, {unproved} of them not replayed."
    elif any(proposal.status == "unconfirmed" for _, proposal in offered):
        lead = "A maintainer asked for this edit. The replay does not favour it: see the table."
    else:
        lead = f"decisis learned {counted(len(offered), 'lesson')}, proved by replay."
    costs = [entry.cost_usd for entry in entries]
    cost = "unknown" if None in costs else f"${sum(filter(None, costs)):.2f}"
    sections, room = [], _BODY_CHARACTERS
    for entry, proposal in offered:
        room -= len(section := _section(entry, proposal))
        if room > 0:
            sections.append(section)
    if cut := len(offered) - len(sections):
        sections.append(f"The ledger has the proofs of {cut} more.")
    return "\n\n".join([lead, *sections, f"Cost of learning and proof: {cost}.", _FOOTER, MARKER])


def proof_rows(proposal: Proposal) -> list[tuple[str, str, str]]:
    return [(check.question, check.result, _MARKS[check.passed]) for check in proposal.proof]


def _section(entry: Entry, proposal: Proposal) -> str:
    edit = proposal.edit
    source = edit.source or entry.url
    link = f"<{source}>" if re.fullmatch(r"https?://[^\s<>]+", source) else sanitise.code_span(source)
    rows = ["| Proof | Result | |", "| --- | --- | --- |"]
    rows += [f"| {' | '.join(map(sanitise.inline, row))} |" for row in proof_rows(proposal)]
    parts = [
        f"### {sanitise.inline(heading(edit))}",
        sanitise.inline(edit.lesson),
        source and f"Source: {link}",
        "\n".join(rows) if proposal.proof else "",
    ]
    return "\n\n".join(filter(None, parts))
