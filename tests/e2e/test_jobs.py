"""Several jobs, several runs at once, other workflows, and what the first release left on a pull request."""

import base64
import json
import zlib
from copy import deepcopy

import pytest

from tests.fakes.anthropic import call
from tests.fakes.github_reviews import create_review
from tests.shop import BUGGY_CART, concern, raises, rules, ruling

pytestmark = pytest.mark.thorough
TITLE = concern()["title"]
FLOAT = concern(title="A float reaches `range`", body="`range(average(items))` raises TypeError.")
MENDED = BUGGY_CART.replace("/ count", "/ (count or 1)")
PROOF = [{"path": "cart.py", "quote": "return total(items) / (count or 1)", "line": 7}]
BACKEND, FRONTEND = {"ignore": "web/"}, {"ignore": "*.py"}


@pytest.fixture
def run(action, pull):
    """Capitals are variables of the runner, and the rest are inputs."""

    def run(**given):
        inputs = {"fail_on": "blocker"} | {name: value for name, value in given.items() if name.islower()}
        variables = {name: value for name, value in given.items() if name.isupper()}
        return action.run(action.prepare("pull_request", pull.event(), **inputs) | variables)

    return run


def headlines(pull):
    return [comment["body"].split("\n")[1] for comment in pull.comments if "decisis:summary" in comment["body"]]


def open_threads(pull):
    return [thread for thread in pull.threads() if "**Closed.**" not in thread["body"]]


def at_once(pull, *runs):
    """No run sees what another posts."""
    posts, posted = (pull.comments, pull.reviews, pull.review_comments), []
    for each in runs:
        each()
        posted.append(deepcopy(posts))
        for listed in posts:
            listed.clear()
    for index, listed in enumerate(posts):
        listed += [post for one in posted for post in one[index]]


def version_1(kind, value):
    return f"<!-- decisis:{kind} v1 {base64.b64encode(zlib.compress(json.dumps(value).encode())).decode()} -->\nText"


def stored_concern(pull, **changes):
    place = {"path": "cart.py", "start_line": 7, "end_line": 7, "code": concern()["quote"], "commit": pull.head_sha}
    kind = {"id": "abc", "lenses": ["correctness"], "severity": "blocker", "source": "model", "verdict": "confirmed"}
    return kind | place | {"title": TITLE, "body": concern()["body"]} | changes


def stored_report(pull, settings, *concerns):
    ends = {"base": pull.base_sha, "head": pull.head_sha, "settings": settings}
    files = [{"path": "cart.py", "status": "reviewed"}]
    return {"outcome": "complete", "mode": "model", **ends, "reading": ends, "files": files, "concerns": concerns}


def post_thread(pull, stored, review="<!-- decisis:review v1 0 -->"):
    comment = {"path": "cart.py", "line": 7, "body": version_1("concern", stored)}
    create_review(pull, pull.hub.login, {"event": "COMMENT", "body": review, "comments": [comment]})


@pytest.mark.parametrize(
    ("one", "other"),
    [({}, {}), ({"GITHUB_JOB": "api"}, {"GITHUB_JOB": "web"}), ({"DECISIS_MATRIX": '{\n "part": "api"\n}'}, {})],
    ids=["steps", "jobs", "matrix"],
)
def test_jobs_that_split_a_repository_keep_their_own_state_and_result(run, model, hub, pull, shop, one, other):
    hub.permissions["checks"] = "write"
    pull.push(shop.commit({"web/page.txt": "x\n"}))
    model.script("correctness", raises(concern()))
    jobs = (BACKEND | one | {"check_run": "true"}, FRONTEND | other | {"check_run": "true"})

    assert [run(**job).code for job in jobs] == [1, 0]

    first, second = headlines(pull)
    assert "1 blocker" in first and "no concerns" in second and first.split(" · ")[0] != second.split(" · ")[0]
    model.requests.clear()
    assert [run(**job).code for job in jobs] == [1, 0] and (model.requests, len(pull.threads())) == ([], 1)
    assert {check["conclusion"] for check in hub.check_runs} == {"failure"}


def test_a_static_job_does_not_paint_over_a_partial_review(run, model, pull):
    model.script("contract", *[call("submit_concerns", concerns="none")] * 3)

    assert (run(GITHUB_JOB="full").code, run(GITHUB_JOB="quick", model="none").code) == (3, 0)
    assert "partial" in headlines(pull)[0] and "`quick`" in headlines(pull)[1]


def test_a_static_step_of_the_same_job_does_not_either(run, model, pull):
    model.script("contract", *[call("submit_concerns", concerns="none")] * 3)

    assert (run().code, run(model="none").code) == (3, 3) and "partial" in headlines(pull)[0]


