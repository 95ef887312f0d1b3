"""How many of the false concerns in evals/decoys.jsonl the verifier refutes.

ANTHROPIC_BASE_URL=http://127.0.0.1:PORT python benchmarks/verifier.py --repos DIR

Each case goes through the whole pipeline as in `decisis eval`, with the default settings and no later commit in reach.
The reviewers answer with the decoys, so only the verifier's requests leave the process. They go to a relay on this
machine, with a placeholder for a key. The decoys are model-written. `refuted_by` says why each is false, and is never
sent. Exits with 3 if a decoy got no verdict.
"""

import argparse
import asyncio
import math
import os
import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from decisis.config import Config
from decisis.context import Context
from decisis.environment import Environment
from decisis.evals.cases import Case, choose, read_cases
from decisis.evals.checkout import Checkouts
from decisis.evals.results import CaseResult, ResultStore
from decisis.evals.runner import Runner
from decisis.evals.variants import Variant
from decisis.knowledge.prompts import Prompts
from decisis.llm.question import Question, Result
from decisis.models import DISPROVED, Lens, StopReason
from decisis.review.answers import RaisedConcern

EVALS = Path(__file__).parent.parent / "evals"
PLACEHOLDER_KEY = "placeholder-for-the-relay"
VERDICTS = ("confirmed", "unsure", *DISPROVED)


class Decoy(RaisedConcern):
    id: str  # The id of the case that it belongs to.
    lens: Lens
    refuted_by: str


@dataclass(frozen=True)
class DecoyContext(Context):
    """Answers for the reviewers of one case, and passes the verifier's questions on."""

    decoys: Sequence[Decoy] = ()

    async def ask(self, question: Question) -> Result:
        if question.role == "verifier":
            return await super().ask(question)
        own = (decoy for decoy in self.decoys if decoy.lens == question.role)
        question.receiver.receive({"concerns": [d.model_dump(include={*RaisedConcern.model_fields}) for d in own]})
        return Result(StopReason.FINISHED, answered=True)


def review(cases: Sequence[Case], decoys: Sequence[Decoy], repos: Path, config: Config, url: str) -> list[CaseResult]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = Environment({"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": PLACEHOLDER_KEY, "XDG_CACHE_HOME": name}, {})
        context = DecoyContext.create(env, config, is_log=True, saves_log=False)
        checkouts, variant = Checkouts(env, folder, repos), Variant(config, dict(Prompts()))

        async def one(case: Case) -> CaseResult:
            with_decoys = replace(context, decoys=[decoy for decoy in decoys if decoy.id == case.id])
            [result] = await Runner(with_decoys, checkouts, None).run([case], variant, ResultStore(folder))
            return result

        async def every() -> list[CaseResult]:
            return await asyncio.gather(*map(one, cases))

        return context.run(every(), folder)


def show(results: Sequence[CaseResult], decoys: Sequence[Decoy]) -> list[str]:
    """Prints what became of each decoy, and returns the verdicts."""
    verdicts: list[str] = []
    for result in results:
        print(f"{result.id}: {result.report.outcome}.", *result.report.reasons)
        raised = {concern.title: concern for concern in result.raised}
        for decoy in (decoy for decoy in decoys if decoy.id == result.id):
            concern = raised.get(decoy.title)  # One that was joined to another as its duplicate is absent.
            verdicts.append(concern.verdict if concern else "absent")
            print(f"  {verdicts[-1]} ({decoy.lens}): {decoy.title}")
            if concern and concern.verdict_note:
                print(f"    {concern.verdict_note!r}")
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repos", type=Path, required=True, metavar="DIR", help="holds a clone at each OWNER/NAME")
    parser.add_argument("--timeout-s", type=float, default=Config().timeout_s, help="for each case; all run at once")
    options = parser.parse_args()
    url = os.environ.get("ANTHROPIC_BASE_URL", "")
    if not re.fullmatch(r"http://(127\.0\.0\.1|localhost|\[::1\]):\d+(/\S*)?", url):
        parser.error("ANTHROPIC_BASE_URL must name a relay on this machine, such as http://127.0.0.1:8080")
    if not 0 < options.timeout_s < math.inf:
        parser.error("--timeout-s must be a positive number")

    decoys = [Decoy.model_validate_json(line) for line in (EVALS / "decoys.jsonl").read_text("utf-8").splitlines()]
    cases = choose([*read_cases(EVALS / "dev.jsonl"), *read_cases(EVALS / "hard.jsonl")], {d.id for d in decoys})
    if lacking := [case.repo for case in cases if not (options.repos / case.repo).exists()]:
        parser.error(f"{options.repos} lacks {', '.join(lacking)}")

    # The SDK would take headers and a proxy from the environment, and git would fetch what a clone lacks.
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    os.environ.clear()
    os.environ.update(kept, GIT_ALLOW_PROTOCOL="none", NO_PROXY="*")

    results = review(cases, decoys, options.repos, Config(timeout_s=options.timeout_s, concurrency=len(cases)), url)
    verdicts = show(results, decoys)
    others = [f"{count} {verdict}" for verdict, count in Counter(verdicts).items() if verdict != "refuted"]
    print(f"{verdicts.count('refuted')} of {len(decoys)} refuted", *others, sep=", ")
    return 0 if set(verdicts) <= set(VERDICTS) else 3


if __name__ == "__main__":
    raise SystemExit(main())
