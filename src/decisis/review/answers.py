"""The schemas in which the reviewers and the verifier answer.

Class names and docstrings here are sent to the model. Each object ends with a short field, because a model may end a
list too early after a long text.
"""

from typing import Annotated, Literal

from pydantic import Field

from decisis.llm.messages import ToolSpec
from decisis.llm.question import Answer, Text
from decisis.llm.tools import TOOL_SPECS
from decisis.models import AnyCase, Met, Severity


class Quote(Answer):
    path: str
    quote: str = Field(description="One to three lines, copied exactly.")
    line: int


class RaisedConcern(Answer):
    path: str
    quote: str = Field(description="The lines that the comment belongs on, copied exactly.")
    line: int = Field(description="The number of the first quoted line.")
    title: Text
    body: Text
    evidence: list[Quote] = Field(default=[])
    suggestion: str | None = Field(default=None, description="The text to replace the quoted lines, or null.")
    delete_lines: bool = Field(default=False, description="True if the whole fix is to delete the quoted lines.")
    skills: list[str] = Field(default=[])
    decisions: list[str] = Field(default=[], description="Ids of the decisions that the change goes against.")
    severity: Annotated[Severity, AnyCase]


class LinkedIssue(Answer):
    issue: str = Field(description="Its reference, such as #12.")
    lacking: str = Field(default="", description="What it asks for that the change does not do, in one sentence.")
    met: Annotated[Met, AnyCase]


class Concerns(Answer):
    concerns: list[RaisedConcern]
    summary: str = Field(
        default="", description="From the contract reviewer only: what the change does, in two to four sentences."
    )
    issues: list[LinkedIssue] = Field(
        default=[], description="From the contract reviewer only: whether the change meets each linked issue."
    )
    declined: bool = Field(
        default=False, description="True if you chose not to review. Otherwise no concerns means that you found none."
    )


SUBMIT_CONCERNS = ToolSpec("submit_concerns", "For reviewers: submit your concerns and finish.", Concerns, True)


class GivenVerdict(Answer):
    id: str
    note: str = ""
    evidence: list[Quote] = Field(default=[])
    corrected_body: str | None = None
    duplicate_of: str | None = None
    suggestion_holds: bool = True
    severity: Annotated[Severity | None, AnyCase] = Field(default=None, description="Yours replaces the reviewer's.")
    verdict: Annotated[Literal["confirmed", "refuted", "pre-existing", "unfounded", "unsure"], AnyCase]


class Verdicts(Answer):
    verdicts: list[GivenVerdict] = Field(description="The concern that matters most comes first.")


SUBMIT_VERDICTS = ToolSpec("submit_verdicts", "For the verifier: submit your verdicts and finish.", Verdicts, True)
# Reviewers and the verifier are all shown the same tools, so that they share the prompt cache.
REVIEW_TOOLS = (*TOOL_SPECS, SUBMIT_CONCERNS, SUBMIT_VERDICTS)
