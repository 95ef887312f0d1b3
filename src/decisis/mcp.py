"""`decisis mcp`: an MCP server that offers the review, the skills and the decisions to a coding agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from decisis.config import config_of, read_overrides
from decisis.context import Context
from decisis.environment import Environment
from decisis.errors import DecisisError, UsageError
from decisis.git.change import DiffLine, FileChange, Hunk
from decisis.git.clone import find_clone, work_tree
from decisis.git.repository import Repository, read_or_empty
from decisis.knowledge.index import SkillIndex
from decisis.knowledge.load import decisions_in_force, load_skills
from decisis.review.local import review_local

_MAX_SKILLS = 20
_TOPIC_CHARACTERS = 20_000
_READ_ONLY = ToolAnnotations(read_only_hint=True)


def build_server(folder: Path) -> MCPServer:
    """The docstrings of the tools below are sent to the agent as their descriptions."""
    env = Environment.read()
    redact = env.redactor()
    server = MCPServer(
        "decisis",
        instructions="This team's review knowledge. Ask for the skills before you edit files, and review when done.",
        log_level="WARNING",
    )

    @contextmanager
    def repository() -> Iterator[Path]:
        """Finds the repository on each call, because a client shows a tool's error but not a failure to start."""
        try:
            yield find_clone(folder).folder.resolve()
        except (DecisisError, OSError) as error:
            raise ToolError(redact(str(error))) from error

    @server.tool(annotations=_READ_ONLY)
    def review_change(
        base: str | None = None,
        head: str | None = None,
        use_model: bool = False,
        staged: bool = False,
        paths: list[str] | None = None,
        fresh: bool = False,
    ) -> dict[str, Any]:
        """Review uncommitted work and the commits since the default branch, or the range from `base` to `head`.

        `staged` reviews only what `git commit` would commit. `paths` limits the review to these files and folders,
        given from the repository's root or as absolute paths.

        By default only the free static checks and the team's rules run. `use_model` adds three reviewers and a
        verifier, which takes minutes and costs money. An unchanged change gets its earlier review at no cost, unless
        `fresh` is set. Only the outcome `complete` means that everything that was asked for was read.
        """
        with repository() as root:
            overrides = read_overrides(env, {"model": None if use_model else "none"})
            context = Context.create(env, overrides, is_log=True)
            report = review_local(root, base, head, context, staged=staged, paths=paths or (), fresh=fresh)
            context.log.record_report(report)
            return report.model_dump(mode="json", exclude={"dropped", "reading", "settings"})

    @server.tool(annotations=_READ_ONLY)
    def skills_for_files(paths: list[str]) -> dict[str, Any]:
        """The review skills that apply to these files, best first. The files need not exist yet."""
        with repository() as root, work_tree(root) as tree:
            files = [_as_added(tree.repo, tree.commit, _relative(path, root)) for path in paths]
            config = config_of(tree, env)
            skills, notices = SkillIndex(tree.repo, env.cache).find(tree.commit, config, files, {})
        listed = [{"name": s.name, "description": s.description, "lenses": s.lenses} for s in skills[:_MAX_SKILLS]]
        return {"skills": redact.strings(listed), "notices": [*config.shared_problems, *notices]}

    @server.tool(annotations=_READ_ONLY)
    def show_skill(name: str) -> dict[str, Any]:
        """One skill's text, scope, source and rule."""
        with repository() as root, work_tree(root) as tree:
            skills, _ = load_skills(tree, config_of(tree, env))
            if name not in skills:
                raise UsageError(f"There is no skill named `{name}`. Take a name from skills_for_files.")
        return dict(redact.strings(asdict(skills[name])))

    @server.tool(annotations=_READ_ONLY)
    def list_decisions() -> dict[str, Any]:
        """The team's recorded decisions and ADRs that are in force."""
        with repository() as root, work_tree(root) as tree:
            config = config_of(tree, env)
            decisions, notices = decisions_in_force(tree, config)
        return {
            "decisions": redact.strings(list(map(asdict, decisions))),
            "notices": [*config.shared_problems, *notices],
        }

    return server


def _relative(path: str, root: Path) -> str:
    whole = Path(root, path)
    whole = whole.parent.resolve() / whole.name
    if not whole.is_relative_to(root):
        raise UsageError(f"{path} is outside the repository.")
    return whole.relative_to(root).as_posix()


def _as_added(repo: Repository, commit: str, path: str) -> FileChange:
    """Presents a file as newly added, because skills are ranked by the words of a change."""
    text = read_or_empty(repo, commit, path)[:_TOPIC_CHARACTERS]
    return FileChange(path, path, "added", "text", (Hunk("", (DiffLine(text, None, 1),)),))
