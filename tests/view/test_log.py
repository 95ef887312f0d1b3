"""A run's log, its page as a file, and the guards of the live server."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import requests

from decisis.options import command_context
from decisis.review.local import review_local
from decisis.runlog import KEPT_RUNS, RunLog
from decisis.text.masking import Redactor
from decisis.view.server import LiveServer
from tests.fakes.anthropic import call
from tests.repo import Repo
from tests.shop import concern, raises


def runs():
    return Path(os.environ["HOME"], ".cache/decisis/runs")


def test_every_run_is_logged_without_secrets_and_opens_as_one_file(review, decisis, model, shop, tmp_path):
    shop.commit({"leak.txt": f"{model.key} </script><script>alert(1)\n"})
    model.script("correctness", call("read", path="leak.txt"), raises(concern(body=model.key)))
    review()
    [log] = runs().glob("*.jsonl")
    with log.open("a") as file:
        file.write('{"kind": "unfini')

    page = Path(decisis("view", "-C", shop.path).out.strip()).read_text()

    kinds = [json.loads(line)["kind"] for line in log.read_text().splitlines()[:-1]]
    assert kinds.count("call") == kinds.count("result") == 5 and kinds[-1] == "report"
    assert model.key not in log.read_text() + page and "[redacted]" in page
    assert page.count("</script>") == 2 and "http" not in page.replace("http-equiv", "")
    assert "1 concern" in decisis("view", "--list").out
    assert decisis("view", log.stem, "--output", tmp_path / "it.html").code == 0 and (tmp_path / "it.html").exists()


def test_the_action_offers_its_run_as_a_page(action, model, pull):
    model.script("correctness", raises(concern()))

    page = Path(action(pull).outputs["page"]).read_text()

    assert concern()["title"] in page and '"repo": "acme/shop", "branch": "change-7", "pull": 7' in page


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No run has been logged"),
        ("{]\n", "cannot be read"),
        ("[]", "not the log"),
        ('{"kind":"start"}', "later"),
    ],
)
def test_what_is_no_log_is_refused_with_the_cause(decisis, tmp_path, text, cause):
    (tmp_path / "log").write_text(text or "")

    result = decisis("view", *([tmp_path / "log"] if text else []))

    assert result.code == 2 and cause in result.err


def test_old_logs_make_room_and_an_unwritable_cache_fails_no_review(review, shop, tmp_path):
    for _ in range(KEPT_RUNS + 2):
        RunLog(Redactor(), runs()).save()
    (tmp_path / "file").touch()

    assert len(list(runs().iterdir())) == KEPT_RUNS
    assert review(XDG_CACHE_HOME=tmp_path / "file").code == 0


def test_only_the_pages_own_requests_are_served():
    log, stopped = RunLog(Redactor(), None), []
    with LiveServer(log, lambda: stopped.append(True)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stop = f"{server.url}stop"
        refused = [
            requests.get(f"http://{server.host}/"),
            requests.get(f"http://{server.host}/guess/events/0"),
            requests.get(server.url, headers={"Host": "example.invalid"}),
            requests.post(stop, json={}, headers={"Origin": "https://example.invalid"}),
            requests.post(stop, data="{}", headers={"Content-Type": "text/plain"}),
            requests.post(f"{server.url}note", json={"role": "contract", "text": 1}),
            requests.get(stop),
        ]
        assert [answer.status_code for answer in refused] == [403, 403, 403, 403, 400, 400, 404] and not stopped
        assert requests.post(stop, json={}).ok and stopped and server.server_address[0] == "127.0.0.1"
        server.shutdown()


def test_a_stop_that_comes_before_the_review_spares_the_model(shop, model):
    context = command_context()
    context.stop.set()

    assert (review_local(shop.path, None, None, context).outcome, model.requests) == ("partial", [])


def test_no_part_of_a_secret_is_left_in_the_diffs_rows(review, shop):
    token, row = "madeup-token-0123456789abcdef", "MADEUP0123456789" * 4
    shop.write({"k.py": f"KEY = '''-----BEGIN RSA PRIVATE KEY-----\n{row}\n'''\n#{' x' * 191} {token}\n"})

    review(GITHUB_TOKEN=token)

    [log] = runs().glob("*.jsonl")
    assert "BEGIN RSA" in log.read_text() and "madeup" not in log.read_text().lower()


def test_view_opens_neither_another_repositorys_run_nor_a_damaged_one(review, decisis, shop):
    inner = Repo.create(shop.path / "inner")
    review()
    (runs() / "9.jsonl").write_text('{"kind": "start", "version": 1}\n{"folder": 1}\n')

    assert [decisis("view", "-C", repo.path).code for repo in (shop, inner)] == [0, 2]


def test_view_opens_the_last_real_review_and_each_run_has_its_own_page(review, decisis, shop, tmp_path):
    other = Repo.create(tmp_path / "other")
    other.commit({"a.py": ""})

    def view():
        return Path(decisis("view", "-C", shop.path).out.strip())

    review("--no-model")
    first = view()
    failure = command_context()  # As a watched run with a mistyped --base logs it, before it has a repository.
    failure.log.record_report(failure.report("failed", "`mian` is not a branch."))
    decisis("review", "-C", other.path, "--no-model")
    review("--base", "HEAD")  # There is nothing to review.
    assert view() == first

    review("--no-model")
    assert view() != first and first.exists()
    assert "topic" in decisis("view", "--list").out


@pytest.mark.thorough
def test_a_watched_run_that_is_misconfigured_tells_its_page_and_the_browser_stays_off_stdout(shop, tmp_path):
    browser = tmp_path / "browser.py"
    browser.write_text(
        "import sys, pathlib, urllib.request\nprint('Opening', flush=True)\nseen = b''\n"
        "while b'\"end\"' not in seen:\n    seen = urllib.request.urlopen(sys.argv[1] + 'events/0').read()\n"
        "    pathlib.Path(__file__).with_name('seen').write_bytes(seen)\n"
    )
    command = [sys.executable, "-m", "decisis", "review", "--watch", "-C", shop.path, "--base", "nope"]

    done = subprocess.run(command, env=os.environ | {"BROWSER": f"{sys.executable} {browser} %s"}, capture_output=True)

    assert (done.returncode, done.stdout) == (2, b"") and "`nope` is not a branch" in (tmp_path / "seen").read_text()
