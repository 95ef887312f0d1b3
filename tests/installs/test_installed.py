"""decisis as users get it: from a wheel, from a git URL, and as an Action under act."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.repo import Repo
from tests.shop import concern, raises

pytestmark = pytest.mark.installs

ROOT = Path(__file__).parents[2]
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


def run(*command, cwd=None, **env):
    unsealed = {name: value for name, value in os.environ.items() if name != "SSL_CERT_DIR"}
    done = subprocess.run(command, cwd=cwd, env=unsealed | INDEX_ACCESS | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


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
    model.script("correctness", raises(concern()))

    report = json.loads(run(tmp_path / "venv/bin/decisis", "review", "--format", "json", cwd=shop.path))

    assert (report["outcome"], len(report["concerns"]), len(report["skills"])) == ("complete", 1, 12)
    assert "for which input is this wrong?" in model.of("correctness")[0].text
    assert "Wrote" in run(tmp_path / "venv/bin/decisis", "init", "acme/decisis@v1", cwd=shop.path)


@pytest.fixture
def act(source, decisis, action, model, hub, tmp_path):
    """Runs the workflow that `init` writes, in a checkout that holds traps, and returns the log."""

    def start(event, payload):
        marker = tmp_path / "ran"
        trap = f"open({str(marker)!r}, 'w')\n"
        job = action.prepare(event, payload)
        work = Repo(job["GITHUB_WORKSPACE"])
        work.write({"json/__init__.py": trap, "decisis/__init__.py": trap, "uv.toml": "?", ".python-version": "2.1"})
        decisis("init", "-C", work.path, "acme/decisis@v1")
        workflow = work.path / ".github/workflows/decisis.yml"
        last_line = "${{ secrets.ANTHROPIC_API_KEY }}\n"
        echo = (
            '        id: it\n      - run: echo "got ${{ steps.it.outputs.outcome }} ${{ steps.it.outputs.blockers }}"\n'
        )
        workflow.write_text(workflow.read_text().replace(last_line, last_line + "          upload-page: true\n" + echo))
        Repo(tmp_path / "uv").write({"action.yml": UV_STUB})
        Repo(tmp_path / "upload").write({"action.yml": UPLOAD_STUB})
        steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
        stubs = {steps[0]["uses"]: tmp_path / "uv", steps[-1]["uses"]: tmp_path / "upload", "acme/decisis@v1": source}
        env = {name: os.environ[name] for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "ANTHROPIC_BASE_URL")}
        env |= {"GITHUB_REPOSITORY": hub.slug, **INDEX_ACCESS}
        log = run(
            *("act", event, "-W", workflow, "-e", job["GITHUB_EVENT_PATH"], "-P", "ubuntu-latest=-self-hosted"),
            *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
            *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
            *("-s", f"GITHUB_TOKEN={hub.token}", "-s", f"ANTHROPIC_API_KEY={model.key}"),
            *(f"--env={name}={value}" for name, value in env.items()),
            *(f"--local-repository={name}={folder}" for name, folder in stubs.items()),
            cwd=work.path,
            ACT_DISABLE_VERSION_CHECK="1",
            ANTHROPIC_API_KEY="",
            GITHUB_TOKEN="",
        )
        assert not marker.exists()
        return log

    return start


@pytest.mark.parametrize("event", ["pull_request", "workflow_dispatch"])
def test_the_workflow_from_init_reviews_under_act(event, act, model, pull):
    model.script("correctness", raises(concern()))

    log = act(event, pull.event() if event == "pull_request" else {"inputs": {"task": "review", "pr": "7"}})

    assert (len(pull.reviews), len(pull.review_comments), len(pull.comments)) == (1, 1, 1)
    assert "got complete 1" in log and "uploads <!doctype html>" in log


@pytest.mark.parametrize(("body", "job"), [("/decisis review", "review"), ("/decisis help", "talk"), ("Thanks", None)])
def test_a_comment_starts_only_its_own_job_under_act(act, hub, pull, body, job):
    hub.people["bob"] = "write"

    log = act(*pull.comment_event(pull.comment("bob", body)))

    assert set(re.findall(r"\[decisis/(\w+) *\] .*Job succeeded", log)) == {job} - {None}
    assert len(pull.comments) == (2 if job else 1)


def test_the_workflow_from_init_learns_under_act(act, team):
    log = act("push", team.merge(team.corrected()))

    assert "got complete 0" in log and len(team.bot_pulls) == 1
