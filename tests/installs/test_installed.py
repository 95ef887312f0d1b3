"""decisis as users get it: from a wheel, from a git URL, and as an Action under act."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.fakes.anthropic import call
from tests.repo import Repo
from tests.shop import concern, raises

pytestmark = pytest.mark.installs

ROOT = Path(__file__).parents[2]
REFERENCE = "acme/decisis@v1"
RELEASED = Path(__file__).with_name("workflow-0.1.0.yml")
# What an installer needs to reach the package index. Read before the environment is sealed.
INDEX_ACCESS = {
    **{name: os.environ[name] for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "PIP_CERT") if name in os.environ},
    "UV_CACHE_DIR": str(ROOT / ".ci/cache/uv"),
    "UV_PYTHON_DOWNLOADS": "never",
}
UV_STUB = "name: uv\ndescription: uv is on PATH\nruns: {using: composite, steps: [{run: uv --version, shell: bash}]}\n"
UPLOAD_STUB = """\
name: upload
description: says what it would upload
inputs: {name: {}, path: {}, overwrite: {}}
runs: {using: composite, steps: [{run: 'echo "uploads $(head -1 "${{ inputs.path }}")"', shell: bash}]}
"""
APP_STUB = """\
name: app
description: hands out the job's own token
inputs: {client-id: {}}
outputs: {token: {value: "${{ github.token }}"}}
runs: {using: composite, steps: [{run: 'echo "signs in as ${{ inputs.client-id }}"', shell: bash}]}
"""
STUBS = {"setup-uv": UV_STUB, "upload-artifact": UPLOAD_STUB, "create-github-app-token": APP_STUB}


def run(*command, cwd=None, may_fail=False, **env):
    unsealed = {name: value for name, value in os.environ.items() if name != "SSL_CERT_DIR"}
    done = subprocess.run(command, cwd=cwd, env=unsealed | INDEX_ACCESS | env, capture_output=True, text=True)
    assert may_fail or done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr if may_fail else done.stdout


@pytest.fixture
def source(tmp_path):
    """This project's files as they are now, in a repository of their own."""
    copy = Repo.create(tmp_path / "source")
    listed = run("git", "-c", "safe.directory=*", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    copy.commit({name: (ROOT / name).read_bytes() for name in listed.split("\0") if (ROOT / name).is_file()})
    return copy.path


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_installed_copy_has_its_prompts_and_skills(kind, source, model, shop, tmp_path):
    if kind == "wheel":
        run("uv", "build", "--out-dir", tmp_path / "dist", cwd=source)
    wanted = next(tmp_path.glob("dist/*.whl")) if kind == "wheel" else f"git+{source.as_uri()}"
    run("uv", "venv", "--python", sys.executable, tmp_path / "venv")
    run("uv", "pip", "install", "--python", tmp_path / "venv", "--constraint", ROOT / "requirements.txt", wanted)
    shutil.rmtree(source)
    model.script("correctness", call("load_skill", name="injection"), raises(concern()))

    report = json.loads(run(tmp_path / "venv/bin/decisis", "review", "--format", "json", cwd=shop.path))

    assert (report["outcome"], len(report["concerns"]), report["skills"]) == ("complete", 1, ["injection"])
    assert "for which input is this wrong?" in model.of("correctness")[0].text
    assert "Wrote" in run(tmp_path / "venv/bin/decisis", "init", "acme/decisis@v1", cwd=shop.path)


@dataclass
class Run:
    jobs: dict  # How each job that started has ended: "succeeded" or "failed".
    log: str


@pytest.fixture
def act(source, decisis, action, model, hub, tmp_path):
    """Runs the workflow that `init` writes, or the released one, in a checkout that holds traps."""
    hub.permissions |= {"contents": "write", "checks": "write"}
    # act does not know `$/`, so the jobs name the Action in full, as a user's own copy of them does.
    called = source / ".github/workflows/decisis-jobs.yml"
    called.write_text(called.read_text().replace("uses: $/.\n", f"uses: {REFERENCE}\n"))
    stubs = {REFERENCE: source}
    for name, text in STUBS.items():
        Repo(tmp_path / name).write({"action.yml": text})
        pinned = re.search(rf"\S+/{name}@\w+", called.read_text() + (source / "action.yml").read_text())[0]
        stubs[pinned] = tmp_path / name

    def start(event, payload, *, released=False, edit=lambda text: text):
        marker = tmp_path / "ran"
        trap = f"open({str(marker)!r}, 'w')\n"
        job = action.prepare(event, payload)
        work = Repo(job["GITHUB_WORKSPACE"])
        work.write({"json/__init__.py": trap, "decisis/__init__.py": trap, "uv.toml": "?", ".python-version": "2.1"})
        decisis("init", "-C", work.path, REFERENCE)
        workflow = work.path / ".github/workflows/decisis.yml"
        workflow.write_text(edit((RELEASED if released else workflow).read_text().replace("OWNER/REPO@REF", REFERENCE)))
        env = {name: os.environ[name] for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "ANTHROPIC_BASE_URL")}
        env |= {"GITHUB_REPOSITORY": hub.slug, **INDEX_ACCESS}
        is_fork = event == "pull_request" and payload["pull_request"]["head"]["repo"]["fork"]
        log = run(
            *("act", event, "-W", workflow, "-e", job["GITHUB_EVENT_PATH"], "-P", "ubuntu-latest=-self-hosted"),
            *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
            *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
            *("-s", f"GITHUB_TOKEN={hub.token}", *(() if is_fork else ("-s", f"ANTHROPIC_API_KEY={model.key}"))),
            *(f"--env={name}={value}" for name, value in env.items()),
            *(f"--local-repository={name}={folder}" for name, folder in stubs.items()),
            cwd=work.path,
            may_fail=True,
            ACT_DISABLE_VERSION_CHECK="1",
            ANTHROPIC_API_KEY="",
            GITHUB_TOKEN="",
        )
        print(log)
        assert not marker.exists()
        return Run(dict(re.findall(r"/(route|review|talk|learn) *\] .*Job (succeeded|failed)", log)), log)

    return start


