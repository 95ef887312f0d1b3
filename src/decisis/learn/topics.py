"""Groups past review comments into topics, each one thing that the team asks for, and readies a topic for the learner.

A topic is a ledger entry whose signals are its occurrences. So no comment is paid for twice, and a later run goes on.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from pydantic import Field

from decisis.knowledge.entries import Entry, Signal
from decisis.knowledge.ledger import Ledger
from decisis.learn.later_edits import own_edits
from decisis.learn.model_calls import ModelCalls, UnfinishedError
from decisis.learn.past_reviews import PastThread
from decisis.learn.project import Project
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, WholeAnswer, block, json_block
from decisis.text.words import cut

BATCH = 125
TOPICS_A_RUN = 15  # More lessons than this are too many to read in one pull request.
_SORTED_KEY = "sorted-comments"
_EXCERPT_CHARACTERS = 700
_CODE_LINES = 4
_CODE_CHARACTERS = 300
_TOPICS_LISTED = 400
_HALF_LIFE_DAYS = 365
_MOST_SHOWN = 3
_MOST_HELD_OUT = 5


class Topic(Answer):
    rule: str = Field(default="", description="For a new topic: what is asked for, as a general rule in one sentence.")
    known: str = Field(default="", description="The id of the known topic that these comments belong to, if any.")
    comments: list[str] = Field(description="The ids of the comments that ask for it.")


class Topics(Answer):
    topics: list[Topic]


SUBMIT_TOPICS = ToolSpec("submit_topics", "Submit the topics, and finish.", Topics, True)


def unsorted(threads: Iterable[PastThread], entries: Mapping[str, Entry]) -> list[PastThread]:
    done = set(entries[_SORTED_KEY].sorted_comments) if _SORTED_KEY in entries else set()
    return [thread for thread in threads if thread.comment.id not in done]


async def sort_into_topics(threads: Sequence[PastThread], ledger: Ledger, calls: ModelCalls) -> None:
    """Adds the threads to the ledger's topics, one batch at a time. Raises UnfinishedError."""
    waiting = unsorted(threads, ledger.entries)
    for start in range(0, len(waiting), BATCH):
        await _sort_batch(waiting[start : start + BATCH], ledger, calls)


def ranked_topics(entries: Iterable[Entry]) -> list[Entry]:
    """The topics by how often and how lately they came up. Several comments on one pull request count once."""
    topics = [entry for entry in entries if entry.is_topic]
    newest = max((datetime.fromisoformat(signal.at) for topic in topics for signal in topic.signals), default=None)

    def weight(topic: Entry) -> float:
        assert newest
        ages = {signal.pull: (newest - datetime.fromisoformat(signal.at)).days for signal in topic.signals}
        # Half of a mention's weight never fades, so what was said twice long ago ranks with what was said once today.
        return sum(0.5 + 0.5 * math.pow(0.5, age / _HALF_LIFE_DAYS) for age in ages.values())

    return sorted(topics, key=lambda topic: (-weight(topic), topic.key))


def prepared(topic: Entry, project: Project) -> tuple[Signal, ...]:
    """Chooses the occurrences that the learner sees, which are the older ones, and those that test its lesson.

    Only these have their commits fetched. All others are just cited.
    """
    by_pull: dict[int, Signal] = {}
    for signal in sorted(topic.signals, key=lambda signal: signal.at, reverse=True):
        if len(by_pull) < _MOST_SHOWN + _MOST_HELD_OUT and signal.seen and signal.pull not in by_pull:
            by_pull |= {signal.pull: found.but(held_out=False)} if (found := fetched(signal, project)) else {}
    usable = [*reversed(by_pull.values())]
    shown = min(math.ceil(len(usable) / 2), _MOST_SHOWN)
    used = {signal.url for signal in usable}
    cited = (signal.but(seen=None, mended=None) for signal in topic.signals if signal.url not in used)
    return (*usable[:shown], *(signal.but(held_out=True) for signal in (*usable[shown:], *cited)))


