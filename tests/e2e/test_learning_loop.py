"""The whole story, through the Action's entry point: review, miss, merge, lesson, merge, catch."""

import itertools
from functools import partial

import pytest
import skills_ref

from decisis.git.remote import Remote
from decisis.github.api import GitHub
from decisis.models import LENSES
from tests.shop import raises
from tests.team import AWARE, NAIVE, RULE, SKILL, lesson, module, naive_lines, pupil, teaches


def statuses(result):
    return [proposal["status"] for proposal in result.json["proposals"]]


def test_what_a_maintainer_caught_once_is_caught_by_decisis_the_next_time(team, action, model, decisis):
    lookalike = team.land({"billing/old.py": module(NAIVE)})
    team.land({"billing/rates.py": "RATE = 2\n"})
    first = team.open({"billing/invoice.py": module(NAIVE)})
    assert action(first).titles == []
    thread = team.comment(first, "maria", "billing/invoice.py", "THREAD-TEXT: this needs a timezone.")
    team.push(first, {"billing/invoice.py": module(AWARE)})

    result = team.learn(first)

    [bot] = team.bot_pulls
    assert (result.code, statuses(result), result.json["pull_requests"]) == (0, ["passed"], [bot.html_url])
    assert [file["filename"] for file in bot.files()] == [SKILL, ".decisis/MEMORY.md"]
    for text in (
        "Billing needs aware timestamps.",
        thread["html_url"],
        f"> {RULE}",
        "Applies to `billing/` · severity: important",
        "`maria` said**\n\n> THREAD-TEXT: this needs a timezone.",
        "caught in 1 of 1 review | pass",
        "Stays quiet on the fixed code | raised in 0 of 1 review | pass",
        f"no false concern on {lookalike[:7]}",
        "a true breach at billing/old.py:5",
        "Cost of learning and proof: $0.",
        "approve their runs",
    ):
        assert text in bot.body
    reviewing = [request.text for request in model.requests if request.role in (*LENSES, "verifier")]
    assert not any("THREAD-TEXT" in text for text in reviewing)
    assert not any("FUTURE-COMMIT" in text and f"+5\t{NAIVE}\n" in text for text in reviewing)

    calls = len(model.requests)
    assert action(bot).outputs["outcome"] == "skipped"
    assert team.learn(bot).json["signals"] == [] and len(model.requests) == calls
    assert team.ledger["pr-1"]["delivery"] == "merged" and list(team.ledger) == ["pr-1"]
    assert skills_ref.validate((team.repo.path / SKILL).parent) == []
    assert "[`aware-timestamps`](../.claude/skills/" in team.show("main", ".decisis/MEMORY.md")

    second = team.open({"billing/refund.py": module(NAIVE)})
    action(second)
    assert "skill `aware-timestamps`" in second.review_comments[0]["body"]

    team.push(second, {"billing/refund.py": module(AWARE)})
    assert [signal["kind"] for signal in team.learn(second).json["signals"]] == ["fixed"]
    shown = decisis("skills", "show", "aware-timestamps", "-C", team.repo.path).out
    assert "1 use; 1 accepted, 0 rejected" in shown and thread["html_url"] in shown
    assert "Comments fixed: 1 of 1" in decisis("skills", "list", "-C", team.repo.path).out


def never_catches(request):
    return raises()


def knew_it_already(request):
    return raises(*naive_lines(request))


def flags_the_fix_too(request):
    flagged = {"path": "billing/invoice.py", "quote": "return datetime.now(", "line": 5, "severity": "important"}
    return raises(flagged | {"title": "Naive timestamp", "body": "x"}) if RULE in request.text else raises()


def flags_something_else(request):
    return raises(*(found | {"title": "Another fault on that line"} for found in naive_lines(request)))


def test_a_lesson_for_tests_alone_is_tried_on_other_changes_to_tests(team, model):
    other = team.land({"tests/test_rates.py": "RATE = 2\n"})
    model.script("learner", teaches(lesson(paths=["tests/"])))

    team.learn(team.corrected("tests/test_invoice.py"))

    assert f"no false concern on {other[:7]}" in team.bot_pulls[0].body


def is_noisy(request, skills=()):
    noise = {
        "skills": list(skills),
        "path": "billing/rates.py",
        "quote": "RATE =",
        "line": 1,
        "severity": "important",
        "title": "x",
        "body": "x",
    }
    return raises(noise) if RULE in request.text and "=== billing/rates.py" in request.text else pupil(request)


@pytest.mark.parametrize(
    ("reviewer", "failed_row"),
    [
        (never_catches, "caught in 0 of 2"),
        pytest.param(flags_something_else, "caught in 0 of 2", marks=pytest.mark.thorough),
        pytest.param(flags_the_fix_too, "fixed code: raised in 2 of 2", marks=pytest.mark.thorough),
        pytest.param(is_noisy, "2 more concerns", marks=pytest.mark.thorough),
        pytest.param(partial(is_noisy, skills=["aware-timestamps"]), "2 false concerns", marks=pytest.mark.thorough),
    ],
)
def test_a_proposal_that_fails_its_proof_is_recorded_and_not_opened(team, model, reviewer, failed_row):
    team.land({"billing/rates.py": "RATE = 2\n"})
    team.land({"billing/rates.py": "RATE = 3\n"})
    model.default = lambda request: (reviewer if request.role == "correctness" else pupil)(request)

    result = team.learn(team.corrected())

    [proposal] = team.ledger["pr-1"]["proposals"]
    last = proposal["proof"][-1]
    assert (result.code, proposal["status"], last["passed"]) == (0, "failed", False)
    assert failed_row in f"{last['question']}: {last['result']}"
    assert (team.bot_pulls, team.branches) == ([], ["decisis/ledger"])


