"""The progress of a run on a terminal: a lane for each role."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from decisis.domain.progress import Progress, Step
from decisis.render.terminal import styled


@contextmanager
def lanes(console: Console) -> Iterator[Progress]:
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
