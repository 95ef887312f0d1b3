"""How lessons reach the team: pull requests, commits, and the starter from history."""

import os
import re
import signal

import pytest

from tests.fakes.anthropic import slow
from tests.shop import raises
from tests.team import AWARE, NAIVE, RULE, SKILL, data, lesson, module, naive_lines, pupil, teaches

pytestmark = pytest.mark.thorough

TOPICS = {
    "ledgers": "Postings must balance; debits equal credits.",
    "taxes": "Rounding happens per invoice line, half up.",
    "refunds": "Gateway captures need idempotency keys.",
    "coupons": "Discounts never stack across campaigns.",
}
EXCUSE = "Reports show the reader's wall clock on purpose."


@pytest.fixture
def topical(team, model):
    """Each folder has its own lesson, and a reviewer with any of them finds the naive timestamp."""

    def answer(request):
        if request.role == "learner":
            topic = re.search(r'"path": "(\w+)/', request.text)[1]
            return teaches(lesson(name=topic, text=TOPICS[topic], description=topic, paths=[f"{topic}/"]))
        if request.role == "correctness" and any(text in request.text for text in TOPICS.values()):
            return raises(*naive_lines(request))
        return pupil(request)

    model.default = answer


def open_branches(team):
    return [pull.branch for pull in team.bot_pulls if pull.state == "open"]


@pytest.mark.usefixtures("topical")
def test_three_are_open_at_most_and_a_persons_commit_is_never_overwritten(team):
    for topic in TOPICS:
        result = team.learn(team.corrected(f"{topic}/a.py"))
    assert open_branches(team) == [f"decisis/learn-pr-{n}" for n in (1, 2, 3)] and "1 more wait" in result.summary
    edited = team.land({".claude/skills/taxes/SKILL.md": "mine"}, branch="decisis/learn-pr-2")

    team.learn(team.bot_pulls[0])

    assert open_branches(team) == [f"decisis/learn-pr-{n}" for n in (2, 3, 4)]
    assert team.repo.git("rev-parse", "decisis/learn-pr-2") == edited
    team.merge(team.bot_pulls[2], "merge")  # It was rebuilt, or the index would conflict.
    assert re.findall(r"\[`(\w+)`\]", team.show("main", ".decisis/MEMORY.md")) == ["ledgers", "refunds"]


def test_when_actions_may_not_open_pull_requests_the_branch_is_kept(team, hub):
    hub.actions_may_open_pulls = False

    result = team.learn(team.corrected())

    assert (result.code, result.outputs["outcome"]) == (0, "complete")
    assert "Allow GitHub Actions to create" in result.summary and "/compare/main...decisis/learn-pr-1" in result.summary
    pushed = team.repo.git("rev-parse", "decisis/learn-pr-1")
    hub.actions_may_open_pulls = True
    hub.fail("POST", "/pulls$", 502, applied=True)
    assert team.sweep().code == 0
    assert [pull.head_sha for pull in team.bot_pulls] == [pushed]


def test_deleting_a_branch_that_has_no_pull_request_declines_it(team, hub):
    hub.actions_may_open_pulls = False
    team.learn(team.corrected())
    team.repo.git("branch", "-D", "decisis/learn-pr-1")

    assert (team.sweep().code, team.branches, team.ledger["pr-1"]["delivery"]) == (0, ["decisis/ledger"], "declined")


@pytest.mark.usefixtures("topical")
def test_another_lesson_under_the_same_name_waits_and_then_amends(team, model):
    team.land({".claude/skills/old/SKILL.md": b"---\ndescription: Caf\xe9\nmetadata: {decisis-lens: contract}\n---\nx"})
    team.learn(team.corrected("taxes/a.py"))
    model.script("learner", teaches(lesson(name="taxes", text=TOPICS["coupons"], paths=["taxes/"])))
    team.learn(team.corrected("taxes/b.py"))
    assert open_branches(team) == ["decisis/learn-pr-1"]

    team.learn(team.bot_pulls[0])

    text = team.show("decisis/learn-pr-2", ".claude/skills/taxes/SKILL.md")
    assert TOPICS["taxes"] in text and TOPICS["coupons"] in text


def refuse_pushes(team, pattern):
    hook = team.repo.path / ".git/hooks/pre-receive"
    team.repo.write({hook: f"#!/bin/sh\n! grep -q '{pattern}'\n"})
    hook.chmod(0o755)


def test_learn_commit_writes_to_the_default_branch(team):
    team.learn(team.corrected(), learn="commit")

    assert RULE in team.show("main", SKILL)
    assert (team.bot_pulls, team.ledger["pr-1"]["delivery"]) == ([], "merged")


def test_learn_commit_falls_back_to_a_pull_request_on_a_protected_branch(team):
    refuse_pushes(team, "refs/heads/main")

    result = team.learn(team.corrected(), learn="commit")

    assert (result.code, len(team.bot_pulls)) == (0, 1) and "protected" in result.summary


def test_a_token_that_cannot_push_is_named(team):
    refuse_pushes(team, "refs")

    result = team.learn(team.corrected())

    assert result.code == 3 and "contents: write" in result.summary


def test_an_invalid_lesson_gets_one_repair_and_writes_nothing(team, model):
    model.script("learner", teaches(lesson(name="../note")), teaches(lesson(text="Run !`MARKER` first.")))

    result = team.learn(team.corrected())

    assert "lower-case" in model.of("learner")[1].results[0]["content"]
    assert [proposal["status"] for proposal in result.json["proposals"]] == ["failed"]
    assert team.branches == ["decisis/ledger"] and "MARKER" not in str(team.ledger)