def with_inputs(*lines):
    return lambda text: text.replace("    with:\n", "    with:\n" + "".join(f"      {line}\n" for line in lines))


def conclusions(hub):
    return [check["conclusion"] for check in hub.check_runs if check["name"] == "decisis" and "conclusion" in check]


def test_the_workflow_from_init_passes_the_linters(decisis, repo):
    decisis("init", "-C", repo.path, f"acme/decisis@{'1' * 40}")

    assert run("actionlint", ".github/workflows/decisis.yml", cwd=repo.path) == ""
    assert "No findings" in run("zizmor", "--offline", ".github/workflows", cwd=repo.path)


@pytest.mark.parametrize("event", ["pull_request", "workflow_dispatch"])
def test_a_blocker_fails_the_check_and_not_the_job(event, act, model, hub, pull):
    model.script("correctness", raises(concern()))
    payload = pull.event() if event == "pull_request" else {"inputs": {"task": "review", "pr": "7"}}

    result = act(event, payload, edit=with_inputs("upload-page: true"))

    assert (len(pull.reviews), len(pull.review_comments), len(pull.comments)) == (1, 1, 1)
    assert (result.jobs, conclusions(hub)) == ({"review": "succeeded"}, ["failure"])
    assert "uploads <!doctype html>" in result.log


def test_a_run_that_cannot_report_its_check_fails_the_job(act, hub, pull):
    hub.permissions["checks"] = "read"

    result = act("pull_request", pull.event())

    assert result.jobs == {"review": "failed"} and "checks: write" in result.log


def test_a_forks_concern_fails_the_job(act, hub, shop):
    pull = hub.open_pull(8, shop.commit({"cart.py": "RATE = 1\n"}), fork=True)

    result = act("pull_request", pull.event(), edit=lambda text: text.replace("fail-on: blocker", "fail-on: nit"))

    assert (result.jobs, hub.check_runs) == ({"review": "failed"}, []) and "outcome=complete" in result.log


