"""A scripted model that knows the planted defects, but speaks only of what a request shows it."""

import json
import random
import re

from tests.fakes.anthropic import error
from tests.shop import raises, rules

NAME = re.compile(r"bug\d\d")
# Different defects get the same title, and one defect gets different ones.
TITLES = ("The step fails", "A wrong result", "This line crashes")


def block(request, kind):
    found = re.search(rf'(?s)<(data-\w+) kind="{kind}[^"]*">\n(.*?)\n</\1>', request.text)
    return found[2] if found else ""


class Oracle:
    def __init__(self, project):
        self._project = project
        self.begin(0, lambda path: True)

    def begin(self, seed, in_scope, failing=None, rewords=False):
        """Before each run."""
        self._seed, self._in_scope, self._failing, self._rewords = seed, in_scope, failing, rewords
        self.confirmed = set()
        self.diffs = {}  # By reviewer.

    def __call__(self, request):
        if request.role == self._failing:
            return error(403, "permission_error", "no")
        return self._verify(request) if request.role == "verifier" else self._review(request)

    def _review(self, request):
        self.diffs[request.role] = block(request, "diff")
        if request.results:  # It is asked to mend a quote, and does not.
            return raises()
        chance = random.Random(f"{self._seed} {request.role}")
        shown = NAME.findall(block(request, "diff") + block(request, "what the author took back"))
        concerns = []
        for defect in self._project.defects:
            path = self._project.path(defect.folder)
            is_noticed = (self._rewords or defect.name in shown) and defect.is_live and self._in_scope(path)
            if defect.kind == "model" and is_noticed and (request.role == "correctness" or chance.random() < 0.3):
                quote = "no such code" if chance.random() < 0.08 else self._project.line(defect.folder, defect.function)
                words = {"title": chance.choice(TITLES), "body": f"It is {defect.name}, take {chance.random()}."}
                concerns.append({"path": path, "quote": quote, "line": 30, "severity": "blocker", **words})
        return raises(*concerns)

    def _verify(self, request):
        doubted = json.loads(block(request, "concerns to verify"))
        known = json.loads(block(request, "known concerns") or "[]")
        earlier = [entry for entry in doubted if entry.get("raised_at_an_earlier_commit")]
        originals = [*known, *earlier, *doubted]
        rulings = []
        for entry in doubted:
            defect = next(d for d in self._project.defects if d.name in entry["body"])
            twins = (other["id"] for other in originals if other is not entry and defect.name in other["body"])
            proof = {"path": self._project.path(defect.folder), "quote": "def risky(text):", "line": 21}
            verdict = {"verdict": "confirmed"} if defect.is_live else {"verdict": "refuted", "evidence": [proof]}
            rulings.append({"id": entry["id"], "note": "Read.", "duplicate_of": next(twins, None), **verdict})
            self.confirmed |= {defect.name} if defect.is_live else set()
        return rules(*rulings)
