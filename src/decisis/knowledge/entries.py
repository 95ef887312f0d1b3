"""What learning stores in the ledger. Later releases must be able to read all of it."""

import re
from typing import Any, Literal

from pydantic import Field, model_validator

from decisis.models import Frozen, Lens, Severity
from decisis.text.words import counted

Action = Literal["add", "amend", "merge", "retire", "exception", "decision"]
# `unconfirmed` is a maintainer's instruction that failed its replay. `declined` is one lesson of several.
Status = Literal["unproven", "passed", "failed", "unconfirmed", "not-replayed", "duplicate", "stale", "declined"]
# The first three states are the stages of learning from a merge. `proposed` means that the learner is done, perhaps
# with no lesson, and that nothing is on GitHub yet. The other states track the delivery of the lessons.
State = Literal["collected", "judged", "proposed", "held", "waiting", "open", "merged", "declined"]
Event = Literal["judge", "propose", "hold", "queue", "offer", "drop", "merge", "decline"]

# Any other event leaves an entry's state as it is.
TRANSITIONS: dict[tuple[State, Event], State] = {
    ("collected", "judge"): "judged",  # The judge has said what became of each comment.
    ("judged", "propose"): "proposed",  # The learner has answered. The entry stays here unless a lesson is proved.
    ("proposed", "hold"): "held",  # A run over history keeps its proved lessons for one pull request at the end.
    ("proposed", "queue"): "waiting",  # Its lessons are proved, or a maintainer asked for them.
    ("held", "queue"): "waiting",  # The run over history has reached its end.
    ("waiting", "offer"): "open",  # The bot is below its limit of open pull requests.
    ("waiting", "drop"): "proposed",  # While they waited, its lessons became known or stopped applying.
    ("waiting", "merge"): "merged",  # With `learn: commit`, they went straight to the default branch.
    ("open", "merge"): "merged",
    ("open", "decline"): "declined",  # Its pull request was closed, or its branch deleted.
    ("declined", "offer"): "open",  # Its pull request was reopened.
    ("declined", "merge"): "merged",
}
OUTCOMES = ("fixed", "rejected", "ignored")


class Range(Frozen):
    base: str
    head: str


class Signal(Frozen):
    """The outcome of a concern that decisis posted, a defect that it did not find, or a `remember`."""

    kind: Literal["fixed", "rejected", "ignored", "miss", "escaped", "instruction"]
    url: str = ""
    path: str = ""
    line: int = 1
    text: str = ""  # The concern, the person's comment, or the message of the fix.
    reason: str = ""  # Why a concern was rejected, or what the defect was.
    seen: Range | None = None  # The change as it was when the comment was made or the bug was introduced.
    mended: Range | None = None  # The change with the defect fixed; for an escaped bug, the fix.
    concern: str = ""  # The concern's id.
    lenses: tuple[Lens, ...] = ()
    skills: tuple[str, ...] = ()
    title: str = ""  # The concern's title.
    severity: Severity | None = None  # The concern's.
    check: str = ""  # The static check or rule that raised the concern.
    replies: str = ""  # What maintainers answered to the concern, in their own words.
    asked: bool = False  # Whether decisis has asked why the concern was dismissed.
    liked: bool = False  # Whether a maintainer gave the concern a thumbs-up.
    fix: str = ""  # For an escaped bug, the commit that fixed it.
    introduced_by: str = ""
    author: str = ""  # Who wrote the comment, and when.
    at: str = ""
    pull: int = 0  # In a topic, the pull request that the comment is on.
    held_out: bool = False  # It is kept from the learner, to test the lesson.

    @property
    def accepted(self) -> bool:
        return self.kind == "fixed" or (self.liked and self.kind == "ignored")

    @property
    def point(self) -> str:
        """The concern's title. Older entries have it only in the first line of the comment."""
        return self.title or re.sub(r"^\*\*\w+:\*\* ", "", self.text.partition("\n")[0])

    @property
    def is_instructive(self) -> bool:
        """Whether a lesson could be drawn from this signal."""
        has_content = self.kind in ("miss", "escaped") or (self.kind == "rejected" and bool(self.reason))
        return has_content and not self.held_out

    @property
    def teaches(self) -> bool:
        """Whether such a lesson could also be replayed."""
        return self.is_instructive and bool(self.seen)

    @model_validator(mode="before")
    @classmethod
    def _read_older_severity(cls, value: Any) -> Any:
        """Older entries have a concern's severity only at the start of its comment."""
        found = isinstance(value, dict) and re.match(r"\*\*(Blocker|Important|Nit):", str(value.get("text")))
        return {"severity": found[1].lower(), **value} if found and value.get("kind") in OUTCOMES else value

    def public(self) -> dict[str, object]:
        """The signal as `--format json` prints it."""
        if self.kind == "escaped":
            return {"kind": self.kind, "fix": self.fix, "introduced_by": self.introduced_by}
        return self.model_dump(mode="json", exclude={"fix", "introduced_by"})


