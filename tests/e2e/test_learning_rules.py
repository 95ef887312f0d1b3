"""A lesson that is a code shape becomes a rule, which then needs no model."""

import pytest

from decisis.models import LENSES
from tests.team import AWARE, NAIVE, SKILL, lesson, module, teaches

pytestmark = pytest.mark.thorough


def with_rule(pattern="datetime.now()", **changes):
    rule = f"language: python\nmessage: Use an aware timestamp\nrule:\n  pattern: {pattern}\n"
    return teaches(lesson(**{"rule": rule, "invalid": ["datetime.now()"], "valid": ["clock.now()"]} | changes))


def test_a_rule_is_proved_without_a_replay_and_then_runs_without_a_key(team, action, model, decisis):
    older = team.land({"billing/old.py": module(NAIVE), "notes.txt": "x\n" * 700})
    model.script("learner", with_rule())

    team.learn(team.corrected())

    [bot] = team.bot_pulls
    for row in (
        "fires at billing/invoice.py:5 | pass",
        "on the fixed code | no longer fires | pass",
        f"fires on 1 more (billing/old.py:5 at {older[:7]}) | pass",
        "1 hit (billing/old.py:5) | pass",
    ):
        assert row in bot.body
    assert not any(request.role in LENSES for request in model.requests)
    team.merge(bot)
    assert "ok aware-timestamps: 2 examples" in decisis("skills", "test", "-C", team.repo.path).out
    second = team.open({"billing/refund.py": module(NAIVE)})
    action(second, model="none")
    assert "skill `aware-timestamps`" in second.review_comments[0]["body"]


def test_a_rule_that_also_fires_on_the_fix_is_narrowed(team, model):
    model.script("learner", with_rule("datetime.now($$$)"), with_rule())

    team.learn(team.corrected())

    assert "still fires" in model.of("learner")[1].results[0]["content"]
    assert "pattern: datetime.now()" in team.show(team.bot_pulls[0].branch, SKILL.replace("SKILL.md", "check.yml"))


@pytest.mark.parametrize(
    ("files", "answer", "why"),
    [
        ({f"billing/m{n}.py": module(NAIVE) for n in range(11)}, with_rule(), "11 hits"),
        ({}, with_rule(valid=["datetime.now()"]), "fires on the valid example"),
        ({}, with_rule("utcnow()", invalid=["utcnow()"]), "does not fire in billing/invoice.py"),
    ],
)
def test_a_noisy_or_wrong_rule_is_left_as_prose(team, model, files, answer, why):
    team.land(files | {"notes.txt": "x\n" * 700, "billing/fine.py": module(AWARE)})
    model.script("learner", answer, answer)

    team.learn(team.corrected())

    [bot] = team.bot_pulls
    assert why in bot.body and "with the edit | caught in 2 of 2 runs" in bot.body
    assert [file["filename"] for file in bot.files()] == [SKILL, ".decisis/MEMORY.md"]