def reject_after_accepting(team, action, model, reviewer, edit):
    """One naive timestamp in reports/ is fixed on the bot's advice, and another is defended."""
    model.default = lambda request: (reviewer if request.role == "correctness" else pupil)(request)
    accepted = team.open({"reports/due.py": module(NAIVE)})
    action(accepted)
    team.push(accepted, {"reports/due.py": module(AWARE)})
    team.learn(accepted)
    rejected = team.open({"reports/clock.py": module(NAIVE)})
    action(rejected)
    rejected.reply("maria", rejected.review_comments[0], "Local time is intended here.")
    model.script("learner", teaches(lesson(text=EXCUSE, paths=["reports/"], **edit)))
    return team.learn(rejected).json["proposals"][0]


@pytest.mark.parametrize(
    ("edit", "file"),
    [({"action": "exception"}, SKILL), ({"action": "decision", "name": "Wall clocks"}, ".decisis/DECISIONS.md")],
)
def test_a_rejection_with_a_reason_becomes_an_exception_or_a_decision(team, action, model, edit, file):
    def discerning(request):
        excused = EXCUSE in request.text and "clock.py" in data(request, "diff")
        return raises() if excused else raises(*naive_lines(request))

    reject_after_accepting(team, action, model, discerning, edit)

    [bot] = team.bot_pulls
    assert "raised in 0 of 1 review | pass" in bot.body and "lost none of 1 | pass" in bot.body
    assert EXCUSE in team.show(bot.branch, file)


def test_an_exception_that_silences_an_accepted_concern_fails(team, action, model):
    def lulled(request):
        return raises() if EXCUSE in request.text else raises(*naive_lines(request))

    proposal = reject_after_accepting(team, action, model, lulled, {"action": "exception"})

    assert (proposal["status"], proposal["proof"][-1]["result"]) == ("failed", "lost the one at reports/due.py:5")
    assert team.bot_pulls == []


def test_an_exception_is_tried_wherever_its_skill_is_loaded(team, action, model):
    model.script("learner", teaches(lesson(paths=[])))
    team.learn(team.corrected(), learn="commit")
    accepted = team.open({"billing/due.py": module(NAIVE)})
    action(accepted)
    team.push(accepted, {"billing/due.py": module(AWARE)})
    team.learn(accepted)
    rejected = team.open({"reports/clock.py": module(NAIVE)})
    action(rejected)
    rejected.reply("maria", rejected.review_comments[0], "Local time is intended here.")
    model.script("learner", teaches(lesson(action="exception", text=EXCUSE, paths=["reports/"])))
    model.default = lambda r: raises() if r.role == "correctness" and EXCUSE in r.text else pupil(r)

    [proposal] = team.learn(rejected).json["proposals"]

    assert proposal["proof"][-1]["result"] == "lost the one at billing/due.py:5"


def test_a_dry_run_proves_and_writes_nothing(team, decisis, hub):
    pull = team.corrected()
    team.merge(pull)

    result = decisis("learn", "--pr", pull.html_url, "--dry-run")

    assert "Add the skill aware-timestamps: passed" in result.out and RULE in result.out
    assert (result.code, team.branches, hub.writes) == (0, [], [])


def test_without_a_model_learning_stops_after_the_signals(team, decisis, model):
    pull = team.corrected()
    team.comment(pull, "maria", "billing/invoice.py", "Nothing came of this.")
    team.merge(pull)

    found = decisis("learn", "--pr", pull.html_url, "--no-model", "--format", "json").json

    assert ([signal["kind"] for signal in found["signals"]], found["proposals"]) == (["miss"], [])
    assert (team.branches, model.requests) == ([], [])


@pytest.mark.usefixtures("topical")
def test_history_gives_one_starter_pull_request_and_resumes_after_an_interruption(team, decisis, model, tmp_path):
    team.land({"taxes/a.py": module(NAIVE)}, "Add stamps")
    team.land({"taxes/a.py": module(AWARE)}, "Fix wrong due dates")
    team.merge(team.corrected("ledgers/a.py"))
    team.repo.git("clone", "-q", "--branch=main", team.repo.path.as_uri(), str(tmp_path / "clone"))

    def mine():
        return decisis("learn", "-C", tmp_path / "clone", "--history", "9", GITHUB_REPOSITORY=team.hub.slug)

    model.script(
        "learner", model.default, lambda request: (os.kill(os.getpid(), signal.SIGINT), slow(60, teaches()))[1]
    )
    first = mine()
    assert (first.code, team.bot_pulls) == (3, [])
    assert first.err.index("Estimated cost: $") < first.err.index("studying topic-")

    assert mine().code == 0

    [bot] = team.bot_pulls
    assert (bot.title, len(bot.files()), len(model.of("judge"))) == ("Learn 2 lessons", 3, 1)
    assert mine().code == 0 and len(team.bot_pulls) == 1


def test_history_works_with_git_alone(team, decisis, hub):
    bug = team.land({"billing/a.py": module(NAIVE)}, "Add stamps")
    fix = team.land({"billing/a.py": module(AWARE)}, "Fix wrong due dates")
    command = ("learn", "-C", team.repo.path, "--history", "5", "--format", "json")

    assert decisis(*command, "--no-model").json["signals"] == [{"kind": "escaped", "fix": fix, "introduced_by": bug}]
    result = decisis(*command)

    assert "local branch decisis/starter-1" in result.err and RULE in team.show("decisis/starter-1", SKILL)
    assert (hub.requests, team.main, team.repo.git("status", "--porcelain")) == ([], fix, "")
