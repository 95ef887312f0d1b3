"""The MCP server, the hooks, and how `init` sets them up."""

import asyncio
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from decisis.onboard.integrations import INTEGRATIONS
from tests.shop import concern, on_main, raises, skill

RULE = "id: no-floats\nlanguage: python\nrule: {pattern: float($X)}\nmessage: Prices are whole cents.\n"
LESSON = skill("whole-cents", paths="*.py") | {".claude/skills/whole-cents/check.yml": RULE}
MISTAKE = {"tax.py": "RATE = float('0.2')\n"}


@pytest.fixture
def taught(shop):
    on_main(shop, LESSON | {"DECISIONS.md": "## D-001: Cents\n\nNo floats.\n"})
    shop.git("merge", "-q", "main")
    return shop


@pytest.mark.thorough
def test_the_server_answers_the_sdks_client_over_stdio(taught, model):
    from mcp import Client, StdioServerParameters

    taught.write(MISTAKE)
    model.script("correctness", raises(concern()))
    asked = [
        ("review_change", {}),
        ("review_change", {"use_model": True}),
        ("skills_for_files", {"paths": [str(taught.path / "new.py")]}),
        ("skills_for_files", {"paths": ["notes.txt"]}),
        ("show_skill", {"name": "whole-cents"}),
        ("list_decisions", {}),
        ("show_skill", {"name": "nope"}),
        ("review_change", {"base": "--output=x"}),
        ("skills_for_files", {"paths": ["../x.py"]}),
    ]

    async def ask():
        args = ["-m", "decisis", "mcp", "-C", str(taught.path)]
        async with Client(StdioServerParameters(command=sys.executable, args=args, env=dict(os.environ))) as client:
            return [await client.call_tool(*each) for each in asked]

    answers = asyncio.run(ask())

    static, full, python, text, shown, decisions = (answer.structured_content for answer in answers[:6])
    assert (static["mode"], [c["skills"] for c in static["concerns"]]) == ("static", [["whole-cents"]])
    assert (full["mode"], len(full["concerns"]), len(model.of("correctness"))) == ("model", 2, 1)
    assert python["skills"][0]["name"] == "whole-cents" and "whole-cents" not in json.dumps(text)
    assert (shown["body"], decisions["decisions"][0]["id"]) == ("Flag it.", "D-001")
    for answer, cause in zip(answers[6:], ("no skill named", "not a branch", "outside"), strict=True):
        assert answer.is_error and cause in answer.content[0].text


