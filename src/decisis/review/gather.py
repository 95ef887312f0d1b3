"""Collects what the roles need besides the diff: the team's knowledge, and notes from git and the static checks."""

from collections.abc import Sequence
from dataclasses import replace
from posixpath import basename

from decisis.analysis.result import CheckResult
from decisis.config import Config
from decisis.context import Context
from decisis.git.change import Change, FileChange, changed_paths
from decisis.git.tree import Tree
from decisis.knowledge.index import SkillIndex
from decisis.knowledge.instructions import load_instructions
from decisis.knowledge.load import Knowledge, decisions_in_force
from decisis.knowledge.prompts import load_prompts
from decisis.knowledge.ranking import rank_skills
from decisis.llm.question import block, json_block
from decisis.models import Comment, Concern, Note
from decisis.review import briefing
from decisis.review.diff_text import diff_text, heading
from decisis.review.request import ReviewRequest
from decisis.review.scope import Scope
from decisis.text.paths import is_test_or_docs
from decisis.text.words import cut, words

_NOTHING_REPORTED = "Nothing. Do not count on a compiler, linter or test to report what you find."
_DIFF_CHARACTERS = 40_000
_CONCERN_FIELDS = {"path", "start_line", "code", "title", "body", "evidence", "suggestion"}


def gather_knowledge(scope: Scope, request: ReviewRequest, context: Context) -> Knowledge:
    """Loads the skills that apply, the best first. Only a review with a model loads the other knowledge too."""
    if given := request.knowledge:
        skills, problems = rank_skills(given.skills.values(), scope.files, request.skill_success), given.skill_problems
    else:
        index = SkillIndex(request.repo, context.env.cache)
        skills, problems = index.find(request.trusted, context.config, scope.files, request.skill_success)
    context.redact.keep_whole([skill.name for skill in skills])  # A reviewer loads and cites a skill by its name.
    delta = [*scope.delta.files, *scope.delta.undone]
    knowledge = (
        _knowledge_for(delta or scope.files, request, context.config) if context.mode == "model" else Knowledge()
    )
    return replace(knowledge, skills={skill.name: skill for skill in skills}, skill_problems=problems)


def gather_notes(scope: Scope, checks: CheckResult, request: ReviewRequest) -> list[Note]:
    """Lists what is already known about the change, so that the reviewers neither search for it nor repeat it."""
    reported = [
        *(f"{concern.path}:{concern.start_line}: {concern.title}" for concern in checks.concerns),
        *(f"{finding.path}:{finding.start_line}: {finding.message} ({finding.tool})" for finding in scope.findings),
    ]
    # A concern whose code was edited is left out: if the edit did not help, a reviewer should say so.
    unedited = (each.concern for each in scope.earlier if each.code_remains and each.concern.source == "model")
    earlier = (f"{c.path}:{c.start_line}: {c.title}" for c in unedited if c.is_open or c.state == "dismissed")
    undone, overview = scope.delta.undone_text, request.earlier_overview
    return [
        *request.notes,
        Note("commit messages", "\n\n".join(request.repo.messages(request.base, request.head))),
        Note("already reported by static checks and other tools", "\n".join(reported) or _NOTHING_REPORTED),
        Note("unconfirmed hints from static checks, worth a look", "\n".join(checks.hints)),
        Note("already reported in earlier reviews; a different defect on the same lines is new", "\n".join(earlier)),
        Note("what the author took back since the last review; these `-` rows cannot be quoted", undone),
        Note("the last review's summary, to bring up to date", overview.model_dump_json() if overview else ""),
    ]


def gather_for_concern(
    concern: Concern, change: Change, request: ReviewRequest, config: Config
) -> tuple[Knowledge, str]:
    """Returns the knowledge and the prompt text for a role that fixes or defends a single concern."""
    files = [file for file in change.files if file.path == concern.path]
    knowledge = _knowledge_for(files, request, config)
    blocks = (
        briefing.rules_text(knowledge.instructions, knowledge.decisions, words(f"{concern.title} {concern.body}")),
        block("data", "\n".join(map(diff_text, files))[:_DIFF_CHARACTERS], kind="the change to the concern's file"),
        json_block(concern.model_dump(include=_CONCERN_FIELDS), kind="the concern"),
    )
    return knowledge, "\n\n".join(blocks)


def gather_for_question(
    question: Comment, change: Change, request: ReviewRequest, config: Config
) -> tuple[Knowledge, str]:
    """The same for a question about the whole change. The file that it is asked on, or names, comes first."""

    def order(file: FileChange) -> tuple[bool, bool]:
        is_meant = basename(file.path) in question.body or bool(question.anchor and question.anchor.path == file.path)
        return not is_meant, is_test_or_docs(file.path)

    files = sorted(change.files, key=order)
    knowledge = _knowledge_for(files, request, config)
    blocks = (
        briefing.rules_text(knowledge.instructions, knowledge.decisions, words(question.body)),
        block("data", cut("\n".join(map(heading, files)), briefing.NOTE_CHARACTERS), kind="changed files"),
        block("data", cut("\n\n".join(map(diff_text, files)), _DIFF_CHARACTERS), kind="diff"),
    )
    return knowledge, "\n\n".join(blocks)


def _knowledge_for(files: Sequence[FileChange], request: ReviewRequest, config: Config) -> Knowledge:
    """Loads the decisions, the prompts, and the instructions that apply to these files."""
    knowledge = request.knowledge
    if knowledge is None:
        tree = Tree(request.repo, request.trusted)
        decisions, notices = decisions_in_force(tree, config)
        knowledge = Knowledge(decisions=decisions, prompts=load_prompts(tree), notices=notices)
    instructions, notices = load_instructions(request.repo, request.trusted, changed_paths(files))
    return replace(knowledge, instructions=instructions, notices=(*notices, *knowledge.notices))
