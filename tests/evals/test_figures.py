from pathlib import Path

import pytest

from decisis.evals import stats
from decisis.evals.cases import Case, read_cases
from decisis.evals.improve.trial import wins
from decisis.evals.results import CaseResult
from decisis.evals.score import score_run
from decisis.models import Concern, Report
from tests.evals.lab import defect


def score(found, stray, on_control):
    def result(lines):
        said = {"lenses": ["contract"], "severity": "important", "source": "model", "title": "", "body": ""}
        concerns = [Concern(path="cart.py", start_line=line, end_line=line, **said) for line in lines]
        return CaseResult(id="", change="", report=Report(outcome="complete", mode="model", concerns=concerns))

    case = {"id": "a", "repo": "a/b", "base": "0" * 40, "head": "1" * 40}
    cases = [Case(**case, expected=[defect(start_line=n, end_line=n) for n in (10, 20)]), Case(**case, expected=[])]
    return score_run("", cases, [result([13, 17][:found] + [24] * stray), result([1] * on_control)])


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        ((2, 2, 1), True),
        ((2, 3, 1), False),  # It bought a defect with noise.
        ((1, 1, 0), True),
        ((1, 0, 1), False),  # The comment that it lost may have been right.
        ((1, 1, 1), False),
        ((0, 0, 0), False),  # Silence is no win.
    ],
)
def test_what_counts_as_a_win(variant, expected):
    assert wins(score(*variant), score(1, 1, 1)) is expected


def test_intervals_and_the_sign_test_agree_with_their_formulas():
    half, quiet, spread = stats.proportion([True, False] * 8), stats.rate([0] * 4), stats.mean(range(100))

    assert (half.low, half.high) == pytest.approx((0.28, 0.72), abs=0.001)
    assert (quiet.low, quiet.high) == pytest.approx((0, 0.960), abs=0.001)
    assert (spread.low, spread.high) == pytest.approx((43.8, 55.2), abs=0.6)
    assert (stats.sign_test(6, 0), stats.sign_test(1, 5), stats.sign_test(0, 0)) == (2 / 64, 14 / 64, 1)


@pytest.mark.parametrize(("name", "cases", "entries"), [("dev", 20, 20), ("hard", 16, 19)])
def test_the_projects_own_cases_load(name, cases, entries):
    loaded = read_cases(Path(__file__).parents[2] / "evals" / f"{name}.jsonl")

    assert (len(loaded), sum(len(case.expected) for case in loaded)) == (cases, entries)
