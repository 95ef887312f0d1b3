"""Takes one merge from its signals to proved proposals. Each stage is stored, so a later run can go on."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from decisis.knowledge.entries import Check, Edit, Entry, Proposal
from decisis.knowledge.ledger import Ledger
from decisis.knowledge.stats import SkillStats, skill_stats
from decisis.learn.edits import apply_edit
from decisis.learn.files import BadEditError, KnowledgeFiles
from decisis.learn.judge import judge
from decisis.learn.model_calls import ModelCalls, OutOfBudgetError, UnfinishedError
from decisis.learn.project import Project
from decisis.learn.proof import Proof
from decisis.learn.propose import propose
from decisis.learn.signals import Collected
from decisis.models import Skill
from decisis.text.globs import path_matcher

_REJECTIONS = 3


@dataclass
class Study:
    project: Project
    ledger: Ledger
    calls: ModelCalls
    hold: bool  # Keep lessons back for one pull request at the end.

    async def run(self, collected: Collected) -> Entry:
        """Raises UnfinishedError, after storing how far it came."""
        stored = self.ledger.entries.get(collected.entry.key)
        self._entry = stored if stored and stored.state != "collected" else collected.entry
        self._entry = self._entry.but(attempts=stored.attempts if stored else 0)
        self._paid = began = self.calls.usage
        try:
            await self._advance(collected)
        except UnfinishedError as error:
            has_spent = self.calls.usage.output_tokens > began.output_tokens
            # A run that came to it with little money left is not held against it.
            is_excused = isinstance(error, OutOfBudgetError) and began.requests > 0
            self._store(self._entry.but(attempts=self._entry.attempts + (has_spent and not is_excused)))
            raise
        return self._entry

    async def _advance(self, collected: Collected) -> None:
        if self._entry.state == "collected":
            judged = await judge(collected.threads, self.calls, self.project.config.is_ignored)
            known = {signal.fix for entry in self._others() for signal in entry.signals}
            signals = (*judged, *(signal for signal in collected.entry.signals if signal.fix not in known))
            entry = self._entry.but(signals=signals).after("judge")
            self._store(entry if any(signal.teaches for signal in signals) else entry.after("propose"))
        knowledge = self._knowledge()
        if self._entry.state == "judged":
            earlier = [entry for entry in self._others() if entry.state in ("held", "waiting", "open", "declined")]
            proposals = await propose(self._entry, earlier, knowledge, self.project, self.calls)
            self._store(self._entry.but(proposals=tuple(proposals)).after("propose"))
        for index in range(len(self._entry.proposals)):
            if self._entry.finished:
                return
            if self._entry.proposals[index].status == "unproven":
                await self._prove(index, knowledge)
                self._store(self._entry)
            knowledge = _with(knowledge, self._entry.proposals[index : index + 1])

    async def _prove(self, index: int, knowledge: KnowledgeFiles) -> None:
        entry, proposal = self._entry, self._entry.proposals[index]

        def keep(proposal: Proposal) -> None:
            proposals = (*entry.proposals[:index], proposal, *entry.proposals[index + 1 :])
            self._entry = entry.but(proposals=proposals)

        self.project.context.console.say(f"proving {proposal.edit.name}")
        try:
            if apply_edit(knowledge, proposal.edit) is knowledge:
                return keep(proposal.but(status="duplicate"))
            proof = Proof(proposal, entry.signals[proposal.signal or 0], knowledge, self.project, self.calls)
        except BadEditError:  # It built on a lesson that failed, or the skills have changed since.
            return keep(proposal.but(status="stale"))
        async for further in proof.run(entry, self._others()):
            keep(further)
        return None

    def _store(self, entry: Entry) -> None:
        now, paid = self.calls.usage, self._paid
        cost = None
        if entry.cost_usd is not None and now.cost_usd is not None and paid.cost_usd is not None:
            cost = round(entry.cost_usd + now.cost_usd - paid.cost_usd, 6)
        entry = entry.but(cost_usd=cost)
        if entry.finished and entry.offered:
            order = max((other.order for other in self._others()), default=0) + 1
            entry = entry.after("hold" if self.hold else "queue").but(order=order)
        self._entry, self._paid = self.ledger.put(self.project.context.redact.model(entry)), now

    def _others(self) -> list[Entry]:
        return [entry for entry in self.ledger.entries.values() if entry.key != self._entry.key]

    def _knowledge(self) -> KnowledgeFiles:
        """Lessons that are held for the same pull request count as written, so a later one can amend them."""
        held = sorted((e for e in self._others() if self.hold and e.state == "held"), key=lambda e: e.order)
        return _with(self.project.knowledge(), (proposal for entry in held for proposal in entry.proposals))


def _with(knowledge: KnowledgeFiles, proposals: Iterable[Proposal]) -> KnowledgeFiles:
    for proposal in proposals:
        if proposal.is_offered:
            with contextlib.suppress(BadEditError):
                knowledge = apply_edit(knowledge, proposal.edit)
    return knowledge


def retirements(knowledge: KnowledgeFiles, entries: Mapping[str, Entry]) -> Iterator[Entry]:
    """A skill is put up for retirement once. If the team declines, it stays."""
    records = skill_stats(entries.values())
    for skill in knowledge.skills.values():
        key = f"retire-{skill.name}"
        if skill.file and key not in entries and (why := _why(skill, records.get(skill.name, SkillStats()), knowledge)):
            edit = Edit(action="retire", name=skill.name, lesson=f"`{skill.name}` no longer helps: {why}.")
            proposal = Proposal(edit=edit, status="not-replayed", proof=(Check(question="Its record", result=why),))
            yield Entry(key=key, title=skill.name, proposals=(proposal,), stage="proposed").after("queue")


def _why(skill: Skill, record: SkillStats, knowledge: KnowledgeFiles) -> str | None:
    if record.rejected >= _REJECTIONS and record.rejected > 2 * record.accepted:
        return f"{record.rejected} of its comments were rejected and {record.accepted} accepted"
    if skill.paths and not any(map(path_matcher(skill.paths), knowledge.tree.files)):
        return "no file matches its paths"
    return None
