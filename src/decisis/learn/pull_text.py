"""The title and body of a bot pull request."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from decisis.knowledge.entries import Edit, Entry, Proposal, Signal
from decisis.render import sanitise
from decisis.text.words import counted, cut

MARKER = "<!-- decisis:lessons v1 -->"
_SECTIONS_CHARACTERS = 55_000  # GitHub takes 65,536, and a comment may have to hold this text and a long link.
_MOST_UNFOLDED = 3
_QUOTES = 3
_QUOTE_CHARACTERS = 600
_SHORT_QUOTE_CHARACTERS = 200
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
_DECLINE_ONE = (
    "To decline one and keep the others, comment the command that stands under it, or delete it from the branch. "
    "It will not be proposed again."
)


class _Detail(IntEnum):
    """How much of a lesson is shown. It is lowered only where the text would pass GitHub's limit."""

    NONE = 0
    HEADLINE = 1
    LESSON = 2  # Its text and rule, one short quotation, and the evidence.
    ALL = 3


@dataclass(frozen=True, slots=True)
class NumberedLesson:
    number: int  # It stays the same when another lesson is declined.
    entry: Entry
    proposal: Proposal


def numbered(entries: Sequence[Entry]) -> list[NumberedLesson]:
    """The lessons of one pull request, with those that were declined alone."""
    shown = [(e, p) for e in entries for p in e.proposals if p.is_offered or p.status == "declined"]
    return [NumberedLesson(number, *pair) for number, pair in enumerate(shown, 1)]


def heading(edit: Edit) -> str:
    return f"{_VERBS[edit.action]} {edit.name}"


def title(entries: Sequence[Entry]) -> str:
    """The title is also a commit's subject, so anything that would mention a person or close an issue is removed."""
    edits = [proposal.edit for entry in entries for proposal in entry.offered]
    text = heading(edits[0]) if len(edits) == 1 else f"Learn {counted(len(edits), 'lesson')}"
    return re.sub(r"[@#]|(?i:GH-)(?=\d)", "", sanitise.printable(text))[:120]


def body(entries: Sequence[Entry]) -> str:
    lessons = numbered(entries)
    offered = [lesson for lesson in lessons if lesson.proposal.is_offered]
    declined = [sanitise.code_span(each.proposal.edit.name) for each in lessons if not each.proposal.is_offered]
    costs = [entry.cost_usd for entry in entries]
    cost = "unknown" if None in costs else f"${sum(filter(None, costs)):.2f}"
    parts = [
        _lead(offered),
        _DECLINE_ONE if len(offered) > 1 else "",
        *_sections(offered),
        "---",
        f"Declined: {', '.join(declined)}." if declined else "",
        f"Cost of learning and proof: {cost}.",
        _FOOTER,
        MARKER,
    ]
    return "\n\n".join(filter(None, parts))


def proof_rows(proposal: Proposal) -> list[tuple[str, str, str]]:
    return [(check.question, check.result, _MARKS[check.passed]) for check in proposal.proof]


def link(label: str, url: str) -> str:
    """`label` must be safe Markdown. Without GitHub a source is only a commit's id, which is shown as it is."""
    return sanitise.link(label, url) if url.startswith("http") else sanitise.code_span(url)


def _lead(offered: Sequence[NumberedLesson]) -> str:
    statuses = [lesson.proposal.status for lesson in offered]
    if unproved := statuses.count("not-replayed"):
        which = "which was" if len(offered) == 1 else f"{unproved} of them"
        return f"decisis proposes {counted(len(offered), 'edit')}, {which} not replayed."
    if "unconfirmed" in statuses:
        return "A maintainer asked for this edit. The replay does not favour it: see the table."
    if all(lesson.entry.is_from_dismissals for lesson in offered):
        return "decisis infers this from dismissals that gave no reason. Merge it only if the concern is false there."
    return f"decisis learned {counted(len(offered), 'lesson')}, proved by replay on this repository's past changes."


def _sections(offered: Sequence[NumberedLesson]) -> list[str]:
    """Shortens the longest of the fullest sections, until all fit."""
    details = [_Detail.ALL for _ in offered]
    sections = [_section(lesson, offered, _Detail.ALL) for lesson in offered]
    while sum(map(len, sections)) > _SECTIONS_CHARACTERS:
        index = max(range(len(offered)), key=lambda index: (details[index], len(sections[index])))
        details[index] = _Detail(details[index] - 1)
        sections[index] = _section(offered[index], offered, details[index]) if details[index] else ""
    left_out = details.count(_Detail.NONE)
    return [*sections, f"{left_out} more are under Files changed." if left_out else ""]


