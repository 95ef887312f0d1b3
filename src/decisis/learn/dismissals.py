"""Learns from concerns that maintainers dismissed without a reason: from a late answer, or from their number."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from posixpath import dirname

from decisis.github.models import PullRequest
from decisis.knowledge.entries import Edit, Entry, ProofRow, Proposal, Signal
from decisis.learn.files import KnowledgeFiles
from decisis.learn.project import Project
from decisis.learn.sanitise import active_content, made_inert
from decisis.learn.signals import CollectedSignals, collect
from decisis.models import RULES
from decisis.text.globs import path_matcher
from decisis.text.words import cut, overlap, words

FOR_AN_EXCEPTION = 3
_SAME_POINT_OVERLAP = 0.6
_MOST_CITED = 5
_TITLE_CHARACTERS = 200
_NAME_CHARACTERS = 55


def same_kind(one: Signal, other: Signal) -> bool:
    """Whether two concerns come from the same check or skill, or make the same point in the same folder."""
    if one.check or other.check:
        return one.check == other.check
    is_same_point = overlap(words(one.point), words(other.point)) >= _SAME_POINT_OVERLAP
    return not set(one.skills).isdisjoint(other.skills) or (is_same_point and dirname(one.path) == dirname(other.path))


def unexplained(entry: Entry, entries: Iterable[Entry]) -> list[Signal]:
    """A merged pull request's rejections that had no reason then, and have not been learned from since."""
    if not entry.is_pull:
        return []
    silent = [signal for signal in entry.signals if signal.kind == "rejected" and not signal.reason]
    answers = (other for other in entries if other.key.startswith(f"answer-{entry.pull_number}-") and other.finished)
    explained = {signal.concern for other in answers for signal in other.signals if signal.reason} if silent else set()
    return [signal for signal in silent if signal.concern not in explained]


def late_answers(pull: PullRequest, entries: Mapping[str, Entry], project: Project) -> CollectedSignals | None:
    """The replies to a pull request's unexplained rejections, if a maintainer has written since the merge."""
    github, entry = project.github, entries.get(f"pr-{pull.number}")
    concerns = {signal.concern for signal in unexplained(entry, entries.values())} if entry else set()
    if not (github and concerns):
        return None
    late = [
        comment
        for comment in github.comments(pull.number)
        if comment.at.strftime("%Y-%m-%dT%H:%M:%SZ") >= (pull.merged_at or "")
        and not (comment.is_own or comment.by_bot)
        and github.can_write(comment.author)
    ]
    if not late:
        return None
    key = f"answer-{pull.number}-{max(late, key=lambda comment: comment.at).id}"
    if key in entries and entries[key].finished:
        return None
    answered = tuple(d for d in collect(pull, project).discussions if d.signal.concern in concerns and d.replies)
    return CollectedSignals(Entry(key=key, title=pull.title, url=pull.url), answered) if answered else None


def inferred_exceptions(entries: Sequence[Entry], knowledge: KnowledgeFiles) -> Iterator[Entry]:
    """An entry for each kind of concern that was dismissed often enough. Its exception is still to be proved."""
    earlier = [entry for entry in entries if entry.is_from_dismissals]
    yield from (entry for entry in earlier if not entry.finished)
    left = [
        signal.but(pull=entry.pull_number)
        for entry in sorted(entries, key=lambda entry: entry.merged_at, reverse=True)
        for signal in unexplained(entry, entries)
        if signal.seen and not any(_covers(other, signal) for other in earlier)
    ]
    while left:
        newest, *older = left
        group = [newest, *(signal for signal in older if same_kind(newest, signal))]
        if len(group) < FOR_AN_EXCEPTION:
            left = older
            continue
        left = [signal for signal in older if signal not in group]
        edit = _exception(group[:_MOST_CITED], knowledge)
        row = ProofRow(question="Why it is proposed", result=f"dismissed {len(group)} times, never with a reason")
        proposal = Proposal(edit=edit, signal=0, proof=(row,))
        key = f"dismissed-{newest.pull}-{newest.concern}"
        yield Entry(key=key, title=edit.name, signals=tuple(group), proposals=(proposal,), stage="proposed")


def without_excepted(entries: Sequence[Entry]) -> list[Entry]:
    """Leaves out the dismissals that an exception deals with, so that they do not also retire their skill."""
    in_hand = (e for e in entries if e.is_from_dismissals and e.state != "declined" and (e.offered or not e.finished))
    excepted = {(signal.url, signal.concern) for entry in in_hand for signal in entry.signals}
    return [e.but(signals=tuple(s for s in e.signals if (s.url, s.concern) not in excepted)) for e in entries]


def _covers(earlier: Entry, signal: Signal) -> bool:
    """Whether an earlier exception has dealt with this dismissal. A declined one is not tried on other paths."""
    if any((signal.url, signal.concern) == (other.url, other.concern) for other in earlier.signals):
        return True
    is_there = path_matcher(earlier.proposals[0].edit.paths)(signal.path)
    return same_kind(earlier.signals[0], signal) and (is_there or bool(earlier.declined))


def _exception(group: Sequence[Signal], knowledge: KnowledgeFiles) -> Edit:
    """It names only the points that were dismissed, and holds only where they were."""
    first = group[0]
    titles = (made_inert(cut(signal.point, _TITLE_CHARACTERS)) for signal in group)
    points = list(dict.fromkeys(f'"{title}"' for title in titles if not active_content(title))) or ["this concern"]
    edit = Edit(
        action="exception",
        name=f"accepted-{_slug(first.point) or first.concern}",
        lesson=f"Stop raising {points[0]} where maintainers keep dismissing it.",
        text=f"Do not raise {' or '.join(points)}. This is inferred from dismissals that gave no reason.",
        lenses=tuple(dict.fromkeys(lens for signal in group for lens in signal.lenses)),
        paths=_narrowest_paths([signal.path for signal in group]),
        source=" ".join(dict.fromkeys(signal.url for signal in group)),
    )
    own = (skill.name for skill in knowledge.skills.values() if skill.is_own)
    if name := next((name for name in own if all(name in signal.skills for signal in group)), None):
        return edit.but(name=name, mutes=first.check.removeprefix(f"{RULES}{name}/"))
    if first.check:  # No reviewer raised it. A decision reaches the verifier, who judges what the checks find.
        return edit.but(action="decision", name=f"Accept {points[0]}")
    return edit.but(description=f"Says where not to raise {points[0]}.")


def _narrowest_paths(paths: Sequence[str]) -> tuple[str, ...]:
    """The files themselves, or their folder if it holds all and they are several."""
    folders = set(map(dirname, paths))
    places = [f"{folders.pop()}/"] if len(set(paths)) > 1 and len(folders) == 1 and "" not in folders else paths
    return tuple(sorted({"/" + re.sub(r"[^\w./-]", "?", place) for place in places}))


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:_NAME_CHARACTERS].strip("-")
