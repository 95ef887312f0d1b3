"""Tells a merged pull request what it taught, or why not, in one comment that is edited as the lessons move on."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from decisis.errors import DecisisError
from decisis.github.api import GitHub
from decisis.github.client import RateLimitError
from decisis.knowledge.entries import Entry, Proposal, Signal
from decisis.knowledge.ledger import Ledger
from decisis.learn import pull_text
from decisis.learn.dismissals import FOR_AN_EXCEPTION, same_kind, unexplained
from decisis.models import Comment
from decisis.render import sanitise
from decisis.text.words import counted, cut

_COMMENT_CHARACTERS = 65_000
_MOST_LISTED = 10
_REASON_CHARACTERS = 300
_STATES = {
    "held": "It waits for the pull request with the lessons from history.",
    "waiting": "It waits until another learning pull request is merged or closed.",
    "merged": "It is in force.",
    "declined": "It was declined, and will not be proposed again.",
}
_NOT_OFFERED = {
    "unproven": "its proof is not finished. The daily run goes on with it",
    "duplicate": "it is known or proposed already, or was declined",
    "stale": "it no longer applies",
    "declined": "it was declined, and will not be proposed again",
}


@dataclass(frozen=True, slots=True)
class Offer:
    """Where the lessons of one branch can be adopted, in Markdown."""

    link: str
    invitation: str = ""  # If a person has to open the pull request, the whole request to do so.


def tell_pull_requests(ledger: Ledger, github: GitHub, offers: Mapping[str, Offer]) -> Iterator[str]:
    """Posts or edits each comment whose text has changed. Yields a notice for each that could not be written."""
    follow_ups = [entry for entry in ledger.entries.values() if entry.follows_up]
    for key in [entry.key for entry in ledger.entries.values() if entry.told is not None and entry.signals]:
        try:
            _tell(key, [entry for entry in follow_ups if entry.follows_up == key], ledger, github, offers)
        except RateLimitError:
            raise
        except DecisisError as error:
            yield f"Pull request {ledger.entries[key].pull_number} could not be told what it taught. {error}"


def _tell(key: str, follow_ups: Sequence[Entry], ledger: Ledger, github: GitHub, offers: Mapping[str, Offer]) -> None:
    before, entries = ledger.entries[key], list(ledger.entries.values())
    group = [before, *follow_ups]
    if any(entry.state == "open" and entry.offered and entry.branch not in offers for entry in group):
        return  # The delivery failed, and the next run tries again.
    entry = before if before.told else _with_questions(before, entries)
    text = _text(group, unexplained(entry, entries), offers)
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    if text and digest != before.told:
        _put(before, text, github)
        ledger.update(lambda now: [now[key].but(told=digest, signals=entry.signals)], f"Report on {key}")


def _put(entry: Entry, text: str, github: GitHub) -> None:
    number, marker = entry.pull_number, f"<!-- decisis:learned v1 {entry.key} -->"
    assert number

    def posted() -> list[Comment]:
        return [each for each in github.conversation(number) if each.is_own and each.body.startswith(marker)]

    body = f"{marker}\n{text}"
    if earlier := posted():
        github.put_comment(number, body, earlier[0])
    elif not entry.told:  # A comment that someone has deleted stays away.
        github.put_comment(number, body, None)
        for double in posted()[1:]:  # Another run posted at the same time.
            github.delete_comment(double)


def _with_questions(entry: Entry, entries: Sequence[Entry]) -> Entry:
    """Marks the dismissals to ask about. Each kind is asked about once, on whichever pull request it comes first."""
    silent, signals = unexplained(entry, entries), []
    asked = [signal for other in entries for signal in other.signals if signal.asked] if silent else []
    for signal in entry.signals:
        is_new = signal in silent and not any(same_kind(signal, other) for other in asked)
        signals.append(signal.but(asked=True) if is_new else signal)
        asked += [signal] if is_new else []
    return entry.but(signals=tuple(signals))


def _text(group: Sequence[Entry], silent: Sequence[Signal], offers: Mapping[str, Offer]) -> str:
    """Empty if there was nothing to learn from."""
    parts = [part for entry in group for part in _outcome(entry, offers)]
    excepted = {signal.concern for entry in group if entry.is_from_dismissals for signal in entry.signals}
    parts += _about_dismissals([signal for signal in silent if signal.asked or signal.concern not in excepted])
    if not parts:
        return ""
    text = "\n\n".join(["**decisis** · What this pull request taught", *parts])
    for offer in (offers[entry.branch] for entry in group if entry.state == "open" and entry.offered):
        if offer.invitation and len(text) + len(offer.invitation) < _COMMENT_CHARACTERS:
            text = text.replace(offer.link, offer.invitation, 1)
    return text


def _outcome(entry: Entry, offers: Mapping[str, Offer]) -> Iterator[str]:
    """Paragraphs on each lesson of an entry, and on each signal that gave none."""
    for proposal in entry.offered:
        edit = proposal.edit
        yield f"**{sanitise.inline(pull_text.heading(edit))}:** {sanitise.inline(edit.lesson)}"
    if entry.offered:
        yield _STATES.get(entry.state) or offers.get(entry.branch, Offer("It is stored, and will be proposed.")).link
    for proposal in entry.proposals:
        if not proposal.is_offered:
            yield f"No lesson {sanitise.code_span(proposal.edit.name)}: {_why_not(proposal)}."
    used = {proposal.signal for proposal in entry.proposals}
    rest = [s for index, s in enumerate(entry.signals) if s.is_instructive and index not in used]
    if rest and not entry.proposals:
        sources = ", ".join(pull_text.link(_described(signal), signal.url) for signal in rest[:_MOST_LISTED])
        if entry.stage != "proposed":
            yield f"Learning from {sources} is not finished. The daily run goes on with it."
        elif any(signal.teaches for signal in rest):
            yield f"No lesson from {sources}: decisis found no new rule there for later changes."
        else:
            yield f"No lesson from {sources}: the code that it was about can no longer be fetched."
        yield "If there is a rule to keep, comment `/decisis remember <the rule>`."


def _described(signal: Signal) -> str:
    return {"miss": "a review comment", "escaped": "the bug that this fixed"}.get(signal.kind, "a rejected concern")


def _why_not(proposal: Proposal) -> str:
    if failed := next((row for row in proposal.proof if row.passed is False), None):
        result = sanitise.inline(cut(failed.result, _REASON_CHARACTERS)).rstrip(".")
        return f'it failed the test "{sanitise.inline(failed.question)}" ({result})'
    return _NOT_OFFERED.get(proposal.status, "it failed its proof")


def _about_dismissals(silent: Sequence[Signal]) -> Iterator[str]:
    asked = [signal for signal in silent if signal.asked][:_MOST_LISTED]
    if asked:
        yield f"**Why {'was this' if len(asked) == 1 else 'were these'} dismissed?** With a reason, decisis can learn."
        yield "\n".join(
            f"- {pull_text.link(sanitise.inline(signal.point), signal.url)}: reply in its thread, "
            f"or comment `/decisis dismiss {signal.concern} <reason>`"
            for signal in asked
        )
    if rest := len(silent) - len(asked):
        yield f"No lesson from {counted(rest, 'other dismissal' if asked else 'dismissal')} without a reason."
    if silent:
        yield f"After {FOR_AN_EXCEPTION} such dismissals of one kind, decisis proposes an exception."
