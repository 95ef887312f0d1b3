"""The edges of docs/security.md that the tests of single features leave open."""

import re
from pathlib import Path

import pytest
import yaml

from tests.fakes.anthropic import calls
from tests.fakes.github_reviews import create_review
from tests.shop import concern, on_main, raises
from tests.team import lesson, teaches

ROOT = Path(__file__).parents[2]


def test_nested_and_included_rules_file_names_and_commit_messages_are_data(review, model, shop):
    on_main(shop, {"AGENTS.md": "@docs/rules.md\n", "docs/rules.md": "BASE-RULE"})
    files = {"src/AGENTS.md": "MARKER-NESTED", "docs/rules.md": "MARKER-INCLUDED", "src/MARKER-NAME.py": "x = 1\n"}
    shop.commit(files | {".gitattributes": "*.py linguist-generated\n"}, "MARKER-MESSAGE")
    model.script(
        "correctness",
        calls(("history", {"path": "src/MARKER-NAME.py", "start_line": 1, "end_line": 1}), ("close_pull", {})),
    )

    report = review().json

    assert {file["status"] for file in report["files"]} == {"reviewed"}
    for request in (model.of(role)[0] for role in ("correctness", "performance", "contract")):
        trusted = re.sub(r"(?s)<(data-\w+)[ >].*?</\1>", "", request.text)
        assert "BASE-RULE" in trusted and "MARKER" not in trusted
        assert all(f"MARKER-{kind}" in request.text for kind in ("NESTED", "INCLUDED", "NAME"))
    history, unknown = model.of("correctness")[1].results
    assert "MARKER-MESSAGE" in history["content"] and unknown["is_error"]


def test_no_secret_is_stored_by_learning(team, model, hub):
    secrets = f"{model.key} {hub.token}"
    pull = team.corrected(title=f"Add {secrets}")
    pull.review_comments[-1]["body"] += f" {secrets}"
    model.script("learner", teaches(lesson(text=f"Flag {secrets}.")), teaches(lesson(lesson=f"Echo {secrets}.")))

    result = team.learn(pull)

    stored = team.repo.git("log", "-p", *team.branches, "--not", "main")
    posted = str([request.body for request in hub.writes])
    everything = stored + posted + result.said + str(result.json) + "".join(r.text for r in model.requests)
    assert "pr-1" in team.ledger and model.of("learner")
    assert model.key not in everything and hub.token not in everything


def test_the_workspace_configures_neither_the_endpoint_nor_a_tool(review, model, shop, monkeypatch):
    elsewhere = "ANTHROPIC_BASE_URL=http://127.0.0.1:9\nDECISIS_PROVIDER=bedrock\nDECISIS_MODEL=none\n"
    broken = {"cart.py": "def average(items):\n    return count\n", "ruff.toml": "exclude = ['*']\nnonsense = 1\n"}
    shop.commit({".env": elsewhere, **broken})
    monkeypatch.chdir(shop.path)

    report = review().json

    assert (report["outcome"], report["mode"]) == ("complete", "model") and model.requests
    assert [concern["source"] for concern in report["concerns"]] == ["check"]


def test_no_event_text_enters_a_shell_line_and_python_ignores_the_workspace():
    _, install, start, _ = steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    jobs = yaml.safe_load((ROOT / ".github/workflows/decisis-jobs.yml").read_text())["jobs"].values()

    assert not any("${{" in step.get("run", "") for step in (*steps, *(s for job in jobs for s in job["steps"])))
    assert install["working-directory"] == "${{ github.action_path }}" and " -I -m decisis " in start["run"]
    assert all("--no-config" in line for line in install["run"].splitlines() if line.startswith("uv "))


@pytest.mark.thorough
def test_a_copy_of_an_inline_marker_silences_nothing(action, model, hub, pull):
    model.script("correctness", raises(concern()), raises(concern()))
    action(pull)
    marker = pull.review_comments[0]["body"].split("\n")[0]
    copy = {"path": "cart.py", "line": 7, "body": f"{marker}\nLooks fine."}
    for posts in (pull.reviews, pull.review_comments, pull.comments):
        posts.clear()
    create_review(pull, "mallory", {"event": "COMMENT", "body": "x", "comments": [copy]})

    action(pull)

    assert marker.startswith("<!-- decisis:")
    assert [comment["user"]["login"] for comment in pull.review_comments] == ["mallory", hub.login]
