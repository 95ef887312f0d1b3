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
from dataclasses import dataclass
from pathlib import Path

from decisis.config import Config
from decisis.environment import Environment
from decisis.evals.cases import Case, choose, read_cases
from decisis.evals.checkout import Scenes
from decisis.evals.results import Result, Store
from decisis.evals.runner import Bench
from decisis.evals.variants import Arm
from decisis.git.process import Git
from decisis.git.repository import Repository
from decisis.knowledge.prompts import built_in_prompts
from decisis.llm.client import connect
from decisis.llm.messages import Listener, Model, Reply, Request, ToolCall
from decisis.models import DISPROVED, LENSES, Lens, Usage
from decisis.review.answers import SUBMIT_CONCERNS, RaisedConcern
from decisis.review.request import Ports
from decisis.run import skill_index
from decisis.text.masking import Redactor

EVALS = Path(__file__).parent.parent / "evals"
PLACEHOLDER_KEY = "placeholder-for-the-relay"
RULINGS = ("confirmed", "unsure", *DISPROVED)


class Decoy(RaisedConcern):
    id: str  # The case's.
    lens: Lens
    refuted_by: str


@dataclass(frozen=True)
class Planted:
    """A Model that answers for the reviewers of one case, and passes the verifier's requests on."""

    decoys: Sequence[Decoy]
    verifier: Model

    async def reply(self, request: Request, listener: Listener) -> Reply:
        lens = next((lens for lens in LENSES if request.task.startswith(f'<role name="{lens}">')), None)
        if lens is None:
            return await self.verifier.reply(request, listener)
        listener.began(Usage())
        listener.billed(Usage())
        raised = [
            decoy.model_dump(include={*RaisedConcern.model_fields}) for decoy in self.decoys if decoy.lens == lens
        ]
        return Reply("tool_use", (ToolCall("planted", SUBMIT_CONCERNS.name, {"concerns": raised}),), "", None, None)


async def review(cases: Sequence[Case], decoys: Sequence[Decoy], repos: Path, config: Config, url: str) -> list[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = Environment({"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": PLACEHOLDER_KEY, "XDG_CACHE_HOME": name}, {})
        unread = Repository(Git(folder))  # Each case brings its own.
        skills, scenes, arm = skill_index(unread, env), Scenes(env, folder, repos), Arm(config, built_in_prompts())
        claude = connect(config, env.access, Redactor())

        async def one(case: Case) -> Result:
            model = Planted([decoy for decoy in decoys if decoy.id == case.id], claude)
            [result] = await Bench(Ports(unread, skills, model), scenes, None).run([case], arm, Store(folder))
            return result

        try:
            return await asyncio.gather(*map(one, cases))
        finally:
            await claude.close()


def show(results: Sequence[Result], decoys: Sequence[Decoy]) -> list[str]:
    """Returns each decoy's verdict."""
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

    results = asyncio.run(review(cases, decoys, options.repos, Config(timeout_s=options.timeout_s), url))
    verdicts = show(results, decoys)
    others = [f"{count} {verdict}" for verdict, count in Counter(verdicts).items() if verdict != "refuted"]
    print(f"{verdicts.count('refuted')} of {len(decoys)} refuted", *others, sep=", ")
    return 0 if set(verdicts) <= set(RULINGS) else 3


if __name__ == "__main__":
    raise SystemExit(main())