def test_the_check_stays_red_while_a_job_that_has_yet_to_run_has_a_blocker(run, model, hub, pull, shop):
    hub.permissions["checks"] = "write"
    model.script("correctness", raises(concern()))
    run(**BACKEND)
    pull.push(shop.commit({"web/page.txt": "x\n"}))
    run(**FRONTEND, check_run="true")
    hub.people["bob"], pull.resolved[pull.threads()[0]["id"]] = "write", "bob"
    run(**FRONTEND, check_run="true")

    assert [check["conclusion"] for check in hub.check_runs] == ["failure", "success"]


def test_a_review_by_comment_in_another_job_goes_on_from_the_usual_one(run, action, model, hub, pull):
    run(GITHUB_JOB="push")
    hub.people["bob"] = "write"
    model.requests.clear()

    action.run(action.prepare(*pull.comment_event(pull.comment("bob", "/decisis review"))) | {"GITHUB_JOB": "comment"})

    assert (model.requests, len(headlines(pull))) == ([], 1)


def test_a_renamed_job_closes_a_checks_thread_when_it_is_fixed(run, pull, shop):
    pull.push(shop.commit({"jobs.py": "print(missing)\n"}))
    run(GITHUB_JOB="old", model="none")
    pull.push(shop.commit({"jobs.py": "print()\n"}))

    assert (run(GITHUB_JOB="new", model="none").code, len(pull.threads()), open_threads(pull)) == (0, 1, [])


@pytest.mark.parametrize("max_comments", ["10", "0"])
def test_a_renamed_job_takes_up_the_open_concerns_and_posts_none_again(run, model, pull, max_comments):
    model.script("correctness", raises(concern()))
    run(GITHUB_JOB="old", max_comments=max_comments)
    threads = len(pull.threads())

    result = run(GITHUB_JOB="new", max_comments=max_comments)

    assert (result.code, result.titles, len(pull.threads())) == (1, [TITLE], threads)


def test_a_withdrawal_reaches_the_summary_of_the_job_that_reviewed(run, action, model, hub, pull):
    model.script("correctness", raises(concern()))
    run(GITHUB_JOB="review", **BACKEND)
    hub.people["bob"] = "write"
    model.script("responder", call("submit_reply", text="You are right.", evidence=[], withdraw=True))
    reply = pull.reply("bob", pull.threads()[0], "Intended.")

    action.run(action.prepare(*pull.comment_event(reply)) | {"GITHUB_JOB": "talk"})

    [headline] = headlines(pull)
    model.requests.clear()
    assert "no concerns" in headline and run(GITHUB_JOB="review", **BACKEND).code == 0 and not model.requests


@pytest.mark.parametrize("second", [concern(), concern(title="Crash")], ids=["same words", "other words"])
def test_after_two_runs_at_once_a_fix_closes_both_threads_and_leaves_one_summary(run, model, pull, shop, second):
    model.script("correctness", raises(concern()), raises(second))
    at_once(pull, run, run)
    pull.push(shop.commit({"cart.py": MENDED}))
    model.script("verifier", rules(*(ruling(n, "refuted", evidence=PROOF) for n in (1, 2))))

    assert (run().code, len(pull.threads()), open_threads(pull)) == (0, 2, [])
    assert headlines(pull) == ["### decisis · Review complete: no concerns in 1 file"]


@pytest.mark.parametrize(("second", "defects"), [(concern(), 1), (FLOAT, 2)])
def test_after_two_runs_at_once_each_defect_has_one_thread(run, model, pull, second, defects):
    model.script("correctness", raises(concern()), raises(second))
    at_once(pull, run, run)

    assert len(run().titles) == len(run().titles) == len(open_threads(pull)) == defects
    assert len(pull.comments) == 1


def test_a_run_keeps_what_another_wrote_to_the_summary_meanwhile(run, model, hub, pull, shop):
    run()
    [summary], before = pull.comments, pull.comments[0]["body"]
    pull.push(shop.commit({"notes.txt": "x\n"}))
    model.script("correctness", raises(concern()))
    run(max_comments="0")
    meanwhile, summary["body"] = summary["body"], before
    hub.before(
        "POST", "/graphql$", lambda request: "Background" in str(request.body) and summary.update(body=meanwhile)
    )

    assert run().code == 1 and "1 blocker" in headlines(pull)[0]


@pytest.mark.parametrize("is_first", [True, False], ids=["before the review", "after it"])
def test_a_planted_summary_marks_nothing_as_reviewed_or_fixed(run, model, hub, pull, shop, is_first):
    settings = run().json["settings"]
    pull.comments.clear()
    model.script("correctness", raises(concern()))
    found = [] if is_first else run(max_comments="0").json["concerns"]
    pull.push(shop.commit({"notes.txt": "UNREAD\n"}))
    planted = stored_report(pull, settings) | {"dropped": [c | {"verdict": "fixed"} for c in found]}
    pull.comments.insert(
        0, pull.comment(hub.login, version_1("summary", planted)) | {"created_at": "2020-01-01T00:00Z"}
    )
    pull.comments.pop()

    assert run().code == 1 and "UNREAD" in model.of("correctness")[-1].text


