"""`learn --history`: all past review comments in one run, and `eval repeats`, which measures it."""

import json

import pytest

from tests.fakes.anthropic import call, error
from tests.team import NAIVE, SKILL, data, module, pupil, teaches


@pytest.fixture
def run(team, decisis, tmp_path):
    def run(*args, **env):
        clone = tmp_path / "clone"
        if not clone.exists():
            team.repo.git("clone", "-q", team.repo.path.as_uri(), str(clone))
        return decisis(*args, "-C", clone, "--format", "json", GITHUB_REPOSITORY=team.hub.slug, **env)

    return run


def merged(team, name, by="maria"):
    pull = team.corrected(f"billing/{name}.py", by=by)
    team.merge(pull)
    return pull


def test_one_lesson_cites_every_occurrence_and_is_tested_on_those_that_the_learner_did_not_see(team, model, run):
    pulls = [merged(team, f"m{n}", by) for n, by in enumerate(("maria", "former", "maria", "mallory", "maria"))]
    pulls[0].merged_by = "former"

    result = run("learn", "--history", "50")

    [bot], [learner] = team.bot_pulls, model.of("learner")
    assert result.code == 0 and "learned from 2, caught 2 of the other 2" in bot.body
    assert "asked for 4 times, by 2 maintainers" in learner.text
    assert [f"billing/m{n}.py" in learner.text for n in range(5)] == [True, True, False, False, False]
    skill = team.show(bot.branch, SKILL)
    assert [pull.review_comments[0]["html_url"] in skill for pull in pulls] == [True, True, True, False, True]
    assert "mallory (1)" in result.err and result.err.index("Estimated cost") < result.err.index("sorter")

    paid = len(model.requests)
    assert (run("learn", "--history", "50").code, len(model.requests), len(team.bot_pulls)) == (0, paid, 1)


def test_a_reply_is_not_quoted_as_the_words_of_whoever_opened_the_thread(team, run):
    pull = merged(team, "a")
    pull.merged_by = "former"
    pull.reply("former", pull.review_comments[0], "Why do we need that?")

    run("learn", "--history", "50")

    assert "needs a timezone.\n>\n> former replied: Why do we need that?" in team.bot_pulls[0].body


def test_without_a_model_it_gives_the_estimate_and_the_comments(team, model, run):
    merged(team, "a")

    result = run("learn", "--history", "50", "--no-model")

    assert "1 review comment and" in result.err and "Estimated cost: $0." in result.err
    assert ([signal["kind"] for signal in result.json["signals"]], model.requests) == (["miss"], [])


def test_on_a_terminal_nothing_is_spent_unless_the_estimate_is_accepted(team, model, run, monkeypatch):
    merged(team, "a")
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda: "n")

    assert run("learn", "--history", "50", FORCE_COLOR="1").json["outcome"] == "skipped" and model.requests == []


@pytest.mark.thorough
def test_a_thousand_comments_take_under_sixty_requests(team, model, run):
    pull = merged(team, "a")
    first = pull.review_comments[0]
    for n in range(1000):
        del pull.reply(f"person{n % 200}" if n % 2 else "maria", first, f"Remark {n}")["in_reply_to_id"]

    result = run("learn", "--history", "500")

    assert (result.code, len(team.bot_pulls), len(model.of("sorter"))) == (0, 1, 5)
    assert len(team.hub.requests) < 60 and "whose access was not looked up" in result.err


@pytest.mark.thorough
def test_the_most_frequent_topic_comes_first_and_is_offered_when_the_budget_ends(team, action, model):
    merged(team, "a"), merged(team, "b")
    lonely = team.open({"jobs/x.py": module(NAIVE)})
    team.comment(lonely, "maria", "jobs/x.py", "Name it better.")
    team.merge(lonely)

    def sort(request):
        ids = [comment["id"] for comment in json.loads(data(request, "comments"))]
        return call("submit_topics", topics=[{"rule": "Names", "comments": ids[:1]}, {"rule": "UTC", "comments": ids}])

    model.script("sorter", sort)
    model.script("learner", pupil, *[call("load_skill", name="x " * 30_000)] * 20)

    result = action.on("workflow_dispatch", {"inputs": {"task": "history"}}, learn_budget_usd="2")

    assert (result.code, result.json["over_budget"]) == (0, True)
    assert [pull.branch for pull in team.bot_pulls] == ["decisis/starter-1"]


@pytest.mark.thorough
def test_the_repeats_after_a_date_are_counted_with_and_without_the_lessons(team, model, run, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2025-12-01T00:00:00Z")
    merged(team, "early")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-03-01T00:00:00Z")
    for name in ("late", "later"):
        merged(team, name).review_comments[0]["created_at"] = "2026-03-01T00:00:00Z"

    result = run("eval", "repeats", "--before", "2026-02-01")

    assert result.json["repeats"] == {"asked": 2, "with_lessons": 2, "by_rule": 0, "without_lessons": 0}
    assert "billing/late" not in model.of("learner")[0].text and (team.branches, team.hub.writes) == ([], [])
    assert run("eval", "repeats", "--before", "2027-01-01").code == 2


@pytest.mark.thorough
def test_a_topic_is_resumed_in_a_fresh_checkout_and_tried_again_when_it_comes_up_again(team, action, model):
    def history():
        return action.on("workflow_dispatch", {"inputs": {"task": "history"}})

    merged(team, "a")
    model.script("learner", error(401, "authentication_error", "no"), teaches())
    assert [history().code, history().code, team.bot_pulls] == [3, 0, []]

    merged(team, "b")

    assert history().code == 0 and "learned from 1, caught 1 of the other 1" in team.bot_pulls[0].body


@pytest.mark.thorough
def test_a_comment_that_was_learned_from_at_its_merge_is_not_learned_from_again(team, model, run):
    team.learn(team.corrected())

    assert (run("learn", "--history", "50").code, len(model.of("learner"))) == (0, 1)
