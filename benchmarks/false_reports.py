"""Every report that a review without a model gives on a repository's latest commits, to be read against the code.

python benchmarks/false_reports.py REPO [REPO ...]

Each commit of the first-parent history is reviewed against its first parent, with the default settings.
"""

import argparse
import asyncio
import os
import tempfile
from contextlib import closing
from pathlib import Path

from decisis.config import Config
from decisis.context import Context
from decisis.environment import Environment
from decisis.git.process import Git
from decisis.git.repository import Repository
from decisis.models import WHOLE
from decisis.review.pipeline import review
from decisis.review.request import ReviewRequest


def cpu_seconds() -> float:
    """The CPU time of this process and of those that it has started and waited for."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def measure(repo: Path, count: int, skip: int) -> str:
    name = "/".join(repo.resolve().parts[-2:])
    reports, partial, began = 0, 0, cpu_seconds()
    with closing(Git(repo, {"GIT_ALLOW_PROTOCOL": "none"})) as git, tempfile.TemporaryDirectory() as cache:
        history = git.text("rev-list", "--first-parent", "--parents", f"-n{count}", f"--skip={skip}", "HEAD")
        changes = [commits[:2] for commits in map(str.split, history.splitlines()) if commits[1:]]
        for head, base in changes:
            context = Context.create(Environment({"XDG_CACHE_HOME": cache}, {}), Config(), saves_log=False)
            report = asyncio.run(review(ReviewRequest(Repository(git), base, head, trusted=base), context))
            for concern in report.concerns:
                print(f"{name} {head[:9]} {concern.severity} {concern.path}:{concern.start_line}: {concern.title}")
                print(*(f"    {line}" for line in concern.body.splitlines() if line), sep="\n", flush=True)
            for remark in (*report.reasons, *report.notices) if report.outcome != "skipped" else ():
                print(f"{name} {head[:9]} {report.outcome}: {remark}", flush=True)
            reports += len(report.concerns)
            partial += report.outcome not in WHOLE
    seconds = cpu_seconds() - began
    return f"{name}: {reports} reports and {partial} partial runs in {len(changes)} commits, {seconds:.0f} CPU seconds"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repos", nargs="+", type=Path, help="clones with their history")
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--skip", type=int, default=0, help="how many of the latest commits to pass over")
    args = parser.parse_args()
    print("", *[measure(repo, args.commits, args.skip) for repo in args.repos], sep="\n")


if __name__ == "__main__":
    main()