@pytest.mark.thorough
def test_one_unlucky_run_does_not_decide(team, model):
    model.script("correctness", raises())

    team.learn(team.corrected())

    assert "caught in 2 of 3 reviews | pass" in team.bot_pulls[0].body


@pytest.mark.thorough
def test_true_breaches_and_an_unaided_catch_do_not_count_against_a_lesson_and_it_takes_few_requests(team, model):
    for name in "abcde":
        team.land({f"billing/{name}.py": module(NAIVE)})
    model.default = lambda request: (knew_it_already if request.role == "correctness" else pupil)(request)

    assert statuses(team.learn(team.corrected(), "rebase")) == ["passed"]
    assert len(model.requests) <= 12


@pytest.mark.thorough
def test_a_comment_that_repeats_a_skill_can_widen_it_without_new_text(team, model):
    team.learn(team.corrected(), learn="commit")
    model.script(
        "learner", teaches(lesson(action="amend", text="", description="", paths=["jobs/"], severity="blocker"))
    )

    assert statuses(team.learn(team.corrected("jobs/nightly.py"))) == ["passed"]

    skill = team.show(team.bot_pulls[0].branch, SKILL)
    assert "billing/ jobs/" in skill and "decisis-severity: blocker" in skill and skill.count(RULE) == 1


@pytest.mark.thorough
def test_a_lesson_on_offer_or_declined_is_not_proposed_again(team, model):
    team.learn(team.corrected())
    assert statuses(team.learn(team.corrected("billing/b.py"))) == ["duplicate"]
    team.bot_pulls[0].state = "closed"
    model.script("learner", teaches(lesson(name="zoned-dates", text=f"In short: {RULE}")))

    assert statuses(team.learn(team.corrected("billing/c.py"))) == ["duplicate"]

    assert (team.ledger["pr-1"]["delivery"], len(team.bot_pulls)) == ("declined", 1)
    assert "add aware-timestamps: Billing needs" in model.of("learner")[-1].text
    team.bot_pulls[0].state = "open"
    team.sweep()
    assert team.ledger["pr-1"]["delivery"] == "open"


@pytest.mark.thorough
def test_a_skill_that_keeps_being_rejected_is_put_up_for_retirement_once(team, action, model):
    team.learn(team.corrected(), learn="commit")
    model.script("learner", *[teaches()] * 3)
    for name in "abc":
        pull = team.open({f"billing/{name}.py": module(NAIVE)})
        action(pull)
        pull.reply("maria", pull.review_comments[0], "Local time is intended.")
        assert team.bot_pulls == []
        team.learn(pull, learn="commit")

    [bot] = team.bot_pulls
    assert "not replayed" in bot.body.split("\n")[0] and "3 of its comments were rejected" in bot.body
    assert {file["filename"]: file["status"] for file in bot.files()}[SKILL] == "removed"
    bot.state = "closed"
    team.sweep()
    assert len(team.bot_pulls) == 1


@pytest.mark.thorough
def test_a_skill_whose_paths_are_gone_is_put_up_for_retirement(team):
    team.learn(team.corrected(), learn="commit")
    team.land({"billing/invoice.py": None, "billing/rates.py": None})

    team.sweep()

    assert "no file matches its paths" in team.bot_pulls[0].body


@pytest.mark.thorough
def test_two_merges_that_race_both_reach_the_ledger_and_open_one_pull_request(team, action, monkeypatch):
    slow, fast = team.merge(team.corrected()), team.merge(team.corrected("billing/b.py"))
    push, rivals = Remote.push, [action.prepare("push", fast)]

    def overtaken(self, *args):
        if rivals:
            assert action.apart(rivals.pop()).returncode == 0
        return push(self, *args)

    monkeypatch.setattr(Remote, "push", overtaken)

    assert action.on("push", slow).code == 0

    assert sorted(team.ledger) == ["pr-1", "pr-2"]
    assert [pull.branch for pull in team.bot_pulls] == ["decisis/learn-pr-2"]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("took_effect", [False, True])
@pytest.mark.parametrize("write", range(8))
@pytest.mark.thorough
def test_a_run_killed_at_any_write_and_run_again_leaves_one_of_everything(
    team, action, monkeypatch, write, took_effect
):
    event, count = team.merge(team.corrected()), itertools.count()

    def deadly(method):
        def wrapper(*args):
            dies = next(count) == write
            result = None if dies and not took_effect else method(*args)
            if dies:
                raise Killed
            return result

        return wrapper

    monkeypatch.setattr(Remote, "push", deadly(Remote.push))
    monkeypatch.setattr(GitHub, "open_pull", deadly(GitHub.open_pull))
    with pytest.raises(Killed):
        action.on("push", event)

    assert action.on("push", event).code == 0

    # There are eight writes, so each was tried here. The first checks access, and is repeated while a model is needed.
    checks_again = 1 <= write + took_effect <= 3
    assert next(count) == 9 - took_effect + checks_again
    assert (team.branches, len(team.bot_pulls)) == (["decisis/learn-pr-1", "decisis/ledger"], 1)
    assert len(team.hub.pulls[1].comments) == 1
    assert [(key, len(entry["proposals"]), entry["delivery"]) for key, entry in team.ledger.items()] == [
        ("pr-1", 1, "open")
    ]
