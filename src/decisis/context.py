"""What every command works with: the environment, the config, the model, the console and the log."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from decisis.config import Config, Price, Role, load_config
from decisis.environment import Environment
from decisis.errors import DecisisError, UsageError
from decisis.git.repository import Repository
from decisis.llm.catalog import DEAREST
from decisis.llm.client import Client
from decisis.llm.conversation import Conversation
from decisis.llm.question import Question, Result
from decisis.models import Mode, Outcome, Report, Step
from decisis.render.console import Console
from decisis.runlog import RunLog
from decisis.text.masking import Redactor

T = TypeVar("T")


@dataclass(frozen=True)
class Context:
    env: Environment
    overrides: Config  # What flags, Action inputs and DECISIS_* variables say.
    config: Config  # Equal to `overrides` until `configured` adds a repository's config file.
    client: Client
    redact: Redactor
    console: Console
    log: RunLog
    stop: threading.Event = field(default_factory=threading.Event)  # Set by Ctrl-C, or from the live page.

    @classmethod
    def create(cls, env: Environment, overrides: Config, *, is_log: bool = False, saves_log: bool = True) -> Self:
        """Set `is_log` if the output is read later or by a program. It then has no live display."""
        redact = env.redactor()
        redact.keep_whole([env.variables.get("GITHUB_REPOSITORY", "")])  # It is part of every link.
        console, log = Console(redact, is_log=is_log), RunLog(redact, env.runs if saves_log else None)
        return cls(env, overrides, overrides, Client(env, overrides, redact), redact, console, log)

    def configured(self, repo: Repository, commit: str, *, max_age_s: float = 0) -> Self:
        """Returns a context in which the config file of a trusted commit applies."""
        config = load_config(repo, commit, self.overrides, self.env, max_age_s)
        self.keep_paths(repo, commit)
        self.redact.keep_whole([name for each in config.shared for name in (each.slug, each.commit)])
        return replace(self, config=config, client=Client(self.env, config, self.redact))

    def keep_paths(self, repo: Repository, *commits: str) -> None:
        """Exempts these commits' ids and paths from masking, even if one looks like a secret."""
        self.redact.keep_whole(commits, *map(repo.files, commits))

    @property
    def mode(self) -> Mode:
        return "model" if self.config.wants_model and self.env.has_model else "static"

    def require_key(self) -> None:
        """In the Action, a missing key must not quietly turn into a static review."""
        if self.config.wants_model and not self.env.has_model and self.env.expects_key:
            raise DecisisError(self.env.key_advice)

    async def ask(self, question: Question) -> Result:
        """Asks a role a question. All model calls of a run go through here."""
        return await Conversation(question, self.client, self.config, self.redact, self.log).run(self.stop)

    def price_for(self, role: Role) -> Price:
        """Returns the price that the budget uses for a role. An unknown model counts as the most expensive."""
        return self.client.price(self.config.model_for(role)) or DEAREST

    def report(self, outcome: Outcome, *reasons: str, head: str = "") -> Report:
        """Returns a report without files or concerns."""
        return Report(outcome=outcome, reasons=reasons, mode=self.mode, head=head, fail_on=self.config.fail_on)

    def failure(self, error: DecisisError, head: str = "") -> Report:
        report = self.report("failed", self.redact(str(error)), head=head)
        return report.but(is_usage_error=isinstance(error, UsageError))

    def run(self, work: Coroutine[Any, Any, T], folder: Path) -> T:
        """Runs work on the repository in `folder`, with a progress display, a saved log, and Ctrl-C as `stop`."""
        has_called_model = False

        def on_step(step: Step) -> None:
            nonlocal has_called_model
            has_called_model |= step.role != "checks"
            show(step)

        def on_interrupt() -> None:
            self.stop.set()
            # Nothing is lost by exiting at once, and a long static check would not notice `stop`.
            if not has_called_model:
                raise KeyboardInterrupt

        self.log.record("", "place", folder=str(folder.resolve()))
        self.log.save()
        with asyncio.Runner() as runner:
            try:
                with self.console.progress() as show, self.log.watched_by(on_step), _handling_signals(on_interrupt):
                    return runner.run(work)
            finally:
                runner.run(self.client.close())


@contextmanager
def _handling_signals(on_interrupt: Callable[[], object]) -> Iterator[None]:
    """Calls `on_interrupt` at the first Ctrl-C or SIGTERM. A second one ends the process as usual."""

    def handle(*_: object) -> None:
        restore()
        on_interrupt()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        restore()
