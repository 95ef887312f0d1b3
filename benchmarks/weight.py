"""What a review costs a runner with decisis and with PR-Agent, on real changes of click and against loopback fakes.

python benchmarks/weight.py CLICK_CLONE --python FOLDER

Run it from the development environment, on Linux. FOLDER holds the Python, 3.12 or newer, that both programs get.
Both are installed in a temporary folder and then run in turns. Figures are medians. docs/performance.md has the method.
"""

import argparse
import io
import re
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))  # For tests.fakes.

from releases import git
from weight_fakes import REVIEWER_TURNS, VERIFIER_TURNS, Trap
from weight_jobs import SEALED, Cost, Decisis, PrAgent, Program, Review

from tests.fakes.github_origin import Origin

CHANGES = {"small": ("2103e157^", "2103e157"), "medium": ("8a1b1a33^", "8a1b1a33"), "large": ("8.1.7", "8.2.0")}
TURN_S = 5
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
    columns = ("decisis CPU, s", "PR-Agent", "ratio", "SDK import", "ratio", "decisis MiB", "PR-Agent", "ratio")
    table("One review", "change", "bytecode", *columns, "largest process, MiB", "PR-Agent", "ratio")
    for state, ready in (("none", without_bytecode), ("kept", lambda program: program)):
        for size, span in spans.items():
            we, they, sdk = in_turns(
                runs,
                lambda ready=ready, span=span: ready(ours).review(origin, *span).cost,
                lambda ready=ready, span=span: ready(theirs).review(origin, *span).cost,
                lambda ready=ready: ready(ours).run("-c", "import anthropic"),
            )
            cpu = (we.cpu, they.cpu, we.cpu / they.cpu, sdk.cpu, we.cpu / sdk.cpu)
            memory = (round(we.memory), round(they.memory), we.memory / they.memory)
            row(size, state, *cpu, *memory, round(we.largest), round(they.largest), we.largest / they.largest)
        ours.compile()
        theirs.compile()


def start(ours: Program, runs: int) -> None:
    table("Starting, with bytecode", "--help CPU, s", "SDK import", "ratio", "SDK import, MiB")
    jobs = (lambda: ours.run("-m", "decisis", "--help"), lambda: ours.run("-c", "import anthropic"))
    usage, sdk = in_turns(runs, *jobs)
    row(usage.cpu, sdk.cpu, usage.cpu / sdk.cpu, round(sdk.memory))


def waiting(ours: Program, origin: Path, spans: dict[str, Span], runs: int) -> None:
    chain = (REVIEWER_TURNS + VERIFIER_TURNS) * TURN_S
    title = f"Wall time at {TURN_S} s a turn, without bytecode"
    table(title, "change", "wall, s", f"over {chain} s", "before the first request, s")
    for size, span in spans.items():
        reviews = [without_bytecode(ours).review(origin, *span, turn_s=TURN_S) for _ in range(runs)]
        wall = statistics.median(review.cost.wall for review in reviews)
        row(size, wall, wall / chain, statistics.median(r.model.requests[0].started - r.began for r in reviews))


def multiplied(origin: Path, span: Span, copies: int, changed: int) -> Span:
    """A repository of so many copies of click, each under a name of its own, and the change in some of them."""
    branch, stream, trees = f"refs/heads/copies-{copies}-{changed}", io.BytesIO(), []
    for commit in span:
        archive = subprocess.check_output(["git", "-C", origin, "archive", commit], env=SEALED)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            trees.append({member.name: tar.extractfile(member).read() for member in tar if member.isfile()})
    for updated in (0, changed):
        stream.write(f"commit {branch}\ncommitter B <b@example.com> 0 +0000\ndata 0\ndeleteall\n".encode())
        for number in range(copies):
            name = f"click{number}"
            for path, content in trees[number < updated].items():
                data = content.replace(b"click", name.encode()) + f"# {name}\n".encode()
                stream.write(f"M 644 inline {name}/{path.replace('click', name)}\ndata {len(data)}\n".encode() + data)
    git(origin, "fast-import", "--quiet", "--force", stdin=stream.getvalue())
    return git(origin, "rev-parse", f"{branch}^"), git(origin, "rev-parse", branch)


def growth(ours: Program, origin: Path, span: Span) -> None:
    ours.compile()
    title = "The large change in copies of click, one run each, with bytecode"
    table(title, "copies", "changed", "outcome", "wall, s", "CPU, s", "MiB")
    for copies, changed in ((1, 1), (10, 1), (10, 10)):
        review = ours.review(origin, *multiplied(origin, span, copies, changed), DECISIS_BUDGET_USD="1000")
        row(copies, changed, review.report["outcome"], review.cost.wall, review.cost.cpu, round(review.cost.memory))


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

        table("Installing", "program", "wall, s", "CPU, s", "MiB on disk")
        for program, cost in zip((ours, theirs), in_turns(args.runs, ours.install, theirs.install), strict=True):
            row(program.name, cost.wall, cost.cpu, round(program.size()))
        counts((ours, theirs), origin, spans)
        costs(ours, theirs, origin, spans, args.runs)
        start(ours, args.runs)
        waiting(ours, origin, spans, args.runs)
        growth(ours, origin, spans["large"])


if __name__ == "__main__":
    main()
