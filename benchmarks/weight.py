"""What a review costs a runner with decisis and with PR-Agent, on real changes of click and against loopback fakes.

python benchmarks/weight.py CLICK_CLONE --python FOLDER

Run it from the development environment, on Linux. FOLDER holds the Python, 3.12 or newer, that both programs get.
Both are installed in a temporary folder and then run in turns. Figures are medians. The method is in the docs.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))  # For tests.fakes.

from weight_fakes import Trap
from weight_jobs import SEALED, Cost, Decisis, PrAgent, Program, Review

from tests.fakes.github_origin import Origin

CHANGES = {"small": ("2103e157^", "2103e157"), "medium": ("8a1b1a33^", "8a1b1a33"), "large": ("8.1.7", "8.2.0")}
_ROWS = {  # How each program writes a row of the diff: its sign and its text.
    "decisis": re.compile(r"^([+-])\d+\t(.*)", re.MULTILINE),
    "PR-Agent": re.compile(r"^(?:\d+ )?([+-])(.*)", re.MULTILINE),
}

Span = tuple[str, str]


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(f'{cell:.2f}' if isinstance(cell, float) else str(cell) for cell in cells)} |", flush=True)


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def in_turns(runs: int, *jobs: Callable[[], Cost]) -> list[Cost]:
    return [median(costs) for costs in zip(*([job() for job in jobs] for _ in range(runs)), strict=True)]


def without_bytecode(program: Program) -> Program:
    program.drop_bytecode()
    return program


def share_shown(name: str, review: Review, ignored: set[str]) -> float:
    """Of the changed lines that are not blank. A row counts for a line with the same sign and text, once."""
    patches = (file.get("patch", "") for file in review.hub.pulls[1].files() if file["filename"] not in ignored)
    rows = (row for patch in patches for row in patch.split("\n") if row.startswith(("+", "-")))
    changed = Counter((row[0], row[1:].strip()) for row in rows if row[1:].strip())
    openings = (r for r in review.model.requests if len(r.body["messages"]) == 1 and r.role in (None, "correctness"))
    shown = Counter((sign, text.strip()) for request in openings for sign, text in _ROWS[name].findall(request.text))
    return (changed & shown).total() / changed.total()


def counts(programs: Sequence[Program], origin: Path, spans: dict[str, Span]) -> None:
    """These runs come first, and behind a proxy that shows whether a program would leave loopback."""
    columns = ("API requests", "git requests", "model requests", "lines shown", "input tokens", "from the cache")
    table("Requests and tokens", "change", "program", *columns, "reviewers' from the cache")
    for size, span in spans.items():
        ignored: set[str] = set()
        for program in programs:
            with Trap() as trap:
                review = program.review(origin, *span, **trap.variables)
            if trap.requests:
                raise SystemExit(f"{program.name} tried to reach {trap.requests}.")
            ignored |= {f["path"] for f in (review.report or {}).get("files", ()) if f["status"] == "ignored"}
            asked = review.model.requests
            reviewers = [request for request in asked if request.role != "verifier"]
            (total, cached), (theirs, theirs_cached) = tokens(asked), tokens(reviewers)
            shares = (f"{share_shown(program.name, review, ignored):.1%}", f"{total:,}", f"{cached / total:.1%}")
            requests = (len(review.hub.requests), review.hub.git_requests, len(asked))
            row(size, program.name, *requests, *shares, f"{theirs_cached / theirs:.1%}")


def tokens(requests: Sequence) -> tuple[int, int]:
    """All input tokens, and those read from the cache."""
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    fresh, written, read = (sum(request.usage[kind] for request in requests) for kind in kinds)
    return fresh + written + read, read


def costs(ours: Program, theirs: Program, origin: Path, spans: dict[str, Span], runs: int) -> None:
    table("One review, without bytecode", "change", "decisis CPU, s", "PR-Agent", "decisis MiB", "PR-Agent")
    for size, span in spans.items():
        we, they = in_turns(
            runs,
            lambda span=span: without_bytecode(ours).review(origin, *span).cost,
            lambda span=span: without_bytecode(theirs).review(origin, *span).cost,
        )
        row(size, we.cpu, they.cpu, round(we.memory), round(they.memory))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clone", type=Path, help="a full clone of pallets/click, which is only read")
    parser.add_argument("--python", required=True, type=Path, metavar="FOLDER", help="where python3 is")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        origin = Path(folder, "origin.git")
        subprocess.run(["git", "clone", "-q", "--bare", args.clone, origin], env=SEALED, check=True)
        spans = {size: tuple(map(Origin(origin).resolve, refs)) for size, refs in CHANGES.items()}
        ours, theirs = (kind(Path(folder), args.python.resolve()) for kind in (Decisis, PrAgent))

        ours.install()
        theirs.install()
        counts((ours, theirs), origin, spans)
        costs(ours, theirs, origin, spans, args.runs)


if __name__ == "__main__":
    main()
