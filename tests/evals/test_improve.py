import pytest

from decisis.evals.cases import Case
from decisis.evals.improve.trial import split
from tests.evals.lab import defect, matching
from tests.fakes.anthropic import call, error
from tests.shop import BUGGY_CART, concern, raises

PROMPT = "Read the change. Then answer."
OVERRIDE = ".decisis/prompts/correctness.md"
SHARP = {"idea": "Ask @everyone about empty input.", "old": "Then answer.", "new": "Try empty input. Then answer."}
IDLE = {"idea": "Be polite.", "old": "Read the change.", "new": "Kindly read the change."}


@pytest.fixture
def splits(lab, model):
    """Two cases with the shop's bug, which a reviewer sees only when its prompt says to try empty input."""
    lab.repo.git("checkout", "-q", "--detach", lab.base)
    twin = lab.repo.commit({"cart.py": BUGGY_CART}, "Shorten average")
    lab.repo.git("checkout", "-q", "main")
    lab.repo.commit({OVERRIDE: PROMPT})
    cases = [lab.bug(id, head=head, expected=[defect(summary=id)]) for id, head in (("ONE", lab.head), ("TWO", twin))]
    lab.write(*cases)

    def answer(request):
        if request.role == "editor":
            return call("submit_variants", variants=[IDLE, SHARP])
        return (
            raises(concern()) if request.role == "correctness" and SHARP["new"] in request.text else matching(request)
        )

    model.default = answer
    return split([Case(**case) for case in cases])


def improve(lab, *args):
    return lab.command("improve", lab.file, "-C", lab.repo.path, "--repos", lab.repos, *args, DECISIS_VERIFY="false")


@pytest.mark.thorough
def test_a_variant_that_wins_on_both_splits_becomes_one_stamped_pull_request(lab, splits, model, hub, monkeypatch):
    monkeypatch.setenv("GITHUB_REPOSITORY", hub.slug)
    model.script("editor", call("submit_variants", variants=[SHARP | {"new": "Mind cart.py."}, IDLE | {"old": "e"}]))

    rehearsal = improve(lab, "--dry-run", "--format=json")

    assert (rehearsal.json["won"], rehearsal.json["winner"], hub.pulls) == (True, "variant 2", {})
    assert lab.repo.git("branch", "--list", "decisis/*") == ""
    editor = model.of("editor")[-1].text
    assert "names cart.py" in editor and "exactly once" in editor
    assert splits.tuning[0].id in editor and splits.held_out[0].id not in editor
    assert not any(SHARP["new"] in one.text and IDLE["new"] in one.text for one in model.of("correctness"))
    paid = len(model.requests)

    first, second = improve(lab), improve(lab)

    assert (first.code, second.code, len(model.requests)) == (0, 0, paid)
    [pull] = hub.pulls.values()
    written = lab.repo.git("show", f"{pull.branch}:{OVERRIDE}")
    assert written.startswith("---\nvalidated_model: claude-sonnet-5-6\nvalidated_on: 20")
    assert written.endswith("---\nRead the change. Try empty input. Then answer.")
    assert f"| `{splits.held_out[0].id}` | 0 → 1 of 1 | 0 → 0 |" in pull.body
    assert "@everyone" not in pull.body


@pytest.mark.thorough
def test_nothing_is_proposed_on_an_unfinished_run_or_without_a_win_on_the_held_out_split(lab, splits, model):
    model.script("editor", call("submit_variants", variants=[SHARP]))
    # In turn: the current prompt and the variant on the tuning split, then the current prompt on the held-out one.
    model.script("correctness", raises(), raises(concern()), error(400, "invalid_request_error", "No."))

    unfinished = improve(lab)
    model.script("correctness", raises(concern()))
    tied = improve(lab, "--format=json")

    assert (unfinished.code, tied.code, tied.json["won"]) == (3, 0, False)
    assert "nothing was decided" in unfinished.out
    assert "but not on the held-out one" in tied.json["verdict"]
    assert lab.repo.git("branch", "--list", "decisis/*") == ""


def test_the_split_ignores_order_and_keeps_one_change_on_one_side():
    cases = [
        Case(id=f"c{n}", repo="a/b", base="0" * 40, head=f"{n // 2:040x}", expected=[defect()] if n < 8 else [])
        for n in range(12)
    ]

    halves = split(cases)

    assert halves == split(cases[::-1])
    assert [sum(not case.expected for case in half) for half in (halves.tuning, halves.held_out)] == [2, 2]
    assert {case.head for case in halves.tuning}.isdisjoint(case.head for case in halves.held_out)
