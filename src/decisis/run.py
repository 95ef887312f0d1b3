"""What every way of starting a review shares: the model, Ctrl-C, and the exit code."""

import asyncio
import hashlib
import json
import signal
import threading
from collections.abc import Callable, Collection, Coroutine, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from decisis.config import Config, build_config, load_config
from decisis.environment import Environment
from decisis.errors import DecisisError, UsageError
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.knowledge.index import SkillIndex
from decisis.knowledge.ranking import Candidates, SkillStore
from decisis.knowledge.skills import misplaced_skills
from decisis.knowledge.unused import unused_files
from decisis.llm.client import LazyModel, priced
from decisis.models import WHOLE, Finding, Mode, Report
from decisis.render.console import Terminal
from decisis.review.findings import from_root, parse_findings
from decisis.review.pipeline import review_change
from decisis.review.request import Ports, Subject
from decisis.runlog import RunLog, Step, diff_facts, report_facts
from decisis.text.masking import Redactor

T = TypeVar("T")

_FINDINGS_BYTES = 50_000_000
INTERRUPTED = "The run was interrupted."


@dataclass
class Run:
    """One invocation. `config` lacks the file's values until `configure` has read them."""

    env: Environment
    given: Mapping[str, Any]
    is_log: bool = False
    config: Config = field(default_factory=Config)
    why_no_key: str = "Set ANTHROPIC_API_KEY for the correctness, performance and contract reviewers."
    findings: tuple[Finding, ...] = ()
    needs_key: bool = False
    interrupted: bool = False
    misused: bool = False
    keeps_log: bool = True
    redact: Redactor = field(init=False)
    terminal: Terminal = field(init=False)
    log: RunLog = field(init=False)
    _wake: Callable[[], object] = field(default_factory=lambda: lambda: None, init=False)

    def __post_init__(self) -> None:
        self.redact = self.env.redactor()
        self.redact.keep_whole([self.env.variables.get("GITHUB_REPOSITORY", "")])  # It is part of every link.
        self.terminal = Terminal(self.redact, is_log=self.is_log)
        self.log = RunLog(self.redact)

    @property
    def mode(self) -> Mode:
        return "model" if self.config.wants_model and self.env.has_model else "static"

    def check_options(self) -> None:
        self.env.check()
        self.config = build_config(self.env.variables, self.given, {}, None)

    def read_findings(self, files: Iterable[Path]) -> None:
        for file in files:
            try:
                if file.stat().st_size > _FINDINGS_BYTES:
                    raise ValueError(f"it is larger than {_FINDINGS_BYTES:,} bytes")
                content = file.read_bytes()
                self.findings += tuple(parse_findings(content.decode(json.detect_encoding(content))))
            except (OSError, ValueError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                raise UsageError(f"The findings in {file} cannot be read: {cause}.") from error

    def configure(self, repo: Repository, commit: str) -> None:
        self.config = load_config(repo, commit, self.env.variables, self.given)
        self.keep_names(repo, commit)
        if self.mode == "model":
            self.config = priced(self.config, self.env.access)

    def keep_names(self, repo: Repository, *commits: str) -> None:
        """Masking then leaves these commits and their paths whole in every text."""
        self.redact.keep_whole(commits, *map(repo.files, commits))

    def review(self, subject: Subject, repo: Repository) -> Report:
        if self.mode == "static" and self.config.wants_model and self.needs_key:
            raise DecisisError(self.why_no_key)
        self.keep_names(repo, subject.base, subject.head)
        root = repo.folder.resolve().as_posix()
        subject = replace(subject, findings=tuple(from_root(finding, root) for finding in self.findings))
        report = self.with_model(repo, lambda ports: review_change(subject, ports, self.config), lazily=True)
        rules, folder = Tree(repo, subject.rules), self.config.skills_dir
        report = report.with_notices(
            *map(self.redact, (*misplaced_skills(rules, folder), *unused_files(rules, folder)))
        )
        if self.keeps_log:
            change = repo.change(report.base, report.head)
            self.log.record("", "diff", files=diff_facts(change, report, self.redact))
        if report.mode == "model":
            return report
        return report.with_notices(f"This review is static: no model read the change. {self._how_to_get_the_rest()}")

    def log_report(self, report: Report) -> None:
        self.log.keep_in(self.env.runs)
        self.log.record("", "report", **report_facts(report))

    def stop(self) -> None:
        """Winds the run down, from any thread."""
        self.interrupted = True
        self._wake()

    def failure(self, error: DecisisError, head: str = "") -> Report:
        self.misused = isinstance(error, UsageError)
        return Report(outcome="failed", reasons=(self.redact(str(error)),), mode=self.mode, head=head)

    def exit_code(self, report: Report, *, forgive_budget: bool = False) -> int:
        if self.misused:
            return 2
        if self.config.fails(report.concerns):
            return 1
        return 0 if report.outcome in WHOLE or (forgive_budget and report.over_budget) else 3

    def _how_to_get_the_rest(self) -> str:
        if not self.config.wants_model:
            return "For the three reviewers, drop --no-model or `model: none`, and set ANTHROPIC_API_KEY."
        return self.why_no_key

    def with_model(
        self, repo: Repository, work: Callable[[Ports], Coroutine[Any, Any, T]], *, lazily: bool = False
    ) -> T:
        """Runs `work` with the model if there is one, a progress display, and Ctrl-C as the stop signal."""
        stop, model, has_spent = asyncio.Event(), self._model(), False
        if model and not lazily:
            model.load()
        loop = asyncio.new_event_loop()

        def wind_down() -> None:
            self.stop()
            if not has_spent:  # Nothing is lost yet, and a long check would not look at `stop`.
                raise KeyboardInterrupt

        def progress(step: Step) -> None:
            nonlocal has_spent
            has_spent |= step.role != "checks"
            self.log.record(step.role, "step", state=step.state, detail=step.detail)
            show(step)

        self.log.record("", "place", folder=str(repo.folder.resolve()))
        if self.keeps_log:
            self.log.keep_in(self.env.runs)
        self._wake = lambda: loop.is_closed() or loop.call_soon_threadsafe(stop.set)
        if self.interrupted:
            stop.set()
        skills = _KeptNames(skill_index(repo, self.env), self.redact)
        ports = Ports(repo, skills, model, self.redact, progress, stop, self.log)
        ports = replace(ports, load_model=model.load) if model else ports
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            try:
                with self.terminal.progress() as show, _on_interrupt(wind_down):
                    return runner.run(work(ports))
            finally:
                if model:
                    runner.run(model.close())

    def _model(self) -> LazyModel | None:
        return LazyModel(self.config, self.env.access, self.redact) if self.mode == "model" else None


@dataclass(frozen=True, slots=True)
class _KeptNames:
    """A SkillStore whose skills keep their names in masked text, so that a reviewer can load and cite them."""

    store: SkillStore
    redact: Redactor

    def candidates(self, commit: str, folder: str, paths: Collection[str], query: set[str]) -> Candidates:
        found = self.store.candidates(commit, folder, paths, query)
        self.redact.keep_whole([skill.name for skill in found.skills])
        return found


def skill_index(repo: Repository, env: Environment) -> SkillIndex:
    name = hashlib.sha256(bytes(repo.folder)).hexdigest()[:16]
    return SkillIndex(repo, env.cache / "skills" / name)


@contextmanager
def _on_interrupt(wind_down: Callable[[], object]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM winds the run down. A second one ends it at once."""

    def handle(*_: object) -> None:
        restore()
        wind_down()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        restore()
