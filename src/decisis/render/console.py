"""Everything that decisis writes to the terminal: results on stdout, the rest on stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import rich.console
from rich.console import RenderableType
from rich.live import Live
from rich.prompt import Confirm
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from decisis.models import Report, Step
from decisis.render import formats, markdown, phrases
from decisis.render.sanitise import log_safe, log_safe_json
from decisis.render.terminal import styled, terminal_report
from decisis.text.masking import Redactor

_UNWRAPPED = 100_000


class Console:
    def __init__(self, redact: Redactor, *, is_log: bool = False) -> None:
        self._redact = redact
        self._out, self._err = rich.console.Console(), rich.console.Console(stderr=True)
        for console in (self._out, self._err):
            # In a log, wrapping could also bring a runner's command to the start of a line.
            if is_log or not console.is_terminal:
                console.width = _UNWRAPPED
        self._live = self._err.is_terminal and not is_log

    def say(self, message: str, style: str = "") -> None:
        self._err.print(styled(self._redact(message), style))

    def confirm(self, question: str) -> bool:
        """Asks a person at a terminal. Anywhere else nobody could answer, so the answer is yes."""
        if not (sys.stdin.isatty() and self._live):
            return True
        try:
            return Confirm.ask(question, console=self._err, default=False)
        except EOFError:
            return False

    def show(self, result: RenderableType) -> None:
        with self._out.capture() as captured:
            self._out.print(result)
        self.write("\n".join(line.rstrip() for line in captured.get().split("\n")).removesuffix("\n"))

    def write(self, text: str) -> None:
        print(text, flush=True)

    def json(self, value: object) -> None:
        self.write(log_safe_json(value, indent=2))

    def report(self, report: Report, form: str) -> None:
        report = self._redact.model(report)
        match form:
            case "text":
                self.show(terminal_report(report))
            case "json":
                self.json(report.model_dump(mode="json"))
            case "markdown":
                self.write(log_safe(markdown.summary(report, markdown.Links())))
            case "sarif":
                self.json(formats.sarif(report))
            case "rdjson":
                self.json(formats.rdjson(report))
        if form != "text" or (report.reasons and not sys.stdout.isatty()):
            self.say(" ".join((f"{phrases.headline(report)}.", *report.reasons)))
        for notice in report.notices:
            self.say(notice, "yellow")

    @contextmanager
    def progress(self) -> Iterator[Callable[[Step], None]]:
        """Yields a function that shows a step: as a live row for each role on a terminal, else as a line."""
        if not self._live:
            yield lambda step: self.say(f"{step.role}: {self._brief(step.detail)}", "dim")
            return
        with _live_table(self._err) as show:
            yield lambda step: show(replace(step, detail=self._brief(step.detail)))

    def _brief(self, text: str) -> str:
        return " ".join(self._redact(text).split())[:200]


@contextmanager
def _live_table(console: rich.console.Console) -> Iterator[Callable[[Step], None]]:
    latest: dict[str, Step] = {}
    spinner = Spinner("dots", style="cyan")
    marks: dict[str, RenderableType] = {"done": Text("✓", "green"), "failed": Text("✗", "red")}

    def table() -> Table:
        grid = Table.grid(padding=(0, 1))
        for step in list(latest.values()):
            detail = styled(step.detail[: max(console.width - 18, 10)], "dim")
            grid.add_row(marks.get(step.state, spinner), Text(step.role, "bold"), detail)
        return grid

    with Live(console=console, get_renderable=table, transient=True, redirect_stdout=False):
        yield lambda step: latest.update({step.role: step})
