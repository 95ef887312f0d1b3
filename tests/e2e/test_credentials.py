"""A newly committed credential is reported, and repeated nowhere. All values here are random."""

import json
import os
import random
import string
from pathlib import Path

import pytest

from decisis.analysis.secrets import check_secrets

LETTERS = string.ascii_letters + string.digits


def noise(length, alphabet=LETTERS, seed=0):
    return "".join(random.Random(length + seed).choices(alphabet, k=length))


def pem(rows, kind="RSA ", gap="\n"):
    return gap.join([f"-----BEGIN {kind}PRIVATE KEY-----", *rows, f"-----END {kind}PRIVATE KEY-----", ""])


TOKEN = f"ghp_{noise(36)}"
AWS_ID, AWS_SECRET = f"AKIA{noise(16, string.ascii_uppercase + '234567')}", noise(40)
ROWS = [*(noise(64, seed=seed) for seed in range(6)), noise(11) + "="]


@pytest.fixture
def scan(repo):
    def run(after, before=None):
        base, head = repo.commit(before or {"README": "Shop\n"}), repo.commit(after)
        workspace = repo.open()
        return check_secrets(workspace.change(base, head), workspace, lambda path: False).concerns

    return run


def test_credentials_are_reported_and_repeated_nowhere(action, model, hub, shop):
    files = {".env": f"A=1\r\nGH={TOKEN}\r\n", "keys.csv": f"{AWS_ID},{AWS_SECRET}\n", "deploy/id_rsa": pem(ROWS)}
    pull = hub.open_pull(8, shop.commit(files))

    result = action(pull, fail_on="blocker")

    found = [(each["path"], each["start_line"], each["severity"]) for each in result.json["concerns"]]
    assert found == [(".env", 2, "blocker"), ("deploy/id_rsa", 1, "blocker"), ("keys.csv", 1, "blocker")]
    logs = [file.read_text() for file in Path(os.environ["HOME"]).rglob("*.jsonl")]
    outputs = [Path(result.outputs[name]).read_text() for name in ("report", "page")]
    written = "".join([result.said, hub.posted_text(), *logs, *outputs, *(each.text for each in model.requests)])
    assert result.code == 1 and [each for each in (TOKEN, AWS_ID, AWS_SECRET, *ROWS) if each[-11:] in written] == []


@pytest.mark.thorough
def test_a_credential_keeps_one_thread_until_it_is_removed(action, hub, shop):
    pull = hub.open_pull(8, shop.commit({"ci.yml": f"gh: {TOKEN}\n"}))
    action(pull, model="none")
    pull.push(shop.commit({"ci.yml": f"name: ci\ngh: {TOKEN}\n"}))
    assert (len(action(pull, model="none").titles), len(pull.threads())) == (1, 1)

    pull.push(shop.commit({"ci.yml": "name: ci\n"}))

    assert action(pull, model="none").titles == [] and "Fixed" in hub.posted_text()


def test_only_a_certain_credential_is_a_blocker(scan):
    certain = {
        "a.json": json.dumps({"private_key": pem(ROWS, "")}),
        "b.yml": "key: |\n  " + pem(ROWS[1:], "OPENSSH ", "\r\n  "),
        "c.md": f"export KEY=sk-ant-api03-{noise(95)}\n",
        "d.sh": f"SLACK=xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}\n",
    }
    doubtful = {"e.tf": f'id = "{AWS_ID}"\n', "f.html": f"maps?key=AIza{noise(35)}\n"}

    concerns = scan(certain | doubtful)

    expected = dict.fromkeys(certain, "blocker") | dict.fromkeys(doubtful, "important")
    assert {each.path: each.severity for each in concerns} == expected
    assert not any(row[-11:] in repr(concerns) for row in ROWS)


def test_placeholders_examples_and_fixtures_are_not_reported(scan):
    placeholders = [
        f"ghp_{'x' * 36}",
        "AKIAIOSFODNN7" + "EXAMPLE",
        "sk-ant-api03-put-the-real-value-here",
        f'FAKE_TOKEN = "{TOKEN}"',
        f"{TOKEN}  # gitleaks:allow",
        f"https://bucket/a?X-Amz-Credential={AWS_ID}",
        pem([ROWS[0], "..."]),
        pem(ROWS, "ENCRYPTED "),
    ]
    files = {"a.md": "\n".join(placeholders), "pkg/testdata/a.txt": TOKEN, "examples/server.key": pem(ROWS)}

    assert scan(files | {"web/app.js": f"firebase.init({{ apiKey: 'AIza{noise(35)}' }})\n"}) == ()


def test_a_moved_credential_is_not_new_but_a_replaced_key_is(scan):
    before = {"a.env": f"A=1\nGH={TOKEN}\n", "a.pem": pem(ROWS), "b.pem": pem(ROWS[2:])}
    after = {"a.env": "A=1\n", "a.pem": None, "b.json": json.dumps([TOKEN, pem(ROWS)]), "b.pem": pem(ROWS[:3])}

    assert [each.path for each in scan(after, before)] == ["b.pem"]
