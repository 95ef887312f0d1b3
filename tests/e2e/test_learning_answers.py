"""What the team says to lessons and concerns: declining, forgetting and dismissing, and what it is told."""

import pytest

from tests.fakes.anthropic import call
from tests.shop import raises
from tests.team import AWARE, NAIVE, RULE, SKILL, lesson, module, naive_lines, pupil, teaches

pytestmark = pytest.mark.thorough

OTHER = ".claude/skills/clocks/SKILL.md"
OTHER_TEXT = "Inject the clock, since tests freeze it."
EXCUSE = "Reports show the reader's wall clock on purpose."


def command(team, pull, words):
    team.action.on(*pull.comment_event(pull.comment("maria", f"/decisis {words}")))
    return pull.comments[-1]["body"]


def told(pull):
    [comment] = (comment["body"] for comment in pull.comments if comment["body"].startswith("<!-- decisis:learned"))
    return comment


def paths(team, ref):
    return team.repo.git("ls-tree", "-r", "--name-only", ref).split()


def learned_again(team):
    return [proposal["status"] for proposal in team.learn(team.corrected("billing/again.py")).json["proposals"]]


@pytest.fixture
def two_lessons(team, model):
    model.script("learner", teaches(lesson(), lesson(name="clocks", description="Clocks", text=OTHER_TEXT)))
    team.learn(team.corrected())
    [bot] = team.bot_pulls
    assert "`/decisis forget aware-timestamps`" in bot.body and bot.title == "Learn 2 lessons"
    return bot


def test_one_lesson_is_declined_alone_and_not_proposed_again(team, two_lessons):
    bot = two_lessons
    assert "2: `clocks`" in command(team, bot, "forget nonsense")

    assert "The others stay" in command(team, bot, "forget `aware-timestamps`")

    assert (bot.title, RULE in bot.body, OTHER_TEXT in bot.body) == ("Add the skill clocks", False, True)
    assert team.repo.git("rev-parse", f"{bot.branch}^") == team.main and SKILL not in paths(team, bot.branch)
    team.learn(bot)
    assert OTHER in paths(team, "main") and learned_again(team) == ["duplicate"]


def test_declining_keeps_a_persons_commits_and_the_last_one_closes(team, two_lessons):
    bot = two_lessons
    mine = team.land({OTHER: team.show(bot.branch, OTHER) + "\nMine.\n"}, branch=bot.branch)

    command(team, bot, "forget 1")

    assert team.repo.git("rev-parse", f"{bot.branch}^") == mine and SKILL not in paths(team, bot.branch)
    assert "aware" not in team.show(bot.branch, ".decisis/MEMORY.md") and "Mine." in team.show(bot.branch, OTHER)
    assert "is closed" in command(team, bot, "forget clocks")
    assert (bot.state, team.ledger["pr-1"]["delivery"]) == ("closed", "declined")


def test_a_lesson_that_a_person_edited_is_left_for_them_to_remove(team, two_lessons):
    mine = team.land({OTHER: team.show(two_lessons.branch, OTHER) + "\nMine.\n"}, branch=two_lessons.branch)

    assert "still on the branch" in command(team, two_lessons, "forget clocks")
    assert team.repo.git("rev-parse", two_lessons.branch) == mine


def test_a_lesson_deleted_before_the_merge_is_declined_and_a_reworded_one_is_not(team, two_lessons):
    bot = two_lessons
    team.land({SKILL: None, OTHER: team.show(bot.branch, OTHER).replace(OTHER_TEXT, "Mine.")}, branch=bot.branch)

    team.learn(bot)

    assert [proposal["status"] for proposal in team.ledger["pr-1"]["proposals"]] == ["declined", "passed"]
    assert learned_again(team) == ["duplicate"]


def test_forget_retires_a_skill_for_good(team):
    team.learn(team.corrected(), learn="commit")
    pull = team.open({"a.txt": "x"})
    for name, answer in (("", "Say which skill"), ("aware-timestamp", "Did you mean"), ("stale-state", "built in")):
        assert answer in command(team, pull, f"forget {name}")

    answer = command(team, pull, "forget aware-timestamps, we moved to UTC servers")

    [bot] = team.bot_pulls
    assert bot.html_url in answer and "we moved to UTC servers" in bot.body
    assert "proposed already" in command(team, pull, "forget aware-timestamps")
    team.learn(bot)
    assert SKILL not in paths(team, "main") and learned_again(team) == ["duplicate"]


def test_the_merged_pull_request_has_one_comment_that_follows_its_lesson(team):
    quiet, pull = team.open({"a.txt": "x"}), team.corrected()
    team.learn(quiet)
    team.learn(pull)
    assert team.bot_pulls[0].html_url in told(pull) and "Billing needs aware timestamps." in told(pull)

    team.learn(team.bot_pulls[0])

    assert "It is in force" in told(pull) and quiet.comments == []
    writes = len(team.hub.writes)
    assert (team.sweep().code, len(team.hub.writes)) == (0, writes)


@pytest.mark.parametrize(
    ("lessons", "why"), [([], "no new rule"), ([lesson(text="Dates matter.")], "caught in 0 of 2 reviews")]
)
def test_the_merged_pull_request_is_told_why_it_taught_nothing(team, model, lessons, why):
    model.script("learner", teaches(*lessons))
    pull = team.corrected()

    team.learn(pull)

    assert why in told(pull)