def fetch_again(topic: Entry, project: Project) -> None:
    """Fetches the commits of a topic that an earlier run has prepared. Raises UnfinishedError."""
    if not all(fetched(signal, project) for signal in topic.signals if signal.seen):
        raise UnfinishedError(f"The commits of {topic.key} could not be fetched. Run again.")


def fetched(signal: Signal, project: Project) -> Signal | None:
    """The signal with its true ranges, or None if the commit that was commented on is gone. Raises UnfinishedError."""
    assert signal.seen
    spans, remote = (signal.seen, signal.mended or signal.seen), project.remote
    # GitHub keeps the last head of every pull request, so if that cannot be fetched, the fault is a passing one.
    if not remote.obtain(spans[1].head, f"refs/pull/{signal.pull}/head") and signal.mended:
        raise UnfinishedError(f"The commits of pull request {signal.pull} could not be fetched. Run again.")
    if not all(remote.obtain(commit) for span in spans for commit in (span.base, span.head)):
        return None
    seen, final = (span.but(base=project.history.merge_base(span.base, span.head) or span.base) for span in spans)
    if not project.repo.change(seen.base, seen.head, signal.path.__eq__).files:
        return None
    # What was put off to a follow-up has no fixed code to compare with.
    is_mended = any(file.base_path == signal.path for file in own_edits(project.repo, seen, final))
    return signal.but(seen=seen, mended=final if is_mended else None)


async def _sort_batch(batch: Sequence[PastThread], ledger: Ledger, calls: ModelCalls) -> None:
    threads = {f"c{number}": thread for number, thread in enumerate(batch, 1)}
    known = {f"t{n}": topic for n, topic in enumerate(ranked_topics(ledger.entries.values())[:_TOPICS_LISTED], 1)}

    def check(answer: Topics) -> str | None:
        if any(topic.known not in known and not topic.rule.strip() for topic in answer.topics):
            return "Each topic needs a `rule`, or the id of a known topic. Submit all of them again."
        return None

    ledger.require_writable()
    listed = "\n".join(f"{key}: {topic.title}" for key, topic in known.items())
    comments = [_described(key, thread) for key, thread in threads.items()]
    material = "\n\n".join((block("data", listed, kind="known topics"), json_block(comments, kind="comments")))
    before = calls.usage
    answer = await calls.ask("judge", "sorter", material, WholeAnswer(SUBMIT_TOPICS, Topics, check))

    def updated(entries: Mapping[str, Entry]) -> Iterator[Entry]:
        waiting = {thread.comment.id for thread in unsorted(batch, entries)}  # Another run may have sorted some.
        left = {key: thread for key, thread in threads.items() if thread.comment.id in waiting}
        topics: dict[str, Entry] = {}
        for topic in answer.topics:
            if members := [left.pop(key) for key in topic.comments if key in left]:
                key = known[topic.known].key if topic.known in known else f"topic-{members[0].comment.id}"
                entry = topics.get(key) or entries.get(key) or Entry(key=key, title=cut(topic.rule.strip(), 300))
                if entry.finished and not (entry.offered or entry.declined):  # It has come up again, so try again.
                    entry = entry.but(stage="collected", proposals=(), attempts=0)
                topics[key] = entry.but(signals=(*entry.signals, *(thread.signal for thread in members)))
        yield from map(calls.redact.model, topics.values())
        record = entries.get(_SORTED_KEY) or Entry(key=_SORTED_KEY, title="Sorted comments", stage="proposed")
        cost = calls.cost_since(before, plus=record.cost_usd)
        yield record.but(sorted_comments=(*record.sorted_comments, *sorted(waiting)), cost_usd=cost)

    ledger.update(updated, "Sort past review comments")


def _described(key: str, thread: PastThread) -> dict[str, str]:
    code = "\n".join(thread.comment.code.split("\n")[-_CODE_LINES:])[-_CODE_CHARACTERS:]
    return {"id": key, "path": thread.signal.path, "code": code, "text": cut(thread.text, _EXCERPT_CHARACTERS)}
