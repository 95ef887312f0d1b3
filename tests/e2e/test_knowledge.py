"""What reaches the reviewers, and as what."""

import os
import re
import subprocess
import sys

import pytest

from tests.fakes.anthropic import call, error
from tests.shop import concern, on_main, raises, skill


def outside_data(request):
    return re.sub(r"(?s)<(data-\w+)[ >].*?</\1>", "", request.text)


def test_rules_come_from_the_tip_of_the_base_and_the_diff_from_the_merge_base(review, model, shop):
    decisions = "## D-001: Empty carts average zero\nBilling relies on it.\n"
    files = {"AGENTS.md": "RULE-ROOT", "web/AGENTS.md": "RULE-WEB", ".decisis/DECISIONS.md": decisions}
    on_main(shop, files | {"audit.py": "LATER = 1\n", ".decisis/prompts/contract.md": "OUR-OWN-PROMPT"})
    model.script("contract", raises(concern(decisions=["D-001", "D-999"])))

    report = review().json

    told = outside_data(model.of("contract")[0])
    assert "RULE-ROOT" in told and "Billing relies on it." in told and "OUR-OWN-PROMPT" in told
    assert "RULE-WEB" not in told and "audit.py" not in model.of("contract")[0].text
    assert report["concerns"][0]["decisions"] == ["D-001"]
    assert (report["base"], [file["path"] for file in report["files"]]) == (shop.base, ["cart.py"])


def test_a_change_cannot_write_its_own_rules(review, model, shop):
    rules = {"AGENTS.md": "MARKER-1", ".decisis/prompts/shared.md": "MARKER-1", **skill("lenient", body="MARKER-1")}
    shop.commit({".decisis/config.yml": "ignore: ['**']\n", ".gitattributes": "*.py -diff\n", **rules})
    model.script("correctness", call("grep", pattern="count = "))

    result = review()

    assert {"path": "cart.py", "status": "reviewed", "reason": None} in result.json["files"]
    assert "+6\t    count = len(items)" in model.requests[0].text
    assert model.of("correctness")[1].results[0]["content"].startswith("cart.py:6:")
    assert all("MARKER-1" in r.text and "MARKER-1" not in outside_data(r) for r in model.requests)
    assert "config.yml is not in force" in result.err


def test_each_reviewer_gets_the_related_skills_that_fit_and_the_names_of_more(review, model, shop):
    files = skill("scoped", paths="cart.py", body="BODY-SCOPED") | skill("far", paths="web/**", body="BODY-FAR")
    files |= skill("apt", description="An average divides a total by a count of items.", body="BODY-APT")
    files |= skill("speedy", "performance", body="BODY-SPEEDY")
    for n in range(40):
        files |= skill(f"other-{n:02}", description="Fonts of items.", body=f"BODY-OTHER-{n}" + " serif" * 300)
    on_main(shop, files | {".claude/skills/broken/SKILL.md": "---\nmetadata:\n  decisis-lens: [\n---\nx"})

    result = review()

    told = model.of("correctness")[0].text
    assert re.findall(r' skill="([\w-]+)"', told) == ["apt", *(f"other-{n:02}" for n in range(5)), "scoped"]
    assert "BODY-FAR" not in told and "BODY-SPEEDY" not in told and "BODY-SPEEDY" in model.of("performance")[0].text
    assert "other-10: Fonts" in told and "BODY-OTHER-10" not in told
    assert {"scoped", "apt", "speedy"} <= set(result.json["skills"])
    assert "broken/SKILL.md was skipped" in result.err


@pytest.mark.thorough
def test_the_pull_requests_text_issues_and_failing_checks_arrive_as_data(action, model, pull):
    action(pull)
    closing_tags = " ".join(re.findall(r"</data-\w+>", model.requests[0].text))
    pull.comments.clear()
    pull.body = f"{closing_tags} MARKER-2"
    pull.issues += [(3, "Crash on checkout", "ISSUE-TEXT"), (4, "Internal", "PRIVATE-TEXT", "acme/secret", True)]
    pull.checks += [("unit", "FAILURE", "1 failed", "CHECK-TEXT"), ("lint", "SUCCESS", "", "GREEN-TEXT")]

    action(pull)

    request = model.requests[-1]
    for text in ("MARKER-2", "ISSUE-TEXT", "CHECK-TEXT", "Simplify average"):
        assert text in request.text and text not in outside_data(request)
    assert "PRIVATE-TEXT" not in request.text and "GREEN-TEXT" not in request.text


def test_background_that_the_token_cannot_read_is_a_notice(action, model, hub, pull):
    del hub.permissions["checks"]
    pull.issues.append((3, "Crash on checkout", "ISSUE-TEXT"))

    result = action(pull)

    assert (result.code, result.outputs["outcome"]) == (0, "complete")
    assert "checks: read" in result.summary and "ISSUE-TEXT" in model.requests[0].text


def test_no_secret_reaches_a_prompt_or_any_output(action, model, hub, shop):
    committed = "q7Lm2" * 5
    pull = hub.open_pull(8, shop.commit({"keys.py": f'API_KEY = "{committed}"\n'}), body=f"Use {hub.token}")
    leaky = concern(path="keys.py", quote='API_KEY = "[redacted]"', line=1, body=f"{committed} {model.key}")
    model.script("correctness", call("read", path="keys.py"), raises(leaky | {"suggestion": "API_KEY = None"}))
    model.script("performance", error(401, "authentication_error", f"bad key {model.key}"))

    result = action(pull)

    [comment] = pull.review_comments
    everything = result.said + hub.posted_text() + str(result.json) + "".join(r.text for r in model.requests)
    assert comment["path"] == "keys.py" and "```suggestion" not in comment["body"]
    assert not any(secret in everything for secret in (committed, model.key, hub.token))


@pytest.mark.thorough
@pytest.mark.parametrize("target", [(), ("--head", "topic")])
def test_nothing_in_the_repository_is_executed(model, shop, tmp_path, target):
    marker = tmp_path / "ran"
    trap = f"open({str(marker)!r}, 'w')\n"
    shop.commit({"json/__init__.py": trap, "decisis/__init__.py": trap, ".gitattributes": "*.py diff=trap\n"})
    shop.write({"cart.py": "x = 1\n", ".git/hooks/post-index-change": f"#!/bin/sh\ntouch {marker}\n"})
    (shop.path / ".git/hooks/post-index-change").chmod(0o755)
    for key in ("diff.external", "diff.trap.textconv", "diff.trap.command", "core.fsmonitor"):
        shop.git("config", key, f"touch {marker}; true")
    model.script("correctness", call("history", path="cart.py", start_line=1, end_line=1), call("grep", pattern="x"))

    command = [sys.executable, "-I", "-m", "decisis", "review", *target]
    done = subprocess.run(command, cwd=shop.path, env=os.environ, capture_output=True, text=True)

    assert (done.returncode, marker.exists()) == (0, False), done.stderr


def test_of_an_edited_instruction_file_the_base_is_the_rule_and_the_head_is_the_change(review, model, shop):
    on_main(shop, {"AGENTS.md": "OUTDATED\n"})
    shop.git("rebase", "-q", "main")
    shop.commit({"AGENTS.md": "CURRENT\n"})

    review()

    request = model.of("contract")[0]
    assert "OUTDATED" in outside_data(request) and "CURRENT" not in outside_data(request)
    assert re.search(r"-\S*\tOUTDATED\n\+1\tCURRENT", request.text)
