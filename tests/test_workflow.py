"""The reusable workflow's queues, permissions and routing. tests/installs runs the whole of it under act."""

import json
import os
import subprocess

import pytest
import yaml

from tests.manual import ROOT


def read(path):
    return yaml.load((ROOT / path).read_text(), yaml.BaseLoader)


CALLER = read("src/decisis/onboard/workflow.yml")
CALLED = read(".github/workflows/decisis-jobs.yml")
JOBS = CALLED["jobs"]


def test_only_reviews_queue_together_and_only_a_push_or_a_new_base_cancels_one():
    queue = JOBS["review"]["concurrency"]

    assert "concurrency" not in {*CALLER, *CALLER["jobs"]["run"], *CALLED, *JOBS["route"], *JOBS["talk"]}
    assert queue["group"] != JOBS["learn"]["concurrency"]["group"]
    assert (
        queue["cancel-in-progress"] == "${{ github.event.action == 'synchronize' || github.event.action == 'edited' }}"
    )


def test_the_caller_grants_exactly_what_the_jobs_ask_for():
    asked = {pair for job in JOBS.values() for pair in job.get("permissions", {}).items()}

    assert asked == set(CALLER["jobs"]["run"]["permissions"].items())
    assert CALLED["permissions"] == {} and "permissions" not in JOBS["route"]


def test_no_job_can_pass_in_place_of_the_check():
    assert "decisis" not in {job.get("name", name) for name, job in (CALLER["jobs"] | JOBS).items()}


def test_every_setting_of_the_action_is_passed_on():
    given = next(step["with"] for step in JOBS["review"]["steps"] if step.get("id") == "decisis")
    offered = CALLED["on"]["workflow_call"]["inputs"].keys() - {"runs-on", "env", "app-client-id"}

    assert read("action.yml")["inputs"].keys() - given.keys() == {"pr", "task", "findings"}
    assert {name for name, value in given.items() if value == f"${{{{ inputs.{name} }}}}"} == offered


def test_this_repository_uses_the_workflow_that_init_writes():
    own = read(".github/workflows/decisis.yml")
    own["jobs"]["run"]["uses"] = own["jobs"]["run"]["uses"].replace("./", "OWNER/REPO/") + "@REF"

    assert own == CALLER


@pytest.fixture
def route(hub, tmp_path):
    """Runs the script of the job `route`, which needs curl and jq. Returns the job that it chose."""

    def choose(author, body):
        event, output = tmp_path / "event.json", tmp_path / "output"
        event.write_text(json.dumps({"comment": {"user": {"login": author}, "body": body}}))
        output.write_text("")
        env = {"GITHUB_EVENT_PATH": event, "GITHUB_OUTPUT": output, "GITHUB_REPOSITORY": hub.slug, "TOKEN": hub.token}
        script = JOBS["route"]["steps"][0]["run"]
        subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=os.environ | env, cwd=tmp_path, check=True)
        return output.read_text().strip().removeprefix("job=")

    hub.people |= {"bob": "write", "ada": "admin", "eve": "none"}
    return choose


@pytest.mark.thorough
def test_a_request_for_a_review_joins_the_queue_however_it_is_written(route):
    for body in (
        "/decisis review",
        "@Decisis FULL  review, please",
        "Mended.\r\n\r\n/decisis review the locking",
        "> /decisis help\n\nSee acme/decisis and `/decisis fix`. @decisis, review",
    ):
        assert route("bob", body) == "review", body
    assert route("ada", "/decisis review") == "review"


@pytest.mark.thorough
def test_any_other_comment_stays_out_of_the_queue(route, tmp_path):
    for body in (
        "Good catch. /decisis remember that /decisis review is free",
        "Yes.\n> /decisis review",
        "Try `/decisis review`, or\n```\n/decisis review\n```",
        "@decisis reviewers missed this?",
        '"; touch ran; $(touch ran) /decisis help',
        "語" * 65_000,
    ):
        assert route("bob", body) == "talk", body[:80]
    assert not (tmp_path / "ran").exists()


@pytest.mark.thorough
def test_a_strangers_request_starts_no_job(route):
    assert route("mallory", "/decisis review") == route("eve", "/decisis review") == ""


@pytest.mark.thorough
def test_a_request_whose_author_cannot_be_checked_displaces_nothing_and_is_not_lost(route, hub):
    hub.fail("GET", "/permission", status=403)

    assert route("bob", "/decisis review") == "talk"
