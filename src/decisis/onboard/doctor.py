"""The `doctor` command: looks at the work tree and the credentials, and says what is missing."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from rich.text import Text

from decisis.analysis.rules.format import Rule, parse
from decisis.config import HOME, ROLES, Config, Effort, config_file, load_config, read_overrides
from decisis.environment import Access, Environment, Federation, Key
from decisis.errors import DecisisError, UsageError
from decisis.git.clone import work_tree
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.knowledge.decisions import load_decisions
from decisis.knowledge.instructions import load_instructions
from decisis.knowledge.prompts import OVERRIDES, Prompts, load_prompts, model_of
from decisis.knowledge.skills import load_skills, skills_out_of_reach
from decisis.knowledge.unused import unused_files
from decisis.llm.client import Client
from decisis.llm.messages import EffortError, Request
from decisis.onboard.init import has_placeholder
from decisis.render.console import Console
from decisis.render.terminal import styled
from decisis.review.answers import REVIEW_TOOLS
from decisis.text.documents import parse_mapping
from decisis.text.masking import Redactor
from decisis.text.words import counted

# `missing` is something that decisis can run without.
Diagnosis = tuple[Literal["ok", "missing", "wrong"], str]
_TRY_SECONDS = 60
_COLOURS = {"ok": "green", "missing": "yellow", "wrong": "red"}
_MODEL_ACCESS = re.compile(r"anthropic-api-key|ANTHROPIC_(API_KEY|AUTH_TOKEN|FEDERATION_RULE_ID)|(?i:provider:)")


def doctor_command(folder: Path) -> int:
    """Prints a line for each diagnosis, and returns the exit code."""
    env = Environment.read()
    redact, wrong = env.redactor(), False
    for state, message in _diagnoses(folder, env, redact):
        Console(redact).show(Text.assemble((f"{state:<8}", _COLOURS[state]), styled(redact(message))))
        wrong |= state == "wrong"
    return 2 if wrong else 0


def _diagnoses(folder: Path, env: Environment, redact: Redactor) -> Iterator[Diagnosis]:
    config: Config | None = None  # None if it is wrong, since it is then not known which models to try.
    try:
        overrides = config = read_overrides(env, {})
        with work_tree(folder) as tree:
            yield "ok", "git repository"
            yield from _check_workflows(tree.repo, tree.commit)
            try:
                config = load_config(tree.repo, tree.commit, overrides)
            except UsageError:
                config = None
                raise
            yield "ok", f"config: {config_file(tree.repo, tree.commit) or 'the defaults'}"
            yield from _check_knowledge(tree, config.skills_dir)
            yield from _check_prompt_models(load_prompts(tree), config)
    except DecisisError as error:
        yield "wrong", str(error)
    for service in (_check_models(env, config, redact) if config else (), _check_github(folder, env)):
        try:
            yield from service
        except DecisisError as error:
            yield "wrong", str(error)


def _check_knowledge(tree: Tree, folder: str) -> Iterator[Diagnosis]:
    skills, problems = load_skills(tree, folder)
    yield "ok", f"{counted(len(skills), 'skill')}, {sum(bool(s.file) for s in skills.values())} of them yours"
    problems += skills_out_of_reach(tree, folder)
    problems += unused_files(tree, folder)
    for skill in skills.values():
        if skill.file and skill.rules:
            problems += (f"A rule of the skill {skill.name} is invalid: {why}." for why in parse(skill.rules, Rule)[1])
    yield from (("wrong", problem) for problem in problems)
    # These files may be meant for other tools, so a problem is not `wrong`. Only the root's instructions are tried.
    notices = (*load_instructions(tree.repo, tree.commit, [HOME])[1], *load_decisions(tree)[1])
    yield from (("missing", notice) for notice in notices)


def _check_prompt_models(prompts: Prompts, config: Config) -> Iterator[Diagnosis]:
    """Finds the prompts that run on another model than the one that they were validated on."""
    validated = {name: prompts.validated_model(name) for name in prompts}
    if not config.wants_model:
        return
    for name, validated_on in validated.items():
        if validated_on and validated_on != (model := model_of(name, config)):
            advice = f"Measure it with `decisis eval`, then set `validated_model` in {OVERRIDES}/{name}.md."
            yield "wrong", f"The {name} prompt was validated on {validated_on}, but runs on {model}. {advice}"
    never = sum(not validated_on for validated_on in validated.values())
    yield "ok", f"{counted(len(validated), 'prompt')}, {never} of them never validated on a model"


def _check_workflows(repo: Repository, commit: str) -> Iterator[Diagnosis]:
    found = False
    for path in repo.files(commit):
        if not (path.startswith(".github/workflows/") and path.endswith((".yml", ".yaml"))):
            continue
        text = repo.read(commit, path)
        try:
            workflow = parse_mapping(text)
        except ValueError as error:
            yield "wrong", f"{path} cannot be read: {error}."
            continue
        jobs = filter(_runs_decisis, _as_dict(workflow.get("jobs")).values())
        diagnoses = [_check_job(path, job, job.get("permissions", workflow.get("permissions")), text) for job in jobs]
        found |= bool(diagnoses)
        yield from dict.fromkeys(diagnoses)
    if not found:
        yield "missing", "No workflow runs decisis. `decisis init OWNER/REPO@REF` writes one."


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _runs_decisis(job: Any) -> bool:
    steps = map(_as_dict, _as_dict(job).get("steps", ()))
    return any("decisis" in str(s.get("uses")).lower() or "anthropic-api-key" in _as_dict(s.get("with")) for s in steps)


def _check_job(path: str, job: dict[str, Any], permissions: Any, text: str) -> Diagnosis:
    def may_write(scope: str) -> bool:
        return permissions == "write-all" or _as_dict(permissions).get(scope) == "write"

    if has_placeholder(text):
        return "wrong", f"{path} does not say where the action lives. Run `decisis init --force OWNER/REPO@REF`."
    if not may_write("pull-requests"):
        return "wrong", f"{path} cannot post. Add `pull-requests: write` to the job's `permissions:`."
    if "'learn'" in str(job.get("if")) and not may_write("contents"):
        return "wrong", f"{path} cannot store what it learns. Add `contents: write` to the job's `permissions:`."
    if not _MODEL_ACCESS.search(text):
        return "missing", f"{path} passes no `anthropic-api-key` and no `provider`, so it needs `model: none`."
    if "ANTHROPIC_FEDERATION_RULE_ID" in text and not may_write("id-token"):
        return "wrong", f"{path} cannot prove its identity. Add `id-token: write` to the job's `permissions:`."
    return "ok", f"workflow: {path} (the repository's secrets cannot be checked from here)"


def _check_models(env: Environment, config: Config, redact: Redactor) -> Iterator[Diagnosis]:
    if not config.wants_model:
        yield "ok", "`model: none`, so reviews are static"
    elif not env.has_model:
        yield "missing", "ANTHROPIC_API_KEY is not set, so reviews from this shell are static."
    else:
        client = Client(env, config, redact)
        efforts: dict[str, dict[Effort, None]] = {}
        for role in ROLES:
            efforts.setdefault(config.model_for(role), {})[config.effort_for(role)] = None
        for model in efforts:
            asyncio.run(_try_model(client, model, efforts[model]))
            yield "ok", f"{_credential(env.access, env.provider)} may use {model}"
            if not client.price(model):
                yield "missing", f"The price of {model} is unknown. Add it under `prices` to see what reviews cost."


def _credential(access: Access, provider: str) -> str:
    if isinstance(access, Key):
        return access.variable
    return "The workload identity" if isinstance(access, Federation) else f"The account on {provider.title()}"


async def _try_model(client: Client, model: str, efforts: Iterable[Effort]) -> None:
    """Asks for one token with a review's own parameters and tools, which reveals missing credit or features."""
    try:
        for effort in efforts:
            request = Request(model, effort, REVIEW_TOOLS, ("This tests the connection.",), "Hello.", "Say hello.")
            async with asyncio.timeout(_TRY_SECONDS):
                try:
                    await client.reply(request)
                except EffortError:  # A review would repeat it without `effort` too.
                    await client.reply(request)
    except TimeoutError as error:
        raise DecisisError(f"{model} did not answer within {_TRY_SECONDS} s. Check the network.") from error
    finally:
        await client.close()


def _check_github(folder: Path, env: Environment) -> Iterator[Diagnosis]:
    if not env.github_token:
        yield "missing", "GITHUB_TOKEN is not set. `review --pr` needs it to post, and for a private repository."
        return
    from decisis.github.address import connect, repository_slug

    slug = repository_slug(folder, env)
    connect(env, slug).repository()
    yield "ok", f"GITHUB_TOKEN can read {slug}"