def test_a_summary_from_another_pull_request_marks_nothing_as_reviewed(action, model, hub, pull, shop):
    action(pull)
    other = hub.open_pull(8, shop.head)
    other.comment(hub.login, pull.comments[0]["body"])
    model.script("correctness", raises(concern()))

    assert action(other).titles == [TITLE]


@pytest.mark.parametrize("where", ["comment", "thread", "resolved thread"])
def test_a_planted_dismissal_hides_nothing(run, model, hub, pull, where):
    if where == "comment":
        pull.comment(hub.login, version_1("concern", stored_concern(pull, verdict="dismissed")))
    else:
        post_thread(pull, stored_concern(pull, verdict="dismissed" if where == "thread" else "confirmed"), "Lint")
    if where == "resolved thread":
        hub.people["bob"], pull.resolved[pull.threads()[0]["id"]] = "write", "bob"
    model.script("correctness", raises(concern()))

    assert run().code == 1 and "raises ZeroDivisionError" in pull.threads()[-1]["body"]


def test_a_planted_answer_pauses_nothing(run, model, hub, pull):
    asked = pull.comment("mallory", "/decisis pause")
    pull.comment(hub.login, f"<!-- decisis:answer v1 {asked['id']} pause -->")

    assert run().outputs["outcome"] == "complete"


def test_a_new_api_key_means_one_full_review_unless_the_state_has_a_key_of_its_own(run, model):
    def calls(**variables):
        model.requests.clear()
        return run(ANTHROPIC_API_KEY=model.key, **variables).summary, len(model.requests)

    calls()
    model.key = "another-dummy-key-4444"
    assert "not signed with this run's key" in calls()[0] and calls()[1] == 0
    calls(DECISIS_STATE_KEY="a-lasting-secret")
    model.key = "a-third-dummy-key-5555"
    assert calls(DECISIS_STATE_KEY="a-lasting-secret")[1] == 0


def test_the_first_releases_state_is_taken_over(run, model, hub, pull):
    outside = stored_concern(pull, id="far", title="Outside", path="report.py", code="print(average([]))")
    post_thread(pull, stored_concern(pull))
    post_thread(pull, stored_concern(pull, id="gone", title="Withdrawn", verdict="dismissed"))
    post_thread(pull, stored_concern(pull, id="old", title="Mended", verdict="fixed"))
    summary = pull.comment(hub.login, version_1("summary", stored_report(pull, "", stored_concern(pull), outside)))
    model.script("correctness", raises(concern(), concern(title="Withdrawn")))

    found = run(GITHUB_JOB="review").json["concerns"]

    assert ([c["id"] for c in found], len(pull.threads()), pull.comments) == (["abc", "far"], 3, [summary])
    assert summary["body"].startswith("<!-- decisis:summary v2 ")


def test_a_concern_that_the_first_release_overwrote_comes_back(run, model, hub, pull):
    post_thread(pull, stored_concern(pull))
    pull.comment(hub.login, version_1("summary", stored_report(pull, "", stored_concern(pull, title="A float"))))

    assert sorted(run().titles) == ["A float", TITLE]


def test_the_first_releases_summary_goes_to_the_job_that_wrote_it(run, model, hub, pull, shop):
    pull.push(shop.commit({"web/page.txt": "x\n"}))
    summary = pull.comment(hub.login, version_1("summary", stored_report(pull, "", stored_concern(pull))))

    assert (run(**FRONTEND).code, run(**BACKEND).code) == (0, 1)
    assert len(pull.comments) == 2 and "1 blocker" in summary["body"]


def test_a_checks_concern_from_the_first_release_keeps_its_thread(action, hub, shop):
    pull = hub.open_pull(8, shop.commit({"cart.py": BUGGY_CART.replace("/ count", "/ size")}))
    post_thread(pull, stored_concern(pull, source="check", title="`size` is used but not defined"))

    assert [c["id"] for c in action(pull, model="none").json["concerns"]] == ["abc"]
    pull.push(shop.commit({"cart.py": BUGGY_CART}))
    assert (action(pull, model="none").titles, len(pull.threads()), open_threads(pull)) == ([], 1, [])


def test_a_checks_concern_that_was_dismissed_under_the_first_release_stays_dismissed(action, model, hub, shop):
    pull = hub.open_pull(8, shop.commit({"cart.py": BUGGY_CART.replace("/ count", "/ size")}))
    post_thread(pull, stored_concern(pull, source="check", title="`size` is used but not defined"))
    hub.people["bob"], pull.resolved[pull.threads()[0]["id"]] = "write", "bob"

    assert action(pull).titles == action(pull).titles == [] and len(pull.threads()) == 1
