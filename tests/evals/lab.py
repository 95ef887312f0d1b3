"""Cases on the shop, and a scripted judge."""

import json

from tests.fakes.anthropic import call
from tests.shop import agreeable

SUMMARY = "KNOWN: an empty cart is divided by zero."


def defect(**changes):
    return {"path": "cart.py", "start_line": 7, "end_line": 7, "lens": "correctness", "summary": SUMMARY, **changes}


def pairs(**concerns):
    return call("submit_pairs", pairs=[{"defect": key, "concerns": ids} for key, ids in concerns.items()])


def matching(request):
    return pairs(d1=["c1"]) if request.role == "matcher" else agreeable(request)


class Lab:
    def __init__(self, command, repo, folder):
        self.command, self.repo = command, repo
        self.file, self.repos, self.results = folder / "cases.jsonl", folder / "repos", folder / "results"

    def bug(self, id="bug", **changes):
        return {"id": id, "repo": "acme/shop", "base": self.base, "head": self.head, "expected": [defect()], **changes}

    def control(self, id="calm"):
        return self.bug(id, base=self.start, head=self.base, expected=[])

    def write(self, *cases):
        self.file.write_text("".join(f"{json.dumps(case)}\n" for case in cases))

    def run(self, *args, form="json", **env):
        return self.command(
            "eval", self.file, "--repos", self.repos, "--results", self.results, "--format", form, *args, **env
        )

    def stored(self, id="bug"):
        return json.loads((self.results / f"{id}.json").read_text())
