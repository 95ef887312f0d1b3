"""Asks a model for small edits to a prompt, from what a run got wrong."""

import json
from collections.abc import Sequence

from pydantic import Field

from decisis.context import Context
from decisis.errors import DecisisError
from decisis.evals.score import Score, ScoredComment
from decisis.evals.variants import Variant
from decisis.llm.budget import Budget
from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Question, Text, WholeAnswer, block
from decisis.models import Frozen, Usage

_EDIT_CHARACTERS = 600
_SHOWN_CASES = 40


class PromptEdit(Answer):
    idea: Text = Field(description="One sentence: what the edit should change in a review.")
    new: str = Field(description=f"The text to stand in the place of `old`; at most {_EDIT_CHARACTERS} characters.")
    old: Text = Field(description="A short passage that occurs once in the prompt, copied exactly.")

    def applied_to(self, prompt: str) -> str:
        return prompt.replace(self.old, self.new).replace("\r\n", "\n").strip()


class Edits(Answer):
    variants: list[PromptEdit]


class ProposedEdits(Frozen):
    edits: tuple[PromptEdit, ...]
    usage: Usage


SUBMIT_VARIANTS = ToolSpec("submit_variants", "Submit the variants of the prompt.", Edits, True)


async def propose_edits(role: str, count: int, variant: Variant, tuning: Score, context: Context) -> ProposedEdits:
    prompt = variant.prompts[role]
    paths = {defect.path for case in tuning.cases for defect in case.expected}
    paths |= {comment.path for case in tuning.cases for comment in case.unmatched}
    case_files = {name for name in paths | {path.rpartition("/")[2] for path in paths} if "." in name}

    def check(answer: Edits) -> str | None:
        problems = [
            f"Variant {number}: {problem}."
            for number, edit in enumerate(answer.variants, 1)
            if (problem := _problem(edit, prompt, case_files))
        ]
        if not len(answer.variants) == len({edit.applied_to(prompt) for edit in answer.variants}) <= count:
            problems.append(f"Give at most {count} variants, each different.")
        return " ".join((*problems, "Submit all of them again.")) if problems else None

    parts = [block("data", prompt, kind="the prompt to edit", role=role)]
    if role != "shared":
        parts.append(block("data", variant.prompts["shared"], kind="what every role is told first"))
    parts.append(block("data", json.dumps(mistakes(tuning)[:_SHOWN_CASES], indent=1), kind="mistakes"))
    received = WholeAnswer(SUBMIT_VARIANTS, Edits, check)
    question = Question(
        role="learner",
        name="editor",
        system=(variant.prompts["measuring"],),
        material="\n\n".join(parts),
        prompt=f"{variant.prompts['editor']}\n\nVariants wanted: {count}.",
        receiver=received,
        budget=Budget(variant.config.budget_usd),
    )
    result = await context.ask(question)
    if not (result.answered and received.value):
        raise DecisisError(f"The editor did not finish. {result.message}")
    return context.redact.model(ProposedEdits(edits=tuple(received.value.variants), usage=question.budget.usage))


def mistakes(score: Score) -> list[dict[str, object]]:
    """What each case's review got wrong. Case ids are left out, so that an edit cannot be tailored to one."""

    def described(comments: Sequence[ScoredComment]) -> list[dict[str, object]]:
        return [one.model_dump(exclude={"id", "start_line", "end_line"}) for one in comments]

    listed: list[dict[str, object]] = []
    for case in score.cases:
        not_found = [
            defect.model_dump(include={"path", "lens", "summary", "status"}) | {"raised_as": described(defect.by)}
            for defect in case.expected
            if defect.status != "found"
        ]
        if not_found or case.unmatched:
            kind = "unlisted_comments" if case.expected else "comments_on_a_change_with_no_known_defect"
            listed.append({"defects_not_reported": not_found, kind: described(case.unmatched)})
    return listed


def _problem(edit: PromptEdit, prompt: str, case_files: set[str]) -> str | None:
    if prompt.count(edit.old) != 1:
        return "`old` must occur exactly once in the prompt"
    if max(len(edit.old), len(edit.new)) > _EDIT_CHARACTERS:
        return f"`old` and `new` may have {_EDIT_CHARACTERS} characters each"
    if edit.applied_to(prompt) in (prompt, ""):
        return "it must change the prompt, and leave some of it"
    if named := sorted(name for name in case_files if name in edit.new and name not in prompt):
        return f"it names {named[0]}, which belongs to one case"
    return None