class Edit(Frozen):
    action: Action
    name: str  # The skill's name, or the decision's title.
    lesson: str  # One sentence for people.
    text: str = ""
    description: str = ""
    lenses: tuple[Lens, ...] = ()
    paths: tuple[str, ...] = ()
    replaces: str = ""  # In an amendment, the passage that `text` takes the place of.
    absorbs: tuple[str, ...] = ()  # In a merge, the skills that go into this one.
    severity: Severity | None = None  # How much a breach of the lesson matters.
    source: str = ""  # The URLs of the comments that it comes from, with spaces between them.
    rule: str = ""  # The text for check.yml.
    examples: str = ""  # The text for examples.yml.
    mutes: str = ""  # In an exception, the id of the skill's rule that is to skip `paths`.


class ProofRow(Frozen):
    """One row of a proof."""

    question: str
    result: str
    passed: bool | None = None  # None for a row that only informs.


class Proposal(Frozen):
    edit: Edit
    signal: int | None = None  # An index into the entry's signals.
    pattern: str = ""  # A regex that finds other changes which may hold the same mistake.
    status: Status = "unproven"
    proof: tuple[ProofRow, ...] = ()

    @property
    def is_offered(self) -> bool:
        return self.status in ("passed", "unconfirmed", "not-replayed")


class Entry(Frozen):
    """What was learned from one merged pull request, direct fix, topic of past reviews, `remember` or retirement."""

    version: Literal[1] = 1
    # pr-41, commit-<sha>, topic-<comment>, retire-<skill>, remember-41-<comment>, forget-41-<comment>,
    # answer-41-<comment> for a reason that came after the merge, or dismissed-41-<concern> for an inferred exception.
    key: str
    title: str
    url: str = ""
    merged_at: str = ""
    landed_as: str = ""  # The commit on the default branch.
    skills_given: tuple[str, ...] = ()
    signals: tuple[Signal, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    stage: Literal["collected", "judged", "proposed"] = "collected"
    attempts: int = 0  # Runs that spent money on it and did not finish.
    cost_usd: float | None = 0.0  # Of learning from it. None if a model's price is unknown.
    stored_at: str = ""  # When it entered the ledger. Older entries lack this and the next two.
    reviewed: bool | None = None  # Whether decisis had reviewed the pull request.
    review_cost_usd: float | None = None  # Of all those reviews, and of the answers to comments.
    delivery: Literal["none", "held", "waiting", "open", "merged", "declined"] = "none"
    order: int = 0  # Entries are applied in the order of their proofs, as one may build on another.
    pushed: bool = False  # Whether its branch was pushed without a pull request.
    # Whether a comment links to that branch. It is stored only if true, as earlier releases skip an entry that has it.
    linked: bool = Field(default=False, exclude_if=lambda linked: not linked)
    # A digest of the comment that tells its pull request what came of it. Empty until then; None if it gets none.
    told: str | None = None
    forgets: Edit | None = None  # For a retirement, the lesson that is not to be learned again.
    branch: str = ""  # Entries with the same branch share a pull request.
    sorted_comments: tuple[int, ...] = ()  # In the entry `sorted-comments`, the ids of all that `--history` has read.

    @property
    def state(self) -> State:
        """The ledger stores the state as two fields, `stage` and `delivery`."""
        return self.stage if self.delivery == "none" else self.delivery

    def after(self, event: Event) -> "Entry":
        state = TRANSITIONS.get((self.state, event), self.state)
        if state in ("collected", "judged", "proposed"):
            return self.but(stage=state, delivery="none")
        return self.but(delivery=state)

    @property
    def finished(self) -> bool:
        return self.stage == "proposed" and all(proposal.status != "unproven" for proposal in self.proposals)

    @property
    def pull_number(self) -> int | None:
        """The pull request that the entry comes from, if there is one."""
        found = re.match(r"(?:pr|remember|forget|answer|dismissed)-(\d+)", self.key)
        return int(found[1]) if found else None

    @property
    def follows_up(self) -> str | None:
        """The key of the merge that this entry goes on from. Its own signals are copies, which are not counted."""
        return f"pr-{self.pull_number}" if self.key.startswith(("answer-", "dismissed-")) else None

    @property
    def is_pull(self) -> bool:
        return self.key.startswith("pr-")

    @property
    def is_from_dismissals(self) -> bool:
        return self.key.startswith("dismissed-")

    @property
    def is_topic(self) -> bool:
        """Whether its signals are the occurrences of one request, in the reviews of many pull requests."""
        return self.key.startswith("topic-")

    @property
    def how_often(self) -> str:
        people = counted(len({signal.author for signal in self.signals}), "maintainer")
        times = {1: "once", 2: "twice"}.get(len(self.signals), f"{len(self.signals)} times")
        return f"asked for {times}, by {people}"

    def lesson_sources(self, signal: Signal) -> list[Signal]:
        """The signals that a lesson from this one was written for, starting with it."""
        return [signal, *(other for other in self.signals if self.is_topic and other.teaches and other != signal)]

    @property
    def is_instruction(self) -> bool:
        return any(signal.kind == "instruction" for signal in self.signals)

    @property
    def offered(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if proposal.is_offered]

    @property
    def declined(self) -> list[Edit]:
        """The lessons that the team has turned down: with their pull request, alone, or by retiring their skill."""
        is_closed = self.state == "declined"
        edits = [p.edit for p in self.proposals if p.status == "declined" or (is_closed and p.is_offered)]
        return edits or ([self.forgets] if self.forgets and self.offered else [])

    @property
    def pending(self) -> list[Edit]:
        """The lessons that wait for the team's answer."""
        return [proposal.edit for proposal in self.offered] if self.state in ("held", "waiting", "open") else []
