"""Adds decisis to a repository's MCP servers and hooks. What those files hold already is kept."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from decisis.domain.errors import UsageError

_PRE_COMMIT = {
    "id": "decisis",
    "name": "decisis",
    "entry": "decisis hook pre-commit",
    "language": "system",
    "pass_filenames": False,
    "always_run": True,
}


def _add_server(settings: Any) -> None:
    settings.setdefault("mcpServers", {})["decisis"] = {"command": "decisis", "args": ["mcp"]}


def _add_claude_hook(settings: Any) -> None:
    hook = {"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "decisis hook", "timeout": 60}]}
    settings.setdefault("hooks", {}).setdefault("PostToolUse", []).append(hook)


def _add_pre_commit(settings: Any) -> None:
    settings.setdefault("repos", []).append({"repo": "local", "hooks": [dict(_PRE_COMMIT)]})


@dataclass(frozen=True, slots=True)
class Integration:
    question: str
    path: str
    sign: str  # In a file that has it already.
    add: Callable[[Any], None]
    next_step: str = ""

    def is_in(self, root: Path) -> bool:
        return (root / self.path).exists() and self.sign.encode() in (root / self.path).read_bytes()

    def edited(self, root: Path) -> str | None:
        """The file's new text, or None if there is nothing to add."""
        file = root / self.path
        if self.is_in(root):
            return None
        try:
            text = file.read_text("utf-8-sig") if file.exists() else ""
            return self._edited_json(text) if file.suffix == ".json" else self._edited_yaml(text)
        except (ValueError, YAMLError, AttributeError, TypeError) as error:
            raise UsageError(
                f"{self.path} cannot be extended, so nothing was written. Mend it first: {error}"
            ) from error

    def _edited_json(self, text: str) -> str:
        self.add(settings := json.loads(text.strip() or "{}"))
        return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"

    def _edited_yaml(self, text: str) -> str:
        yaml, out = YAML(), io.StringIO()
        yaml.preserve_quotes, yaml.width = True, 4096
        settings, indent, offset = load_yaml_guess_indent(text, yaml=yaml)
        if settings is None:
            settings = {}
            out.write(f"{text.rstrip()}\n".lstrip())
        yaml.indent(sequence=indent or 4, offset=2 if offset is None else offset)
        self.add(settings)
        yaml.dump(settings, out)
        return out.getvalue()


INTEGRATIONS = {
    "mcp": Integration(
        "Offer the review and the skills to coding agents, as an MCP server?",
        ".mcp.json",
        '"decisis"',
        _add_server,
        "Install decisis with its extra `mcp`.",
    ),
    "pre-commit": Integration(
        "Run the static review before each commit, with pre-commit?",
        ".pre-commit-config.yaml",
        "id: decisis",
        _add_pre_commit,
        "Run `pre-commit install`.",
    ),
    "claude-hook": Integration(
        "Run the static review after each edit by Claude Code?",
        ".claude/settings.json",
        "decisis hook",
        _add_claude_hook,
    ),
}
