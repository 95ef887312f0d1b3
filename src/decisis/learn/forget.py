"""Handles `/decisis forget`: declines a lesson on the bot's own pull request, and elsewhere retires a skill."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from decisis.context import Context
from decisis.github.api import GitHub
from decisis.github.commands import Command
from decisis.github.comments import CommandAnswer
from decisis.github.models import PullRequest
from decisis.knowledge.entries import Edit, Entry, Proposal, Signal
from decisis.knowledge.ledger import Ledger
from decisis.learn import pull_text
from decisis.learn.decline import mark_declined, remove_from_branch, rewrite_text, with_dependants
from decisis.learn.deliver import Delivery
from decisis.learn.project import Project, project_on_github
from decisis.learn.propose import as_forgotten
from decisis.learn.remember import answer_of, report_delivery
from decisis.learn.result import Learning
from decisis.learn.signals import own_words
from decisis.models import Comment, Skill
from decisis.render.sanitise import code_span, inline

_NAMES_LISTED = 30
_REASON_CHARACTERS = 2_000


def forget(
    command: Command, comment: Comment, pull: PullRequest, github: GitHub, folder: Path, context: Context
) -> CommandAnswer:
    """The caller must check that the author has write access."""
    with project_on_github(github, folder, context) as project:
        if project.config.learn == "off":
            return CommandAnswer("Nothing is changed, because `learn` is off. Delete the skill's folder yourself.")
        key = f"forget-{pull.number}-{comment.id}"
        delivery = Delivery(project, Ledger(project.remote, project.sign), answering=key)
        delivery.sync_with_github()
        if pull.is_open and not pull.from_fork and delivery.on_offer(pull.head_branch):
            return CommandAnswer(_decline(command.first_word, pull, delivery))
        if key not in delivery.ledger.entries:
            skills = {name.lower(): skill for name, skill in project.knowledge().skills.items()}
            skill = skills.get(command.text.lower().strip("`.")) or skills.get(command.first_word)
            if refusal := _why_not_retired(command.first_word, skill, delivery):
                return CommandAnswer(refusal)
            assert skill
            delivery.ledger.put(context.redact.model(_retirement(key, skill, comment)))
        delivery.deliver()
        result = Learning()
        report_delivery(key, delivery, result)
        return answer_of(result)


def _decline(name: str, pull: PullRequest, delivery: Delivery) -> str:
    project, branch = delivery.project, pull.head_branch
    assert project.github
    entries = delivery.on_offer(branch)
    lessons = pull_text.numbered(entries)
    named = [each.proposal.edit for each in lessons if name in (str(each.number), each.proposal.edit.name.lower())]
    if not named:
        offered = (each for each in lessons if each.proposal.is_offered)
        rows = (f"{each.number}: {code_span(each.proposal.edit.name)}" for each in offered)
        return f"Name a lesson of this pull request, or its number: `/decisis forget <name>`.\n\n{', '.join(rows)}"
    if named[0].action == "retire" and not name.isdecimal():
        return f"This pull request retires {code_span(named[0].name)}. Merge it to forget the skill."
    # A lesson that is declined already counts too, so that a repeat finishes what a failed run began.
    edits = [each.proposal.edit for each in lessons if each.proposal.is_offered or each.proposal.edit in named]
    declined = with_dependants(edits, named, project.knowledge())
    said = f"Declined, and will not be proposed again: {'; '.join(inline(pull_text.heading(e)) for e in declined)}."
    if len(declined) == len(edits):
        project.github.edit_pull(pull.number, state="closed")
        delivery.sync_with_github()
        delivery.deliver()
        return f"{said} No other lesson is left, so this pull request is closed."
    mark_declined(entries, declined, delivery.ledger)
    entries = delivery.on_offer(branch)
    in_the_way = remove_from_branch(branch, edits, declined, pull_text.title(entries), project)
    rewrite_text(pull, entries, project)
    if in_the_way:
        files = ", ".join(map(code_span, in_the_way))
        return f"{said} **It is still on the branch,** because someone has edited {files}. Remove it before you merge."
    return f"{said} The others stay."


def _why_not_retired(name: str, skill: Skill | None, delivery: Delivery) -> str:
    project = delivery.project
    entries = delivery.ledger.entries.values()
    pending = [(entry, edit) for entry in entries for edit in entry.pending if edit.name.lower() == name]
    if skill and skill.shared:
        return f"{code_span(skill.name)} is shared by {code_span(skill.shared)}, and can be retired only there."
    if skill and not skill.file:
        return f"{code_span(skill.name)} is built in, and cannot be retired. A skill of yours by that name replaces it."
    if skill:
        retiring = next((entry for entry, edit in pending if edit.action == "retire" and entry.state == "open"), None)
        return f"Its retirement is proposed already, {_where(retiring, project)}." if retiring else ""
    if pending:
        return f"{code_span(name)} is only proposed so far. Decline it {_where(pending[0][0], project)}."
    own = [skill.name for skill in project.knowledge().skills.values() if skill.is_own]
    start = f"There is no skill {code_span(name)}." if name else "Say which skill: `/decisis forget <skill>`."
    return f"{start} {_suggestion(name, own)}"


def _suggestion(name: str, own: Sequence[str]) -> str:
    if nearest := difflib.get_close_matches(name, own, n=1):
        return f"Did you mean {code_span(nearest[0])}?"
    if not own:
        return "This repository has no skills of its own."
    more = " and more" if len(own) > _NAMES_LISTED else ""
    return f"This repository has {', '.join(map(code_span, own[:_NAMES_LISTED]))}{more}."


def _where(entry: Entry, project: Project) -> str:
    assert project.github
    if entry.state != "open":
        return "in its pull request, once that is open"
    pull = project.github.find_pull(entry.branch)
    return f"in {pull.url}" if pull else f"in a pull request from the branch {code_span(entry.branch)}"


def _retirement(key: str, skill: Skill, comment: Comment) -> Entry:
    lesson = "A maintainer asked to forget this skill. Once it is retired, it is not learned again."
    edit = Edit(action="retire", name=skill.name, lesson=lesson, source=comment.url)
    said = own_words(comment.body)[:_REASON_CHARACTERS]
    return Entry(
        key=key,
        title=skill.name,
        signals=(Signal(kind="instruction", url=comment.url, text=said, author=comment.author),),
        proposals=(Proposal(edit=edit, signal=0, status="not-replayed"),),
        forgets=as_forgotten(skill),
        stage="proposed",
    ).after("queue")
