"""Every report that a review without a model gives on a repository's latest commits, to be read against the code.

python benchmarks/false_reports.py REPO [REPO ...]

Each commit of the first-parent history is reviewed against its first parent, with the default settings.
"""

import argparse
import asyncio
import tempfile
from contextlib import closing
from pathlib import Path

from decisis.config import Config
from decisis.context import Context
from decisis.environment import Environment
from decisis.git.process import Git
from decisis.git.repository import Repository
from decisis.review.pipeline import review
from decisis.review.request import ReviewRequest


def measure(repo: Path, count: int) -> str:
    reports = 0
    with closing(Git(repo, {"GIT_ALLOW_PROTOCOL": "none"})) as git, tempfile.TemporaryDirectory() as cache:
        history = git.text("rev-list", "--first-parent", "--parents", f"-n{count}", "HEAD").splitlines()
        changes = [commits[:2] for commits in map(str.split, history) if commits[1:]]
        for head, base in changes:
            context = Context.create(Environment({"XDG_CACHE_HOME": cache}, {}), Config(), saves_log=False)
            report = asyncio.run(review(ReviewRequest(Repository(git), base, head, trusted=base), context))
            for concern in report.concerns:
                print(f"{repo.name} {head[:9]} {concern.severity} {concern.path}:{concern.start_line}: {concern.title}")
                print(*(f"    {line}" for line in concern.body.splitlines() if line), sep="\n", flush=True)
            reports += len(report.concerns)
    return f"{repo.name}: {reports} reports in {len(changes)} commits"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repos", nargs="+", type=Path, help="clones with their history")
    parser.add_argument("--commits", type=int, default=200)
    args = parser.parse_args()
    print("", *[measure(repo, args.commits) for repo in args.repos], sep="\n")


if __name__ == "__main__":
    main()
