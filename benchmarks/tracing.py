"""How often tracing from a fix arrives at the change that brought the bug.

python benchmarks/tracing.py evals/dev.jsonl evals/hard.jsonl --repos DIR
"""

import argparse
import json
import statistics
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from decisis.git.history import Blame, History
from decisis.git.process import Git
from decisis.git.repository import Repository
from decisis.learn.escapes import trace
from decisis.learn.fix_messages import is_fix


@dataclass(frozen=True)
class Tracing:
    case: str
    fix: str
    note: str
    arrived: bool = False
    accepted: bool = False
    seconds: float | None = None  # None when the repository or a commit is missing.


def measure(case: dict, sha: str, repos: Path) -> Tracing:
    folder = repos / case["repo"]
    if not folder.is_dir():
        return Tracing(case["id"], sha, f"missing repository {case['repo']}")
    with closing(Git(folder, {"GIT_ALLOW_PROTOCOL": "none"})) as git:
        history = History(git)
        for needed in (case["base"], case["head"], sha, f"{sha}^"):
            if not history.commit(needed):
                return Tracing(case["id"], sha, f"missing commit {needed}")
        fix = history.commit(sha)
        start = time.perf_counter()
        escape = trace(fix.message, fix.parents[0], sha, Repository(git), history, Blame(git))
        seconds = time.perf_counter() - start
        change = git.text("rev-list", f"{case['base']}..{case['head']}").split()
    note = f"{escape.introduced_by[:7]} {escape.path}:{escape.line}" if escape else "nothing traced"
    return Tracing(case["id"], sha, note, bool(escape and escape.introduced_by in change), is_fix(fix.message), seconds)


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)} ({sum(outcomes) / max(len(outcomes), 1):.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="+", type=Path, help="files with one JSON case a line")
    parser.add_argument("--repos", required=True, type=Path, metavar="DIR", help="holds each <owner>/<name>")
    args = parser.parse_args()
    cases = [json.loads(row) for file in args.cases for row in file.read_text("utf-8").splitlines() if row.strip()]
    results = []
    for case in cases:
        for sha in dict.fromkeys(defect["fix"] for defect in case["expected"]):
            results.append(result := measure(case, sha, args.repos))
            verdicts = f"{'hit ' if result.arrived else 'MISS'} {'fix' if result.accepted else '-  '}"
            print(f"{verdicts} {result.case:28} {sha[:7]} -> {result.note}", flush=True)
    by_case = [
        [result.arrived for result in results if result.case == case["id"]] for case in cases if case["expected"]
    ]
    times = [result.seconds for result in results if result.seconds is not None]
    print(f"\nArrived, per (case, fix) pair:  {share([result.arrived for result in results])}")
    print(f"Arrived, per case, by any fix:  {share([any(case) for case in by_case])}")
    print(f"Arrived, per case, by all:      {share([all(case) for case in by_case])}")
    print(f"Message accepted as a fix:      {share([result.accepted for result in results])}")
    print(f"Accepted and arrived:           {share([result.accepted and result.arrived for result in results])}")
    print(f"Missing, counted as misses:     {len(results) - len(times)}")
    if times:
        print(f"Seconds a trace:                median {statistics.median(times):.2f}, longest {max(times):.2f}")


if __name__ == "__main__":
    main()
