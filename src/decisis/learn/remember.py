"""Handles `/decisis remember`: proposes a maintainer's words, made inert, as a skill or a decision."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import Field

from decisis.context import Context
from decisis.errors import INTERRUPTED, DecisisError
from decisis.github.api import GitHub
from decisis.github.comments import CommandAnswer
from decisis.github.models import PullRequest
from decisis.knowledge.entries import Edit, Entry, ProofRow, Proposal, Signal
from decisis.knowledge.ledger import Ledger
from decisis.learn.deliver import Delivery
from decisis.learn.edits import TEXT_CHARACTERS, already_says, apply_edit, as_amendment
from decisis.learn.files import InvalidLessonError, KnowledgeFiles
from decisis.learn.meant_words import RefusedError, meant_words
from decisis.learn.model_calls import ModelCalls, UnfinishedError
from decisis.learn.project import Project, project_on_github
from decisis.learn.proof import Proof
from decisis.learn.result import Learning
from decisis.learn.sanitise import active_content, made_inert
from decisis.learn.signals import change_at
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Text, WholeAnswer, block
from decisis.models import WHOLE, AnyCase, Comment, Lens, Skill
from decisis.render import sanitise
from decisis.text.words import relevance, words

_FALLBACK_NOTICE = "The words are proposed as a decision, as they stand."

_TITLE_CHARACTERS = 70
_SUMMARY_CHARACTERS = 400
_SKILLS_LISTED = 60
_FOLDERS_LISTED = 200


class Filing(Answer):
    form: Annotated[Literal["skill", "decision"], AnyCase]
    name: Text = Field(description="The skill's name, in lower case with hyphens. For a decision, its title.")
    lens: Annotated[Lens, AnyCase]
    paths: list[str] = Field(default=[], description="gitignore patterns. Empty means the whole repository.")


SUBMIT_FILING = ToolSpec("submit_filing", "Submit where the words are filed, and finish.", Filing, True)


def remember(
    text: str, comment: Comment, pull: PullRequest, github: GitHub, folder: Path, context: Context
) -> Learning:
    """The caller must check that the author has write access. If nothing is proposed, the result says why."""
    try:
        with project_on_github(github, folder, context) as project:
            if project.config.learn == "off":
                return Learning("skipped", ["Nothing is remembered, because `learn` is off."])
            return project.context.run(_remember(text, comment, pull, project), project.repo.folder)
    except DecisisError as error:
        return Learning("failed", [context.redact(str(error))])
    except KeyboardInterrupt:
        return Learning("partial", [INTERRUPTED])


def answer_of(result: Learning) -> CommandAnswer:
    """The reply to the maintainer's comment."""
    said = [
        *(f"Proposed in {url}" for url in result.pull_requests),
        *filter(None, [result.invitation]),
        *map(sanitise.inline, (*result.reasons, *result.notices)),
    ]
    return CommandAnswer("\n\n".join(said), result.usage, "" if result.outcome in WHOLE else " ".join(result.reasons))


async def _remember(text: str, comment: Comment, pull: PullRequest, project: Project) -> Learning:
    context = project.context
    ledger = Ledger(project.remote, project.sign)
    key = f"remember-{pull.number}-{comment.id}"
    if key in ledger.damaged:
        return Learning("failed", [ledger.damaged[key]])
    result, delivery = Learning(), Delivery(project, ledger, answering=key)
    delivery.sync_with_github()
    if key not in ledger.entries:
        calls = ModelCalls(project) if context.mode == "model" else None
        builder = _EntryBuilder(pull, comment, project, ledger, calls)
        try:
            assert project.github
            said, source = meant_words(text, comment, pull, project.github)
            entry = await builder.build(key, made_inert(context.redact(said)), source)
        except RefusedError as error:
            return Learning("skipped", [str(error)])
        if source.id != comment.id:
            result.notices.append(f'These are the words of {source.author}: "{entry.proposals[0].edit.lesson}"')
        result.notices += builder.notices
        result.usage = calls.usage if calls else result.usage
        if context.stop.is_set():
            return Learning("partial", ["The run was interrupted, and nothing was stored."], usage=result.usage)
        try:
            ledger.put(context.redact.model(entry.but(cost_usd=result.usage.cost_usd)))
        except DecisisError as error:
            return Learning("failed", [context.redact(str(error))], usage=result.usage)
    delivery.deliver()
    try:
        report_delivery(key, delivery, result)
    except DecisisError as error:  # It is caught here, so that the result still shows the cost.
        result.mark_failed(context.redact(str(error)))
    return result