@pytest.mark.thorough
def test_pre_commit_stops_a_learned_mistake_in_what_is_staged(taught, decisis, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    decisis("init", "-C", taught.path, "--pre-commit")
    taught.commit({"tax.py": "RATE = 20\n"})
    subprocess.run(["pre-commit", "install"], cwd=taught.path, check=True, capture_output=True)

    def commit(files):
        taught.write(files)
        return subprocess.run(["git", "commit", "-a", "-m", "Tax"], cwd=taught.path, capture_output=True, text=True)

    stopped = commit(MISTAKE)

    assert stopped.returncode == 1 and "Prices are whole cents" in stopped.stderr
    assert commit({"tax.py": "RATE = 21\n", "untracked.py": MISTAKE["tax.py"]}).returncode == 0


def test_the_commit_hook_can_be_limited_to_paths(taught, decisis):
    taught.write(MISTAKE | {"notes/a.py": "A = 1\n"})
    taught.git("add", ".")

    elsewhere, there = (decisis("hook", "pre-commit", path, "-C", taught.path) for path in ("notes/", "tax.py"))

    assert (elsewhere.code, there.code) == (0, 1) and "1 changed file outside the given paths" in elsewhere.out


@pytest.mark.thorough
def test_an_agent_can_ask_for_staged_files_and_paths(taught):
    from mcp import Client

    from decisis.mcp import build_server

    taught.write(MISTAKE | {"other.py": "A = 1\n"})
    taught.git("add", ".")

    async def ask(*calls):
        async with Client(build_server(taught.path)) as client:
            return [await client.call_tool("review_change", {"staged": True, **call}) for call in calls]

    narrowed, wrong = asyncio.run(ask({"paths": ["tax.py"]}, {"head": "topic"}))

    files = [(file["path"], file["status"]) for file in narrowed.structured_content["files"]]
    assert files == [("other.py", "ignored"), ("tax.py", "reviewed")]
    assert wrong.is_error and "only one" in wrong.content[0].text


def test_the_published_hook_is_valid_for_pre_commit():
    from pre_commit.clientlib import load_manifest

    assert [hook["id"] for hook in load_manifest(Path(__file__).parents[2] / ".pre-commit-hooks.yaml")] == ["decisis"]


def test_claude_code_hears_of_the_file_that_it_edited_and_never_of_an_error(taught, decisis, monkeypatch, tmp_path):
    def hook(path):
        event = {"cwd": str(tmp_path), "tool_name": "Edit", "tool_input": {"file_path": str(path)}}
        monkeypatch.setattr(sys, "stdin", io.StringIO(json.dumps(event) if path else "?"))
        return decisis("hook")

    taught.write(MISTAKE)

    assert "tax.py:1: Prices are whole" in hook(taught.path / "tax.py").json["hookSpecificOutput"]["additionalContext"]
    assert [(r.code, r.out) for r in map(hook, (taught.path / "cart.py", tmp_path / "loose.py"))] == [(0, "")] * 2
    assert hook(None).code == 1
    taught.commit({})
    on_main(taught, {".decisis/config.yml": "ignroe: x\n"})
    assert hook(taught.path / "tax.py").code == 1
    assert "SKIP=decisis" in decisis("hook", "pre-commit", "-C", taught.path).err


def test_init_adds_to_what_is_there_and_only_once(decisis, repo):
    other = "# Ours\nrepos:\n-   repo: meta\n    hooks:\n    -   id: identity  # why\n"
    repo.write({".claude/settings.json": '\ufeff{"model": "x"}', ".pre-commit-config.yaml": other})

    for _ in range(2):
        assert decisis("init", "-C", repo.path, "--mcp", "--pre-commit", "--claude-hook").code == 0

    settings, config = (
        (repo.path / ".claude/settings.json").read_text(),
        (repo.path / ".pre-commit-config.yaml").read_text(),
    )
    assert json.loads(settings)["model"] == "x" and settings.count("decisis hook") == 1
    assert config.startswith(other) and [each["repo"] for each in yaml.safe_load(config)["repos"]] == ["meta", "local"]
    assert json.loads((repo.path / ".mcp.json").read_text())["mcpServers"]["decisis"]["args"] == ["mcp"]


def test_init_writes_nothing_if_a_file_is_damaged(decisis, repo):
    repo.write({".claude/settings.json": "{oops"})

    result = decisis("init", "-C", repo.path, "--mcp", "--claude-hook")

    assert result.code == 2 and ".claude/settings.json" in result.err
    assert repo.git("ls-files", "--others") == ".claude/settings.json"


def test_init_asks_a_person_and_tells_a_script(decisis, repo, monkeypatch):
    assert "--pre-commit" in decisis("init", "-C", repo.path).out
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\nn\nn\n"))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True, raising=False)

    decisis("init", "-C", repo.path)

    assert (repo.path / ".mcp.json").exists() and not (repo.path / ".pre-commit-config.yaml").exists()


@pytest.mark.parametrize(
    "saved",
    [
        "",
        "# Soon\r\n",
        "repos:  # none yet\nci: {}\n",
        "repos: []\n",
        "repos: [{repo: meta, hooks: [{id: identity}]}]",
        "repos:\n#  - id: decisis\n- repo: meta\n  hooks:\n  - id: identity\n    exclude: |\n      a\n      #b\n",
        "---\r\nx:\r\n- a\r\nrepos:\r\n  - repo: meta\r\n    hooks: [{id: a}]\r\n\r\n# CI\r\nci:\r\n     a: 1\r\n",
    ],
)
def test_pre_commits_config_keeps_its_lines_and_gains_the_hook_once(tmp_path, saved):
    integration = INTEGRATIONS["pre-commit"]
    (tmp_path / integration.path).write_bytes(saved.encode())

    text = integration.edited(tmp_path)

    (tmp_path / integration.path).write_bytes(text.replace("id: decisis\n", "id: 'decisis'\n").encode())
    assert yaml.safe_load(text)["repos"][-1]["hooks"][0]["stages"] == ["pre-commit"]
    assert integration.edited(tmp_path) is None and text.count("\r\n") == text.count("\n") * ("\r" in saved)
    assert "repos: [" in saved or set(saved.splitlines()) <= set(text.splitlines())


def test_json_keeps_its_layout_and_a_mere_mention_is_no_setup(decisis, repo):
    repo.write({".claude/settings.json": '{\r\n\t"permissions": {"allow": ["Bash(decisis hook)"]}\r\n}\r\n'})

    decisis("init", "-C", repo.path, "--claude-hook")

    assert b'\r\n\t\t"PostToolUse"' in (repo.path / ".claude/settings.json").read_bytes()


def test_the_server_says_what_it_lacks(decisis, tmp_path, monkeypatch):
    from mcp import Client

    from decisis.mcp import build_server

    async def ask():
        async with Client(build_server(tmp_path)) as client:
            return await client.call_tool("list_decisions", {})

    assert "not a git repository" in asyncio.run(ask()).content[0].text
    monkeypatch.delitem(sys.modules, "decisis.mcp")
    monkeypatch.delattr("mcp.server.MCPServer")
    assert "extra `mcp`" in decisis("mcp").err