def test_history_comments_on_no_old_pull_request(team, action):
    team.hub.actions_may_open_pulls = False
    pull = team.corrected()
    team.merge(pull)

    action.on("workflow_dispatch", {"inputs": {"task": "history"}})

    assert "decisis/starter-1" in team.branches and pull.comments == []
    assert (team.sweep().code, pull.comments) == (0, [])


def test_the_learners_code_words_are_made_inert(team, model):
    model.script("learner", teaches(lesson(text=f"{RULE} Say so in the `//!` docs of Stamp<Utc>.")))

    team.learn(team.corrected())

    assert team.show(team.bot_pulls[0].branch, SKILL).endswith('the "//!" docs of `Stamp<Utc>`.')


@pytest.fixture
def flagged(team, action, model):
    """Opens a pull request with a false alarm, which the reviewer raises until an exception tells it not to."""

    def stubborn(request):
        if request.role != "correctness":
            return pupil(request)
        return (
            raises()
            if 'Do not raise "Naive' in request.text or EXCUSE in request.text
            else raises(*naive_lines(request))
        )

    def flagged(name, **inputs):
        pull = team.open({f"{name}.py": module(NAIVE)})
        [flagged.concern] = action(pull, **inputs).json["concerns"]
        return pull, pull.review_comments[0]

    model.default = stubborn
    return flagged


def test_a_reason_is_asked_for_once_and_three_dismissals_propose_an_exception(team, flagged):
    first, comment = flagged("reports/a")
    first.react("maria", comment, "-1")
    team.learn(first)
    second, comment = flagged("reports/b")
    second.resolved[comment["id"]] = "maria"
    team.learn(second)
    assert "Why was this dismissed?" in told(first) and "Why" not in told(second) and team.bot_pulls == []

    third, _ = flagged("reports/c")
    command(team, third, f"dismiss {flagged.concern['id']}")
    team.learn(third, learn="commit")

    [bot] = team.bot_pulls
    assert "gave no reason" in bot.body.split("\n")[0] and bot.html_url in told(third)
    assert '- In `/reports/`: Do not raise "Naive timestamp".' in team.show(
        bot.branch, ".claude/skills/accepted-naive-timestamp/SKILL.md"
    )
    bot.state = "closed"
    for name in "def":
        pull, comment = flagged(f"reports/{name}")
        pull.react("maria", comment, "-1")
        team.merge(pull)
    assert (team.sweep().code, team.bot_pulls) == (0, [bot])


def test_an_exception_to_a_rule_silences_the_rule_there_and_spares_its_skill(team, action, model, flagged):
    model.default = lambda request: raises() if request.role == "correctness" else pupil(request)
    front = "---\nname: aware-timestamps\ndescription: Zones\nmetadata:\n  decisis-lens: correctness\n---\nZones.\n"
    rule = "id: naive\nlanguage: python\nmessage: Naive timestamp\nrule:\n  pattern: datetime.now()\n"
    team.land({SKILL: front, SKILL.replace("SKILL.md", "check.yml"): rule})
    for name in "abc":
        pull, comment = flagged(f"reports/{name}", model="none")
        pull.react("maria", comment, "-1")
        team.learn(pull)

    [bot] = team.bot_pulls
    team.merge(bot)

    found = action(team.open({"reports/d.py": module(NAIVE), "billing/d.py": module(NAIVE)}), model="none")
    assert [concern["path"] for concern in found.json["concerns"]] == ["billing/d.py"]


@pytest.mark.parametrize("how", ["in the thread", "by command", "found by the daily run"])
def test_a_reason_that_comes_after_the_merge_is_learned_from(team, action, model, flagged, how):
    pull, comment = flagged("reports/a")
    pull.react("maria", comment, "-1")
    team.learn(pull)
    model.script("learner", teaches(lesson(action="exception", text=EXCUSE, paths=["reports/"])))

    if how == "by command":
        assert "Thank you" in command(team, pull, f"dismiss {flagged.concern['id']} Local time is meant.")
    else:
        reply = pull.reply("maria", comment, "Local time is meant.")
        action.on(*pull.comment_event(reply)) if how == "in the thread" else team.sweep()

    [bot] = team.bot_pulls
    assert "> Local time is meant." in bot.body and bot.html_url in told(pull) and "Why" not in told(pull)
    requests = len(model.requests)
    assert (team.sweep().code, len(model.requests)) == (0, requests)


@pytest.mark.parametrize(
    ("by", "then", "kind"), [("stranger", "", "ignored"), ("maria", "fix", "fixed"), ("maria", "agree", "ignored")]
)
def test_not_every_resolved_thread_is_a_dismissal(team, model, flagged, by, then, kind):
    pull, comment = flagged("reports/a")
    pull.resolved[comment["id"]] = by
    if then == "fix":
        team.push(pull, {"reports/a.py": module(AWARE)})
    elif then == "agree":
        pull.reply("maria", comment, "True. In a follow-up.")
        model.script("judge", call("submit_findings", findings=[{"id": "t1", "result": "ignored"}]))

    assert [signal["kind"] for signal in team.learn(pull).json["signals"]] == [kind]
    assert not any("decisis:learned" in comment["body"] for comment in pull.comments)