@dataclass
class _EntryBuilder:
    """Builds the ledger entry for one comment. If the model or the replay fails, the words are still proposed."""

    pull: PullRequest
    comment: Comment
    project: Project
    ledger: Ledger
    calls: ModelCalls | None
    notices: list[str] = field(default_factory=list)

    @property
    def others(self) -> list[Entry]:
        return list(self.ledger.entries.values())

    async def build(self, key: str, text: str, source: Comment) -> Entry:
        """`source` is the comment that holds the words, which may be a colleague's."""
        comment, knowledge = self.comment, self.project.knowledge()
        edit = _validated_edit(text, " ".join(dict.fromkeys((source.url, comment.url))), knowledge, self.others)
        signal = Signal(kind="instruction", url=source.url, text=text, author=source.author)
        if comment.anchor:
            signal = signal.but(path=comment.anchor.path, line=comment.anchor.start)
        entry = Entry(
            key=key,
            title=edit.name,
            url=self.pull.url,
            signals=(signal,),
            proposals=(Proposal(edit=edit, signal=0, status="not-replayed"),),
            stage="proposed",
            order=max((other.order for other in self.others), default=0) + 1,
        ).after("queue")
        if not self.calls:
            self.notices.append(f"There is no model to choose a form. {_FALLBACK_NOTICE}")
            return entry
        self.ledger.require_writable()
        try:
            edit = await _choose_form(edit, signal.path, knowledge, self.calls)
        except DecisisError as error:
            self.notices.append(f"{error} {_FALLBACK_NOTICE}")
            return entry
        proposal = Proposal(edit=edit, signal=0, status="not-replayed")
        if comment.anchor:
            signal, proposal = await self._replay(entry, proposal, knowledge, self.calls)
        return entry.but(signals=(signal,), proposals=(proposal,))

    async def _replay(
        self, entry: Entry, proposal: Proposal, knowledge: KnowledgeFiles, calls: ModelCalls
    ) -> tuple[Signal, Proposal]:
        [signal] = entry.signals
        try:
            seen = change_at(self.pull, self.comment.commit or self.pull.head, self.project)
            signal = signal.but(seen=seen)
            async for updated in Proof(proposal, signal, knowledge, self.project, calls).run(entry, self.others):
                proposal = updated
        except DecisisError as error:
            self.notices.append(f"It is offered without a full replay. {error}")
            row = ProofRow(question="The replay", result="did not finish")
            proposal = proposal.but(proof=(*proposal.proof, row))
        return signal, proposal


def _validated_edit(text: str, source: str, knowledge: KnowledgeFiles, others: Iterable[Entry]) -> Edit:
    """The words as a decision. Every reason to refuse them is checked here, before any model is paid."""
    if not any(map(str.isalnum, text)):
        raise RefusedError("There is nothing to remember. Say it in your own words: quotations are left out.")
    if len(text) > TEXT_CHARACTERS:
        raise RefusedError(f"That is too long to remember. Say it in at most {TEXT_CHARACTERS:,} characters.")
    if found := active_content(text):
        raise RefusedError(f"Coding agents read what is remembered, and this holds {found}. Say it without that.")
    for skill in knowledge.skills.values():
        if skill.file and already_says(skill.body, text):
            raise RefusedError(f"That is known already: the skill {skill.name} says it.")
    for entry in others:
        if entry.state in ("waiting", "open") and any(already_says(p.edit.text, text) for p in entry.offered):
            raise RefusedError(f"That is proposed already, from {entry.offered[0].edit.source or entry.url}")
    edit = _as_decision(text, source)
    try:
        if apply_edit(knowledge, edit) is knowledge:
            raise RefusedError("That is known already: it is among the decisions.")
    except InvalidLessonError as error:
        raise RefusedError(f"That cannot be remembered. {error}") from error
    return edit