def _section(lesson: NumberedLesson, offered: Sequence[NumberedLesson], detail: _Detail) -> str:
    edit, is_one_of_several = lesson.proposal.edit, len(offered) > 1
    number = f"{lesson.number}. " if is_one_of_several else ""
    parts = [
        f"### {number}{sanitise.inline(heading(edit))}",
        "" if edit.lesson == edit.text else sanitise.inline(edit.lesson),
        " · ".join(_facts(lesson)),
    ]
    whole = [*_wording(edit, detail), *_quotes(lesson, detail), _sources(lesson), _evidence(lesson.proposal)]
    if detail < _Detail.LESSON:
        parts.append("There is no room for more here. Its text is under Files changed, and its proof in the ledger.")
    elif len(offered) > _MOST_UNFOLDED:
        parts += ["<details><summary>The lesson, what people said, and the evidence</summary>", *whole, "</details>"]
    else:
        parts += whole
    if is_one_of_several:
        parts.append(f"<sub>To decline it: `/decisis forget {_handle(lesson, offered)}`</sub>")
    return "\n\n".join(filter(None, parts))


def _handle(lesson: NumberedLesson, offered: Sequence[NumberedLesson]) -> str:
    """The skill's name, if that means this lesson alone. Otherwise the lesson's number."""
    edit = lesson.proposal.edit
    is_shared = sum(other.proposal.edit.name == edit.name for other in offered) > 1
    return str(lesson.number) if is_shared or edit.action in ("decision", "retire") else edit.name


def _facts(lesson: NumberedLesson) -> Iterator[str]:
    edit = lesson.proposal.edit
    if edit.paths:
        yield f"Applies to {', '.join(map(sanitise.code_span, edit.paths))}"
    elif edit.action in ("add", "decision"):
        yield "Applies to every file"
    elif edit.action == "amend":
        yield "Applies where the skill does"
    if edit.severity:
        yield f"severity: {edit.severity}"
    if edit.rule:
        yield "has a rule, which needs no model"
    if lesson.entry.is_topic:
        yield lesson.entry.how_often


def _wording(edit: Edit, detail: _Detail) -> Iterator[str]:
    if edit.text:
        yield f"**What reviewers will be told**\n\n{_quoted(edit.text)}"
    if edit.replaces:
        yield f"**In place of**\n\n{_quoted(edit.replaces)}"
    if edit.description and edit.description != edit.lesson:
        yield f"**When it is used:** {sanitise.inline(edit.description)}"
    if edit.absorbs:
        yield f"**It takes in:** {', '.join(map(sanitise.code_span, edit.absorbs))}"
    if edit.mutes:
        yield f"The rule {sanitise.code_span(edit.mutes)} will skip these paths."
    if edit.rule:
        yield f"**Its rule**\n\n{sanitise.code_block(edit.rule.rstrip(), 'yaml')}"
    if edit.examples and detail is _Detail.ALL:
        yield "It flags what is `invalid`, and not what is `valid`:"
        yield sanitise.code_block(edit.examples.rstrip(), "yaml")


def _quotes(lesson: NumberedLesson, detail: _Detail) -> Iterator[str]:
    entry, index = lesson.entry, lesson.proposal.signal
    signals = entry.signals if entry.is_topic or index is None else [entry.signals[index]]
    most, room = (_QUOTES, _QUOTE_CHARACTERS) if detail is _Detail.ALL else (1, _SHORT_QUOTE_CHARACTERS)
    # The words of a `remember` are the lesson itself, which is shown already.
    said = [signal for signal in signals if _own_words(signal) not in ("", lesson.proposal.edit.text)]
    for signal in said[:most]:
        yield f"**{_speaker(signal)}**\n\n{_quoted(cut(_own_words(signal), room))}"


def _own_words(signal: Signal) -> str:
    return signal.replies if signal.kind == "rejected" else signal.text


def _speaker(signal: Signal) -> str:
    if signal.kind == "escaped":
        return "The fix says"
    if signal.kind == "rejected":
        return f'The answer to "{sanitise.inline(signal.title)}"'
    return f"{sanitise.code_span(signal.author) if signal.author else 'A maintainer'} said"


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in sanitise.prose(text).split("\n"))


def _sources(lesson: NumberedLesson) -> str:
    entry = lesson.entry
    urls = (lesson.proposal.edit.source or entry.url).split()
    urls = list(dict.fromkeys([*urls, *(signal.url for signal in entry.signals if entry.is_topic)]))
    links = [link(_place(url), url) for url in urls]
    return f"**{'Source' if len(links) == 1 else 'Sources'}:** {', '.join(links)}" if links else ""


def _place(url: str) -> str:
    found = re.search(r"/pull/(\d+)|/commit/([0-9a-f]{7})", url)
    return "link" if not found else f"#{found[1]}" if found[1] else found[2]


def _evidence(proposal: Proposal) -> str:
    rows = [f"| {' | '.join(map(sanitise.inline, row))} |" for row in proof_rows(proposal)]
    return "\n".join(["| What was tested | What happened | |", "| --- | --- | --- |", *rows]) if rows else ""
