"""The check `decisis`, which a branch can require."""

import pytest

from tests.shop import concern, on_main, raises

GATE = {"check_run": "true", "fail_on": "blocker"}


@pytest.fixture(autouse=True)
def permissions(hub):
    hub.permissions["checks"] = "write"


def gate(hub):
    return hub.check_runs[-1]["conclusion"]


@pytest.fixture
def stacked(shop, hub):
    """A clean pull request on top of the branch `topic`, which has the defect."""
    shop.git("checkout", "-q", "-b", "upper")
    return hub.open_pull(8, shop.commit({"notes.py": "NOTE = 1\n"}), base="topic")


def test_a_first_review_with_a_thread_and_the_check_takes_at_most_eight_requests(action, model, hub, pull):
    model.script("correctness", raises(concern(severity="important")))

    action(pull, **GATE)

    assert gate(hub) == "success" and len(hub.requests) <= 8


def test_a_retarget_voids_the_check_and_reads_what_is_new(action, model, hub, stacked):
    action(stacked, **GATE)
    assert gate(hub) == "success"
    meanwhile = []
    model.script("correctness", lambda request: meanwhile.append(hub.check_runs[-1]["status"]) or raises(concern()))

    result = action.on("pull_request", stacked.retarget("main"), **GATE)

    assert (result.code, meanwhile) == (1, ["in_progress"])
    assert [run["conclusion"] for run in hub.check_runs] == ["success", "failure"]


def test_a_dismissal_does_not_pass_a_change_that_was_retargeted_since(action, say, model, hub, stacked):
    model.script("correctness", raises(concern(path="notes.py", quote="NOTE = 1", line=1)))
    [found] = action(stacked, **GATE).json["concerns"]
    stacked.retarget("main")

    say(f"/decisis dismiss {found['id']}", on=stacked, **GATE)

    assert gate(hub) == "failure" and "next review" in stacked.comments[-1]["body"]


def test_no_comment_but_a_review_passes_an_unread_commit(action, say, model, hub, pull, shop):
    action(pull, **GATE)
    say("/decisis pause", **GATE)
    action.on("pull_request", pull.event("reopened"), **GATE)
    assert gate(hub) == "success"  # This commit was reviewed.

    pull.push(shop.commit({"late.py": "LATE = 1\n"}))
    action(pull, **GATE)
    for text in ("/decisis resume", "/decisis help", "/decisis dismiss", "thanks"):
        say(text, **GATE)
    assert gate(hub) == "action_required"
    say("/decisis review", **GATE)
    assert gate(hub) == "success"


def test_a_merge_queues_commit_passes_unless_a_concern_is_open(action, model, hub, pull, shop):
    on_main(shop, {".decisis/config.yml": "check_run: true\nfail_on: blocker\n"})
    queued = shop.commit({"other.py": ""})
    assert action.on("merge_group", pull.queue_event(queued)).code == 0
    assert (hub.check_runs[-1]["head_sha"], gate(hub), model.requests) == (queued, "success", [])

    model.script("correctness", raises(concern()))
    action(pull)
    assert action.on("merge_group", pull.queue_event(queued)).code == 1
    assert (hub.check_runs[-1]["head_sha"], gate(hub)) == (queued, "failure")


def test_a_merge_queue_refuses_a_fork_that_was_retargeted_after_its_review(action, say, model, hub, stacked):
    stacked.fork = True
    say("/decisis review", on=stacked, **GATE)
    stacked.retarget("main")

    action.on("merge_group", stacked.queue_event(stacked.head_sha), **GATE)

    assert gate(hub) == "failure" and "another base" in hub.check_runs[-1]["output"]["summary"]


@pytest.mark.thorough
@pytest.mark.parametrize(("pulls", "checks"), [("write", "write"), ("read", "write"), ("read", "read")])
def test_dependabots_run_reports_whatever_its_token_allows(action, hub, shop, pulls, checks):
    hub.permissions |= {"pull-requests": pulls, "checks": checks}
    pull = hub.open_pull(8, shop.head, author="dependabot[bot]")

    result = action(pull, **GATE)

    assert (result.code, result.outputs["mode"], bool(pull.comments)) == (0, "static", pulls == "write")
    assert [run["conclusion"] for run in hub.check_runs] == (["success"] if checks == "write" else [])


@pytest.mark.parametrize("names", ["Renovate", "dependabot[bot], @renovate[bot]"])
def test_a_skipped_author_is_named_in_the_check(action, say, model, hub, shop, names):
    pull = hub.open_pull(8, shop.head, author="renovate[bot]")

    action(pull, skip_authors=names, **GATE)

    assert (gate(hub), model.requests, pull.comments) == ("skipped", [], [])
    assert "renovate[bot], is in `skip_authors`" in hub.check_runs[0]["output"]["title"]
    assert say("/decisis review", on=pull, skip_authors=names).outputs["outcome"] == "complete"


def test_the_bots_own_pull_request_gets_the_check(action, model, hub, shop):
    pull = hub.open_pull(8, shop.head, author=hub.login)
    pull.branch = "decisis/lesson"

    action(pull, **GATE)

    assert (gate(hub), model.requests) == ("skipped", [])


def test_the_checks_summary_is_limited_in_bytes(action, model, hub, pull):
    model.script("correctness", raises(*(concern(title=f"欠陥 {n}", body=f"{n}" + "空" * 1500) for n in range(28))))

    action(pull, **GATE)

    text = hub.check_runs[0]["output"]["summary"]
    assert gate(hub) == "failure" and "欠陥 27" in text and "cut for length" in text and text.endswith("</sub>")
