"""Adds decisis to a repository's MCP servers and hooks. What those files hold already is kept."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from decisis.errors import UsageError

_BOM = "\ufeff"
_PRE_COMMIT = """\
- repo: local
  hooks:
    - id: decisis
      name: decisis
      entry: decisis hook pre-commit
      language: system
      pass_filenames: false
      always_run: true
      stages: [pre-commit]
"""


def _with_server(text: str) -> str | None:
    settings = json.loads(text.strip() or "{}")
    if "decisis" in (servers := settings.setdefault("mcpServers", {})):
        return None
    servers["decisis"] = {"command": "decisis", "args": ["mcp"]}
    return _indented_like(text, settings)


def _with_claude_hook(text: str) -> str | None:
    settings = json.loads(text.strip() or "{}")
    groups = settings.setdefault("hooks", {}).setdefault("PostToolUse", [])
    if any("decisis hook" in hook.get("command", "") for group in groups for hook in group.get("hooks", ())):
        return None
    groups.append({"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "decisis hook", "timeout": 60}]})
    return _indented_like(text, settings)


def _indented_like(text: str, settings: Any) -> str:
    first = re.search(r'(?m)^[ \t]+(?=")', text)
    return json.dumps(settings, indent=first[0] if first else 2, ensure_ascii=False) + "\n"


def _with_pre_commit(text: str) -> str | None:
    settings = yaml.safe_load(text) or {}
    repos = settings.get("repos") or []
    if any(hook.get("id") == "decisis" for repo in repos for hook in repo.get("hooks", ())):
        return None
    edited = _with_last_repo(f"{text.removesuffix(chr(10))}\n" if text else "")
    if yaml.safe_load(edited) != settings | {"repos": [*repos, *yaml.safe_load(_PRE_COMMIT)]}:
        raise ValueError("`repos` is not a plain list")
    return edited


def _with_last_repo(text: str) -> str:
    """Inserts text, because writing the parsed file back would lay out its other lines anew."""
    root = yaml.compose(text)
    repos = next((value for key, value in (root.value if root else ()) if key.value == "repos"), None)
    if repos is None:
        return f"{text}repos:\n{indent(_PRE_COMMIT, '  ')}"
    if not repos.value:
        rest_of_line, _, rest = text[repos.end_mark.index :].partition("\n")
        return f"{text[: repos.start_mark.index].rstrip(' ')}{rest_of_line}\n{indent(_PRE_COMMIT, '  ')}{rest}"
    if repos.flow_style:
        end = repos.value[-1].end_mark.index
        return f"{text[:end]}, {json.dumps(yaml.safe_load(_PRE_COMMIT)[0])}{text[end:]}"
    lines, last = text.split("\n"), repos.end_mark.line
    # Comments and blank lines belong to the next key.
    while lines[last - 1].startswith("#") or not lines[last - 1].strip():
        last -= 1
    dash = re.compile(r"(?m)^ *(?=-)").search(text, text.rfind("\n", 0, repos.start_mark.index) + 1)
    return "\n".join([*lines[:last], indent(_PRE_COMMIT.rstrip(), dash[0] if dash else ""), *lines[last:]])


@dataclass(frozen=True, slots=True)
class Integration:
    question: str
    path: str
    add: Callable[[str], str | None]  # Returns the file's text with decisis added, or None if it is there already.
    next_step: str = ""

    def edited(self, root: Path) -> str | None:
        """Returns the file's new text, with the line ends that it had, or None if there is nothing to add."""
        file = root / self.path
        try:
            saved = file.read_bytes().decode() if file.exists() else ""
            text = self.add(saved.removeprefix(_BOM).replace("\r\n", "\n"))
        except (ValueError, yaml.YAMLError, AttributeError, TypeError) as error:
            cause = "it lacks the usual structure." if isinstance(error, AttributeError | TypeError) else error
            raise UsageError(
                f"{self.path} cannot be extended, so nothing was written. Mend it first: {cause}"
            ) from error
        return text.replace("\n", "\r\n") if text and "\r\n" in saved else text


INTEGRATIONS = {
    "mcp": Integration(
        "Offer the review and the skills to coding agents, as an MCP server?",
        ".mcp.json",
        _with_server,
        "Install decisis with its extra `mcp`.",
    ),
    "pre-commit": Integration(
        "Run the static review before each commit, with pre-commit?",
        ".pre-commit-config.yaml",
        _with_pre_commit,
        "Run `pre-commit install`.",
    ),
    "claude-hook": Integration(
        "Run the static review after each edit by Claude Code?",
        ".claude/settings.json",
        _with_claude_hook,
    ),
}
