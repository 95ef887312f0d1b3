"""Follows a maintainer's `remember`: files the words, replays them if they came with an example, and delivers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from decisis.context.prompts import Prompts
from decisis.domain.errors import DecisisError
from decisis.domain.pulls import PullRequest, Remark
from decisis.learn.deliver import MAX_OPEN, Delivery
from decisis.learn.edits import TEXT_CHARACTERS, apply_edit, states
from decisis.learn.inertness import active_content
from decisis.learn.ledger import Ledger
from decisis.learn.model_calls import ModelCalls
from decisis.learn.proof import Proof
from decisis.learn.records import Check, Edit, Entry, Proposal, Signal
from decisis.learn.repo import Repo
from decisis.learn.result import Learning
from decisis.learn.scribe import as_decision, file_words
from decisis.learn.shelf import BadEditError, Shelf
from decisis.learn.signals import change_at, own_words
from decisis.review.subject import Ports

_SUGGESTION = re.compile(r"(?ms)^ *(`{3,})suggestion.*?(?:^ *\1|\Z)")  # The host fills it with the author's code.
_AS_THEY_STAND = "The words are proposed as a decision, as they stand."


class _RefusedError(Exception):
    """Why nothing is proposed, for the maintainer."""


async def follow(pull: PullRequest, remark: Remark, text: str, repo: Repo, ports: Ports) -> Learning:
    ledger = Ledger(repo.workspace, repo.branches)
    key = f"remember-{pull.number}-{remark.id}"
    if key in ledger.damaged:
        return Learning("failed", [ledger.damaged[key]])
    result, delivery = Learning(), Delivery(repo, ledger)
    delivery.settle()
    if key not in ledger.entries:
        calls = ModelCalls(ports, repo.config, Prompts(repo.workspace, repo.tip)) if ports.model else None
        draft = _Draft(pull, remark, repo, list(ledger.entries.values()), calls)
        try:
            entry = await draft.entry(key, ports.redact(_SUGGESTION.sub("", own_words(text)).strip()))
        except _RefusedError as error:
            return Learning("skipped", [str(error)])
        result.notices += draft.notices
        result.usage = calls.usage if calls else result.usage
        if ports.stop.is_set():
            return Learning("partial", ["The run was interrupted, and nothing was stored."], usage=result.usage)
        ledger.put(ports.redact.model(entry.model_copy(update={"cost_usd": result.usage.cost_usd})))
    delivery.deliver()
    _report(ledger.entries[key], delivery, result)
    return result


@dataclass
class _Draft:
    pull: PullRequest
    remark: Remark
    repo: Repo
    others: list[Entry]
    calls: ModelCalls | None
    notices: list[str] = field(default_factory=list)

    async def entry(self, key: str, text: str) -> Entry:
        remark, shelf = self.remark, self.repo.shelf()
        edit = _admit(text, remark.url, shelf, self.others)
        signal = Signal(kind="instruction", url=remark.url, text=text)
        if remark.anchor:
            signal = signal.model_copy(update={"path": remark.anchor.path, "line": remark.anchor.start})
        entry = Entry(
            key=key,
            title=edit.name,
            url=self.pull.url,
            signals=(signal,),
            proposals=(Proposal(edit=edit, signal=0, status="not-replayed"),),
            stage="proposed",
            delivery="waiting",
            order=max((other.order for other in self.others), default=0) + 1,
        )
        if not self.calls:
            self.notices.append(f"There is no model to choose a form. {_AS_THEY_STAND}")
            return entry
        try:
            edit = await file_words(edit, signal.path, shelf, self.calls)
        except DecisisError as error:
            self.notices.append(f"{error} {_AS_THEY_STAND}")
            return entry
        proposal = Proposal(edit=edit, signal=0, status="not-replayed")
        if remark.anchor:
            signal, proposal = await self._replay(entry, proposal, shelf, self.calls)
        return entry.model_copy(update={"signals": (signal,), "proposals": (proposal,)})

    async def _replay(
        self, entry: Entry, proposal: Proposal, shelf: Shelf, calls: ModelCalls
    ) -> tuple[Signal, Proposal]:
        [signal] = entry.signals
        try:
            seen = change_at(self.pull, self.remark.commit or self.pull.head, self.repo)
            signal = signal.model_copy(update={"seen": seen})
            async for further in Proof(proposal, signal, shelf, self.repo, calls).run(entry, self.others):
                proposal = further
        except DecisisError as error:
            self.notices.append(f"It is offered without a full replay. {error}")
            row = Check(question="The replay", result="did not finish")
            proposal = proposal.model_copy(update={"proof": (*proposal.proof, row)})
        return signal, proposal


def _admit(text: str, source: str, shelf: Shelf, others: Iterable[Entry]) -> Edit:
    """All that can refuse the words comes before any model is paid."""
    if not any(map(str.isalnum, text)):
        raise _RefusedError("There is nothing to remember. Say it in your own words: quotations are left out.")
    if len(text) > TEXT_CHARACTERS:
        raise _RefusedError(f"That is too long to remember. Say it in at most {TEXT_CHARACTERS:,} characters.")
    if found := active_content(text):
        raise _RefusedError(f"Coding agents read what is remembered, and this holds {found}. Say it without that.")
    for skill in shelf.skills.values():
        if skill.file and states(skill.body, text):
            raise _RefusedError(f"That is known already: the skill {skill.name} says it.")
    for entry in others:
        if entry.delivery in ("waiting", "open") and any(states(p.edit.text, text) for p in entry.offered):
            raise _RefusedError(f"That is proposed already, from {entry.offered[0].edit.source or entry.url}")
    edit = as_decision(text, source)
    try:
        if apply_edit(shelf, edit) is shelf:
            raise _RefusedError("That is known already: it is among the decisions.")
    except BadEditError as error:
        raise _RefusedError(f"That cannot be remembered. {error}") from error
    return edit


def _report(entry: Entry, delivery: Delivery, result: Learning) -> None:
    """Delivery serves every entry. The maintainer hears of this one."""
    repo = delivery.repo
    assert repo.host
    result.add(entry)
    pull = repo.host.find_pull(entry.branch) if entry.branch and entry.offered else None
    if pull:
        result.pull_requests.append(pull.url)
    if entry.delivery == "merged":
        result.notices.append(f"It is in force: it was {'merged into' if pull else 'committed to'} {repo.branch}.")
    elif entry.delivery == "declined":
        result.notices.append("It was proposed and declined. To propose it again, write a new comment.")
    elif entry.delivery == "none":
        result.outcome = "skipped"
        result.reasons.append("By its turn it was known already, or no longer applied.")
    elif not pull and delivery.failures:
        result.outcome = "failed"
        result.reasons += delivery.failures
    elif not pull:
        result.notices.append(
            f"It is stored, and waits until an open learning pull request is merged or closed: at most {MAX_OPEN} "
            "are open at a time, and one for each new skill."
        )
