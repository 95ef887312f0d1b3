"""Finds the skills that no longer earn their place."""

from collections.abc import Iterator, Mapping

from decisis.domain.knowledge import Skill
from decisis.domain.patterns import path_matcher
from decisis.learn.records import Check, Edit, Entry, Proposal
from decisis.learn.shelf import SHELF, Shelf
from decisis.learn.standing import Standing, standings

_REJECTIONS = 3


def retirements(shelf: Shelf, entries: Mapping[str, Entry]) -> Iterator[Entry]:
    """A skill is put up for retirement once. If the team declines, it stays."""
    records = standings(entries.values())
    for skill in shelf.skills.values():
        key = f"retire-{skill.name}"
        if skill.file and key not in entries and (why := _why(skill, records.get(skill.name, Standing()), shelf)):
            edit = Edit(action="retire", name=skill.name, lesson=f"`{skill.name}` no longer helps: {why}.")
            proposal = Proposal(edit=edit, status="not-replayed", proof=(Check(question="Its record", result=why),))
            yield Entry(key=key, title=skill.name, proposals=(proposal,), stage="proposed", delivery="waiting")


def _why(skill: Skill, record: Standing, shelf: Shelf) -> str | None:
    if record.rejected >= _REJECTIONS and record.rejected > 2 * record.accepted:
        return f"{record.rejected} of its comments were rejected and {record.accepted} accepted"
    if skill.paths and not any(map(path_matcher(skill.paths), shelf.files(SHELF))):
        return "no file matches its paths"
    return None
