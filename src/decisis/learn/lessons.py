"""Takes one merge from its signals to proved proposals. Each stage is stored, so a later run can go on."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from decisis.knowledge.entries import Check, Edit, Entry, Proposal
from decisis.knowledge.ledger import Ledger
from decisis.knowledge.stats import SkillStats, skill_stats
from decisis.learn.edits import apply_edit
from decisis.learn.files import SHELF, BadEditError, Shelf
from decisis.learn.judge import judge
from decisis.learn.model_calls import ModelCalls, OutOfBudgetError, UnfinishedError
from decisis.learn.project import Project
from decisis.learn.proof import Proof
from decisis.learn.propose import propose
from decisis.learn.signals import Collected
from decisis.models import Skill
from decisis.text.globs import path_matcher
from decisis.text.masking import Redactor

_REJECTIONS = 3


@dataclass
class Study:
    project: Project
    ledger: Ledger
    calls: ModelCalls
    redact: Redactor
    say: Callable[[str], None]
    hold: bool  # Keep lessons back for one pull request at the end.

    async def run(self, collected: Collected) -> Entry:
        """Raises UnfinishedError, after storing how far it came."""
        stored = self.ledger.entries.get(collected.entry.key)
        self._entry = stored if stored and stored.stage != "collected" else collected.entry
        self._entry = self._entry.model_copy(update={"attempts": stored.attempts if stored else 0})
        self._paid = began = self.calls.usage
        try:
            await self._advance(collected)
        except UnfinishedError as error:
            has_spent = self.calls.usage.output_tokens > began.output_tokens
            # A run that came to it with little money left is not held against it.
            is_excused = isinstance(error, OutOfBudgetError) and began.requests > 0
            self._store(attempts=self._entry.attempts + (has_spent and not is_excused))
            raise
        return self._entry

    async def _advance(self, collected: Collected) -> None:
        if self._entry.stage == "collected":
            judged = await judge(collected.threads, self.calls, path_matcher(self.project.config.ignore))
            known = {signal.fix for entry in self._others() for signal in entry.signals}
            signals = (*judged, *(signal for signal in collected.entry.signals if signal.fix not in known))
            self._store(signals=signals, stage="judged" if any(s.teaches for s in signals) else "proposed")
        shelf = self._shelf()
        if self._entry.stage == "judged":
            earlier = [entry for entry in self._others() if entry.delivery not in ("none", "merged")]
            proposals = await propose(self._entry, earlier, shelf, self.project, self.calls)
            self._store(proposals=tuple(proposals), stage="proposed")
        for index in range(len(self._entry.proposals)):
            if self._entry.finished:
                return
            if self._entry.proposals[index].status == "unproven":
                await self._prove(index, shelf)
                self._store()
            shelf = _with(shelf, self._entry.proposals[index : index + 1])

    async def _prove(self, index: int, shelf: Shelf) -> None:
        entry, proposal = self._entry, self._entry.proposals[index]

        def keep(proposal: Proposal) -> None:
            proposals = (*entry.proposals[:index], proposal, *entry.proposals[index + 1 :])
            self._entry = entry.model_copy(update={"proposals": proposals})

        self.say(f"proving {proposal.edit.name}")
        try:
            if apply_edit(shelf, proposal.edit) is shelf:
                return keep(proposal.model_copy(update={"status": "duplicate"}))
            proof = Proof(proposal, entry.signals[proposal.signal or 0], shelf, self.project, self.calls)
        except BadEditError:  # It built on a lesson that failed, or the skills have changed since.
            return keep(proposal.model_copy(update={"status": "stale"}))
        async for further in proof.run(entry, self._others()):
            keep(further)
        return None

    def _store(self, **update: object) -> None:
        entry, now, paid = self._entry.model_copy(update=update), self.calls.usage, self._paid
        cost = None
        if entry.cost_usd is not None and now.cost_usd is not None and paid.cost_usd is not None:
            cost = round(entry.cost_usd + now.cost_usd - paid.cost_usd, 6)
        entry = entry.model_copy(update={"cost_usd": cost})
        if entry.finished and entry.offered:
            order = max((other.order for other in self._others()), default=0) + 1
            entry = entry.model_copy(update={"delivery": "held" if self.hold else "waiting", "order": order})
        self._entry, self._paid = self.ledger.put(self.redact.model(entry)), now

    def _others(self) -> list[Entry]:
        return [entry for entry in self.ledger.entries.values() if entry.key != self._entry.key]

    def _shelf(self) -> Shelf:
        """Lessons that are held for the same pull request count as written, so a later one can amend them."""
        held = sorted((e for e in self._others() if self.hold and e.delivery == "held"), key=lambda e: e.order)
        return _with(self.project.shelf(), (proposal for entry in held for proposal in entry.proposals))


def _with(shelf: Shelf, proposals: Iterable[Proposal]) -> Shelf:
    for proposal in proposals:
        if proposal.is_offered:
            with contextlib.suppress(BadEditError):
                shelf = apply_edit(shelf, proposal.edit)
    return shelf


def retirements(shelf: Shelf, entries: Mapping[str, Entry]) -> Iterator[Entry]:
    """A skill is put up for retirement once. If the team declines, it stays."""
    records = skill_stats(entries.values())
    for skill in shelf.skills.values():
        key = f"retire-{skill.name}"
        if skill.file and key not in entries and (why := _why(skill, records.get(skill.name, SkillStats()), shelf)):
            edit = Edit(action="retire", name=skill.name, lesson=f"`{skill.name}` no longer helps: {why}.")
            proposal = Proposal(edit=edit, status="not-replayed", proof=(Check(question="Its record", result=why),))
            yield Entry(key=key, title=skill.name, proposals=(proposal,), stage="proposed", delivery="waiting")


def _why(skill: Skill, record: SkillStats, shelf: Shelf) -> str | None:
    if record.rejected >= _REJECTIONS and record.rejected > 2 * record.accepted:
        return f"{record.rejected} of its comments were rejected and {record.accepted} accepted"
    if skill.paths and not any(map(path_matcher(skill.paths), shelf.files(SHELF))):
        return "no file matches its paths"
    return None
