"""Puts one question to one role, outside a panel."""

import time
from dataclasses import dataclass

from decisis.config import Config, Role
from decisis.llm.budget import Allowance
from decisis.llm.conversation import Runner
from decisis.llm.messages import Prefix
from decisis.llm.question import Ending, Session, Sheet, Task
from decisis.llm.tools import Tool
from decisis.models import Usage
from decisis.review import briefing
from decisis.review.request import Ports
from decisis.runlog import Step


@dataclass(frozen=True, slots=True)
class Question:
    role: Role  # Whose model and effort answer it.
    name: str
    system: str
    material: str
    prompt: str
    sheet: Sheet  # Receives the answer.
    tools: tuple[Tool, ...] = ()


async def consult(question: Question, ports: Ports, config: Config, dollars: float) -> tuple[Ending, Usage]:
    assert ports.model
    system = briefing.system_text(question.system, ports.today, config.language)
    specs = (*(tool.spec for tool in question.tools), question.sheet.tool)
    prefix = Prefix(specs, (ports.redact(system),), ports.redact(question.material))
    task = Task(
        role=question.name,
        text=briefing.role_text(question.name, question.prompt),
        model=config.model_for(question.role),
        effort=config.effort_for(question.role),
        tools=question.tools,
        sheet=question.sheet,
        allowance=Allowance(dollars, config.model_for(question.role), config.prices),
        max_turns=config.max_turns,
        deadline=time.monotonic() + config.timeout_s,
    )
    session = Session(ports.model, prefix, ports.redact, ports.progress, ports.journal)
    ports.progress(Step(task.role, "working", "reading"))
    ending = await Runner(session, ports.stop).run(task)
    last = Step(task.role, "done", "answered") if ending.answered else Step(task.role, "failed", "did not finish")
    ports.progress(last)
    return ending, task.allowance.usage