def test_a_new_base_is_reviewed_and_a_new_title_is_not(act, hub, pull):
    retitled = act("pull_request", pull.event("edited") | {"changes": {"title": {"from": "Draft"}}})
    moved = {"base": {"ref": {"from": "stack"}, "sha": {"from": pull.base_sha}}}
    retargeted = act("pull_request", pull.event("edited") | {"changes": moved})

    assert (retitled.jobs, retargeted.jobs, conclusions(hub)) == ({}, {"review": "succeeded"}, ["success"])


def test_a_merge_queue_starts_the_reviewing_job(act, hub, pull):
    result = act("merge_group", pull.queue_event(pull.head_sha))

    assert result.jobs == {"review": "succeeded"} and (conclusions(hub), pull.comments) == (["success"], [])


@pytest.mark.parametrize(
    ("author", "body", "jobs"),
    [
        ("bob", "/decisis review", ["route", "review"]),
        ("bob", "/DECISIS help", ["route", "talk"]),
        ("mallory", "@decisis review", ["route"]),
        ("other[bot]", "/decisis review", []),
        ("bob", "Thanks", []),
    ],
)
def test_a_comment_starts_only_its_own_job(act, hub, pull, author, body, jobs):
    hub.people["bob"] = "write"

    result = act(*pull.comment_event(pull.comment(author, body)))

    assert result.jobs == dict.fromkeys(jobs, "succeeded") and "Error:" not in result.log
    assert len(pull.comments) == (2 if len(jobs) == 2 else 1)


def test_a_reply_in_a_thread_is_answered_and_leaves_the_check_red(act, action, model, hub, pull):
    hub.people["bob"] = "write"
    model.script("correctness", raises(concern()))
    model.script("responder", call("submit_reply", text="An empty cart reaches it.", evidence=[], withdraw=False))
    action(pull, check_run="true", fail_on="blocker")

    result = act(*pull.comment_event(pull.reply("bob", pull.review_comments[0], "Why?")))

    assert result.jobs == {"route": "succeeded", "talk": "succeeded"} and set(conclusions(hub)) == {"failure"}
    assert "An empty cart reaches it." in pull.review_comments[-1]["body"]


@pytest.mark.parametrize("event", ["push", "schedule", "workflow_dispatch"])
def test_the_workflow_from_init_learns(event, act, team):
    team.sweep()
    payloads = {"push": team.merge(team.corrected()), "workflow_dispatch": {"inputs": {"task": "learn", "pr": "1"}}}

    result = act(event, payloads.get(event, {}))

    assert result.jobs == {"learn": "succeeded"} and len(team.bot_pulls) == 1


def test_variables_and_an_apps_key_reach_the_jobs(act, model, hub, pull):
    edit = with_inputs("app-client-id: Iv23shop", "env: |", "  # No cost", "", "  DECISIS_MODEL=none")

    result = act("pull_request", pull.event(), edit=lambda text: edit(text) + "      DECISIS_APP_KEY: dummy-app-key\n")

    assert "signs in as Iv23shop" in result.log and (model.requests, conclusions(hub)) == ([], ["success"])


def test_the_released_workflow_still_reviews_and_its_summary_outlives_it(act, model, hub, shop, pull):
    model.script("correctness", raises(concern()))
    key = "${{ secrets.ANTHROPIC_API_KEY }}\n"
    echo = '        id: it\n      - run: echo "got ${{ steps.it.outputs.outcome }} ${{ steps.it.outputs.blockers }}"\n'

    before = act("pull_request", pull.event(), released=True, edit=lambda text: text.replace(key, key + echo))
    pull.push(shop.commit({"notes.py": "NOTE = 1\n"}))
    after = act("pull_request", pull.event("synchronize"))

    assert before.jobs == after.jobs == {"review": "succeeded"} and "got complete 1" in before.log
    assert (len(pull.review_comments), len(pull.comments), conclusions(hub)) == (1, 1, ["failure"])


def test_the_released_workflow_still_answers_and_learns(act, team):
    pull = team.corrected()

    talk = act(*pull.comment_event(pull.comment("maria", "/decisis help")), released=True)
    learn = act("push", team.merge(pull), released=True)

    assert talk.jobs == {"talk": "succeeded"} and "/decisis review" in pull.comments[1]["body"]
    assert learn.jobs == {"learn": "succeeded"} and len(team.bot_pulls) == 1
