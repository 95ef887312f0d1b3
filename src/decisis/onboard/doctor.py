"""The `doctor` command: looks at the work tree and the credentials, and says what is missing."""

import asyncio
from collections.abc import Iterable, Iterator
from pathlib import Path

from rich.text import Text

from decisis.analysis.rules.format import Rule, parse
from decisis.config import HOME, ROLES, Config, Effort, config_file, load_config, read_overrides
from decisis.environment import Access, Environment, Federation, Key
from decisis.errors import DecisisError, UsageError
from decisis.git.clone import work_tree
from decisis.git.tree import Tree
from decisis.knowledge.instructions import load_instructions
from decisis.knowledge.load import decisions_in_force, load_skills
from decisis.knowledge.prompts import OVERRIDES, Prompts, load_prompts, model_of
from decisis.knowledge.skills import skills_out_of_reach
from decisis.knowledge.unused import unused_files
from decisis.llm.client import Client
from decisis.llm.messages import EffortError, Request
from decisis.onboard.workflows import Diagnosis, check_workflows
from decisis.render.console import Console
from decisis.render.terminal import styled
from decisis.review.answers import REVIEW_TOOLS
from decisis.text.masking import Redactor

_TRY_SECONDS = 60
_COLOURS = {"ok": "green", "missing": "yellow", "wrong": "red"}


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
            try:
                config = load_config(tree.repo, tree.commit, overrides, env)
            except UsageError as error:
                config = None
                yield "wrong", str(error)
            is_enterprise = env.github_url.endswith("/api/v3")
            yield from check_workflows(tree, config or overrides, on_enterprise_server=is_enterprise)
            if config:
                yield "ok", f"config: {config_file(tree.repo, tree.commit) or 'the defaults'}"
                yield from _check_shared(config)
                yield from _check_knowledge(tree, config)
                yield from _check_prompt_models(load_prompts(tree), config)
    except DecisisError as error:
        yield "wrong", str(error)
    for service in (_check_models(env, config, redact) if config else (), _check_github(folder, env)):
        try:
            yield from service
        except DecisisError as error:
            yield "wrong", str(error)


def _check_shared(config: Config) -> Iterator[Diagnosis]:
    yield from (("wrong", problem) for problem in config.shared_problems)
    for repo in config.shared:
        yield "ok", f"extends: {repo.slug} at {repo.commit[:7]}"
        for key in (key for key in repo.not_inherited if key not in config.model_fields_set):
            yield "missing", f"`{key}` in {repo.slug} holds only there. To use it, set it in this repository's config."


def _check_knowledge(tree: Tree, config: Config) -> Iterator[Diagnosis]:
    skills, problems = load_skills(tree, config)
    own, shared = sum(skill.is_own for skill in skills.values()), sum(bool(skill.shared) for skill in skills.values())
    counts = {"built in": len(skills) - own - shared, "of your own": own, "shared": shared}
    yield "ok", "skills: " + ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    problems += skills_out_of_reach(tree, config.skills_dir)
    problems += unused_files(tree, config.skills_dir)
    for skill in skills.values():
        if skill.file and skill.rules:
            problems += (f"A rule of the skill {skill.name} is invalid: {why}." for why in parse(skill.rules, Rule)[1])
    yield from (("wrong", problem) for problem in problems)
    # These files may be meant for other tools, so a problem is not `wrong`. Only the root's instructions are tried.
    notices = (*load_instructions(tree.repo, tree.commit, [HOME])[1], *decisions_in_force(tree, config)[1])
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


def _check_models(env: Environment, config: Config, redact: Redactor) -> Iterator[Diagnosis]:
    if not config.wants_model:
        yield "ok", "`model: none`, so reviews are static"
    elif not env.has_model:
        yield "missing", "Reviews from this shell run only the static checks. Set ANTHROPIC_API_KEY for the rest."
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
        yield "missing", "From this shell, `review --pr` cannot post, or read a private repository. Set GITHUB_TOKEN."
        return
    from decisis.github.address import connect, repository_slug

    slug = repository_slug(folder, env)
    connect(env, slug).repository()
    yield "ok", f"GITHUB_TOKEN can read {slug}"
