"""A lesson that is a code shape becomes a rule, which then needs no model."""

import pytest

from decisis.models import LENSES
from tests.shop import raises
from tests.team import AWARE, NAIVE, SKILL, lesson, module, pupil, teaches

pytestmark = pytest.mark.thorough


def with_rule(pattern="datetime.now()", message="A naive timestamp", **changes):
    rule = f"language: python\nmessage: {message}\nrule:\n  pattern: {pattern}\n"
    return teaches(lesson(**{"rule": rule, "invalid": ["datetime.now()"], "valid": ["clock.now()"]} | changes))


def test_a_rule_is_proved_without_a_replay_and_then_runs_without_a_key(team, action, model, decisis):
    team.land({"billing/old.py": module(NAIVE), "notes.txt": "x\n" * 700})
    model.script("learner", with_rule())

    team.learn(team.corrected())

    [bot] = team.bot_pulls
    for row in ("fires at billing/invoice.py:5, and not on the fix | pass", "1 hit; all 1 checked are true | pass"):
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
        ({f"billing/m{n}.py": module(NAIVE) for n in range(11)}, with_rule(message="Another matter"), "It is wrong at"),
        ({}, with_rule(valid=["datetime.now()"]), "fires on the valid example"),
        ({}, with_rule("utcnow()", invalid=["utcnow()"]), "does not fire in billing/invoice.py"),
    ],
)
def test_a_noisy_or_wrong_rule_is_left_as_prose(team, model, files, answer, why):
    team.land(files | {"notes.txt": "x\n" * 700, "billing/fine.py": module(AWARE)})
    model.script("learner", answer, answer)

    team.learn(team.corrected())

    [bot] = team.bot_pulls
    assert why in bot.body and "caught in 1 of 1 review" in bot.body
    assert [file["filename"] for file in bot.files()] == [SKILL, ".decisis/MEMORY.md"]


def test_any_number_of_true_hits_in_old_code_leaves_a_rule_in_place(team, model):
    team.land({f"billing/m{n}.py": module(NAIVE) for n in range(40)} | {"notes.txt": "x\n" * 700})
    model.script("learner", with_rule(severity="nit"))

    team.learn(team.corrected())

    [bot] = team.bot_pulls
    assert "40 hits" in bot.body and "severity: info" in team.show(bot.branch, SKILL.replace("SKILL.md", "check.yml"))


def test_an_exception_with_a_reason_stops_the_rule_in_its_paths(team, action, model):
    model.script("learner", with_rule())
    team.learn(team.corrected(), learn="commit")
    pull = team.open({"billing/clock.py": module(NAIVE)})
    action(pull, model="none")
    pull.reply("maria", pull.review_comments[0], "The wall clock is local on purpose.")
    exception = lesson(action="exception", text="The wall clock is local.", paths=["billing/clock*.py"])
    model.script("learner", teaches(exception))
    model.default = lambda request: raises() if request.role in LENSES else pupil(request)

    team.learn(pull, learn="commit")

    files = {"billing/clock2.py": module(NAIVE), "billing/due.py": module(NAIVE)}
    assert [c["path"] for c in action(team.open(files), model="none").json["concerns"]] == ["billing/due.py"]