def report_delivery(key: str, delivery: Delivery, result: Learning) -> None:
    """Adds to the result what became of this entry. The delivery may have handled other entries too."""
    project, entry = delivery.project, delivery.ledger.entries[key]
    assert project.github
    result.add(entry)
    pull = project.github.find_pull(entry.branch) if entry.branch and entry.offered else None
    if pull:
        result.pull_requests.append(pull.url)
    if entry.state == "merged":
        result.notices.append(f"It is in force: it was {'merged into' if pull else 'committed to'} {project.branch}.")
    elif entry.state == "declined":
        result.notices.append("It was proposed and declined. To propose it again, write a new comment.")
    elif entry.state == "proposed":
        result.outcome = "skipped"
        result.reasons.append("By its turn it was known already, or no longer applied.")
    elif delivery.invitation:
        result.invitation = delivery.invitation
    elif not pull and delivery.failures:
        result.outcome = "failed"
        result.reasons += delivery.failures
    elif not pull:
        result.notices.append("It is stored, and another run is opening its pull request.")


def _as_decision(text: str, source: str) -> Edit:
    title, summary = _shortened(text, _TITLE_CHARACTERS), _shortened(text, _SUMMARY_CHARACTERS)
    return Edit(action="decision", name=title, lesson=summary, text=text, source=source)


async def _choose_form(decision: Edit, path: str, knowledge: KnowledgeFiles, calls: ModelCalls) -> Edit:
    """Asks a model whether the words are a skill or a decision, and for a name and paths. Raises UnfinishedError.

    `path` is the file that the comment is on, if any.
    """
    problems: list[str] = []

    def check(filing: Filing) -> str | None:
        """The model gets one retry."""
        problem = _problem(_apply_filing(decision, filing, knowledge), knowledge)
        problems.append(problem)
        return problem if problem and len(problems) == 1 else None

    filing = await calls.ask(
        "learner", "scribe", _material(decision, path, knowledge), WholeAnswer(SUBMIT_FILING, Filing, check)
    )
    if problems[-1]:
        raise UnfinishedError("The scribe gave no usable name or paths.")
    return _apply_filing(decision, filing, knowledge)


def _apply_filing(decision: Edit, filing: Filing, knowledge: KnowledgeFiles) -> Edit:
    update: dict[str, object] = {
        "name": made_inert(filing.name.strip()),
        "paths": tuple(path.strip() for path in filing.paths),
    }
    if filing.form == "skill":
        update |= {"action": "add", "description": decision.lesson, "lenses": (filing.lens,)}
    return as_amendment(decision.but(**update), knowledge.skills.values())


def _problem(edit: Edit, knowledge: KnowledgeFiles) -> str:
    try:
        apply_edit(knowledge, edit)
    except InvalidLessonError as error:
        return str(error)
    return ""


def _shortened(text: str, width: int) -> str:
    first, *rest = textwrap.wrap(" ".join(text.split()).replace("---", "\u2014"), width)
    if rest and first.count("`") % 2:  # Half a code span would no longer be inert.
        first = first.rpartition("`")[0].rstrip()
    return f"{first} \u2026".lstrip() if rest else first


def _material(decision: Edit, path: str, knowledge: KnowledgeFiles) -> str:
    skills, files = list(knowledge.skills.values()), knowledge.tree.files
    scores = relevance(words(decision.text), [f"{skill.name} {skill.description} {skill.body}" for skill in skills])
    nearest = [skill for _, skill in sorted(zip(scores, skills, strict=True), key=lambda pair: -pair[0])]
    listed = (f"{skill.name} ({_scope(skill)}): {skill.description}" for skill in nearest[:_SKILLS_LISTED])
    folders = {str(folder) for file in files for folder in PurePosixPath(file).parents[:-1]}
    outermost = sorted(folders, key=lambda folder: (folder.count("/"), folder))[:_FOLDERS_LISTED]
    parts = [
        block("rules", "\n".join(listed), kind="skills"),
        block("data", "\n".join(outermost), kind="folders"),
        block("data", decision.text, kind="the maintainer's words"),
    ]
    # The names of new files come from the pull request's author, so only a path on the default branch is shown.
    places = (path, *map(str, PurePosixPath(path).parents))
    if place := next((place for place in places if place in files or place in folders), None):
        parts.append(block("data", place, kind="typed in"))
    return "\n\n".join(parts)


def _scope(skill: Skill) -> str:
    return (" ".join(skill.paths) or "everywhere") if skill.file else "built in"
