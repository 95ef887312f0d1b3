"""The settings. Flags and Action inputs override DECISIS_* variables, which override .decisis/config.yml."""

import difflib
import re
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, PrivateAttr, ValidationError, field_validator
from pydantic_core import ErrorDetails

from decisis.environment import Environment
from decisis.errors import UnreadableError, UsageError
from decisis.git.repository import Repository
from decisis.git.tree import Tree
from decisis.models import AnyCase, FailOn, Frozen, Severity, Usage, is_at_least
from decisis.shared import SharedRepo, fetch_shared
from decisis.text.documents import parse_mapping
from decisis.text.globs import path_matcher, split_patterns

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]

Role = Literal["correctness", "performance", "contract", "verifier", "judge", "learner", "fixer"]
ROLES: tuple[Role, ...] = get_args(Role)
Effort = Literal["low", "medium", "high", "xhigh", "max"]
Limit = Annotated[float, Field(gt=0, allow_inf_nan=False)]

HOME = ".decisis"
CONFIGS = (f"{HOME}/config.yml", f"{HOME}/config.yaml")

_NULLS = ("", "~", "null")
_EXTENDS = re.compile(r"\w[\w-]*/(?!\.\.?(@|$))[\w.-]+(@\w[\w./+-]*)?", re.ASCII)
_MOST_SHARED = 5


class Price(Frozen):
    """Dollars per million tokens."""

    input: Dollars
    output: Dollars
    cache_write: Dollars
    cache_read: Dollars
    over_100k: "Price | None" = None  # The price for a prompt of over 100,000 tokens, if it differs.

    def cost(self, usage: Usage) -> float:
        price = self._for(usage.prompt_tokens)
        return (
            usage.input_tokens * price.input
            + usage.output_tokens * price.output
            + usage.cache_write_tokens * price.cache_write
            + usage.cache_read_tokens * price.cache_read
        ) / 1e6

    def uncached(self, prompt_tokens: int) -> float:
        """What a prompt costs when none of it is in the cache."""
        price = self._for(prompt_tokens)
        return prompt_tokens * max(price.input, price.cache_write) / 1e6

    def per_output_token(self, prompt_tokens: int) -> float:
        """Never zero, so that dollars can be divided by it."""
        return max(self._for(prompt_tokens).output, 1e-6) / 1e6

    def times(self, factor: float) -> "Price":
        rates = {name: rate * factor for name, rate in self if name != "over_100k"}
        return Price(**rates, over_100k=self.over_100k and self.over_100k.times(factor))

    def _for(self, prompt_tokens: int) -> "Price":
        return self.over_100k if self.over_100k and prompt_tokens > 100_000 else self


class RoleSettings(Frozen):
    model: str | None = None
    effort: Annotated[Effort | None, AnyCase] = None


class Config(Frozen):
    extends: str = ""
    model: str = "claude-sonnet-5-6"
    effort: Annotated[Effort, AnyCase] = "high"
    roles: dict[Role, RoleSettings] = Field(default_factory=dict)
    budget_usd: Limit = 5
    timeout_s: Limit = 1200
    max_turns: PositiveInt = 20
    concurrency: PositiveInt = 15
    ignore: tuple[str, ...] = ()
    max_comments: NonNegativeInt = 10
    min_severity: Annotated[Severity, AnyCase] = "important"
    fail_on: Annotated[FailOn, AnyCase] = "never"
    language: str = "English"
    verify: bool = True
    review_drafts: bool = False
    skip_label: str = "decisis-skip"
    skip_authors: tuple[str, ...] = ()
    check_run: bool = False
    skills_dir: str = ".claude/skills"
    learn: Annotated[Literal["pr", "commit", "off"], AnyCase] = "pr"
    learn_budget_usd: Limit = 10
    test_command: str = ""
    test_timeout_s: Limit = 600
    fix_attempts: Annotated[int, Field(ge=1, le=10)] = 3
    strict_tools: bool = True
    prices: dict[str, Price] = Field(default_factory=dict)

    # What came of following `extends`. These are private so that no file can set them.
    _shared: tuple[SharedRepo, ...] = PrivateAttr(())
    _shared_problems: tuple[str, ...] = PrivateAttr(())

    @field_validator("extends")
    @classmethod
    def _names_a_repository(cls, name: str) -> str:
        if name and not _EXTENDS.fullmatch(name.strip()):
            raise ValueError("it must be `owner/repo` or `owner/repo@ref`")
        return name.strip()

    @field_validator("ignore", mode="before")
    @classmethod
    def _split_string(cls, value: Any) -> Any:
        return split_patterns(value) if isinstance(value, str) else value

    @field_validator("skip_authors", mode="before")
    @classmethod
    def _split_names(cls, value: Any) -> Any:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("ignore")
    @classmethod
    def _valid_patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        path_matcher(patterns)
        return patterns

    @field_validator("skills_dir")
    @classmethod
    def _inside_the_repository(cls, folder: str) -> str:
        parts = [part for part in folder.replace("\\", "/").split("/") if part not in ("", ".")]
        if not parts or folder.startswith("/") or ".." in parts or ".git" in map(str.lower, parts):
            raise ValueError("it must name a folder inside the repository")
        return "/".join(parts)

    @property
    def shared(self) -> tuple[SharedRepo, ...]:
        """The repositories that `extends` leads to, the nearest first."""
        return self._shared

    @property
    def shared_problems(self) -> tuple[str, ...]:
        """A sentence for each of them that could not be read."""
        return self._shared_problems

    def shared_repo(self, slug: str) -> SharedRepo:
        return next(repo for repo in self._shared if repo.slug == slug)

    @property
    def wants_model(self) -> bool:
        return self.model.lower() != "none"

    @property
    def shown_from(self) -> Severity:
        """The lowest severity that is shown: `min_severity`, or `fail_on` if that is lower."""
        if self.fail_on == "never" or is_at_least(self.fail_on, self.min_severity):
            return self.min_severity
        return self.fail_on

    @property
    def digest(self) -> str:
        """A digest of the settings that decide what is reported. If it changes, a review starts afresh."""
        return f"{zlib.crc32(repr((self.shown_from, self.ignore, self.verify)).encode()):08x}"

    def is_ignored(self, path: str) -> bool:
        return path_matcher(self.ignore)(path)

    def skips_author(self, login: str) -> bool:
        """An App's `[bot]` can be left off its name, as it is on GitHub's pages."""
        names = {name.strip().removeprefix("@").casefold() for name in self.skip_authors}
        return not names.isdisjoint((login.casefold(), login.casefold().removesuffix("[bot]")))

    def model_for(self, role: Role) -> str:
        return self.roles.get(role, RoleSettings()).model or self.model

    def effort_for(self, role: Role) -> Effort:
        return self.roles.get(role, RoleSettings()).effort or self.effort


_TABLES: dict[str, type[BaseModel]] = {"roles": RoleSettings, "prices": Price}


def read_overrides(env: Environment, flags: Mapping[str, Any]) -> Config:
    """Reads the flags or Action inputs, and the DECISIS_* variables. All other keys stay unset."""
    env.check()
    values, origins = {}, {}
    for key in Config.model_fields:
        name = f"DECISIS_{key.upper()}"
        if flags.get(key) is not None:
            values[key], origins[key] = flags[key], f"The option {key.replace('_', '-')}"
        elif name in env.variables:
            values[key], origins[key] = env.variables[name], name
    return _validated(values, origins)


def load_config(repo: Repository, commit: str, overrides: Config, env: Environment, max_age_s: float = 0) -> Config:
    """Reads a commit's config file, with the overrides above it and the configs that it extends below it.

    A shared repository is not fetched again within `max_age_s`.
    """
    config = _read_file(repo, commit, _given(overrides))
    values, name = _given(config), config.extends
    shared: list[SharedRepo] = []
    problems = []
    # A chain that comes back to a repository ends there, since all of it has been read.
    while name and name.partition("@")[0].lower() not in (each.slug.lower() for each in shared):
        if len(shared) == _MOST_SHARED:
            raise UsageError(f"`extends` leads through more than {_MOST_SHARED} repositories. Shorten the chain.")
        found, problem = fetch_shared(name, repo.git, env, max_age_s)
        problems += [problem] if problem else []
        if found is None:
            break
        with found.open() as tree:
            try:
                theirs = _read_file(tree.repo, tree.commit, {})
            except UsageError as error:
                raise UsageError(f"In {name}, which `extends` names: {error}") from error
        inherited, withheld = _inherited(theirs)
        tables = {key: inherited[key] | values[key] for key in _TABLES if key in inherited and key in values}
        values, name = inherited | values | tables, theirs.extends
        shared.append(replace(found, skills_dir=theirs.skills_dir, not_inherited=withheld))
    config = Config.model_validate(values)
    config._shared, config._shared_problems = tuple(shared), tuple(problems)
    return config


def config_of(tree: Tree, env: Environment) -> Config:
    """Reads the config, for the commands that have no flag for a setting."""
    return load_config(tree.repo, tree.commit, read_overrides(env, {}), env)


def _read_file(repo: Repository, commit: str, overrides: dict[str, Any]) -> Config:
    path = config_file(repo, commit)
    if path is None:
        return Config.model_validate(overrides)
    try:
        written = parse_mapping(repo.read(commit, path))
    except (ValueError, UnreadableError) as error:
        raise UsageError(f"{path} cannot be read: {str(error).rstrip('.')}.") from error
    if repo.decoded(commit, path).is_guess and not str(written).isascii():  # A pattern may be misread.
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8.")
    values = _normalised(written) | overrides
    return _validated(values, dict.fromkeys(values, path))


def _given(config: Config) -> dict[str, Any]:
    return {key: getattr(config, key) for key in config.model_fields_set}


def _inherited(shared: Config) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The settings that a shared config passes on, and the names of those that would run or push something here."""
    given = _given(shared)
    acts = {"test_command": bool(shared.test_command), "learn": shared.learn == "commit"}
    withheld = tuple(key for key in acts if acts[key])
    return {key: given[key] for key in given if key not in (*withheld, "extends", "skills_dir")}, withheld


def config_file(repo: Repository, commit: str) -> str | None:
    """Returns the path of a commit's config file, with links resolved, or None if there is none."""
    folders = [name for name in repo.top_names(commit) if name.lower() == HOME]
    listing = repo.git.run("ls-tree", "-r", "--full-tree", commit, "--", *folders) if folders else b""
    # Following links takes a listing of the whole commit, which is slow in a large one.
    if re.search(rb"(?m)^120000 ", listing):
        tree = Tree(repo, commit)
        try:
            found = sorted({tree.locate(path) for path in CONFIGS if tree.is_file(path)})
        except UnreadableError as error:
            raise UsageError(f"The config cannot be read: {str(error).rstrip('.')}.") from error
    else:
        found = [path for folder in folders for path in repo.blob_ids(commit, folder) if path.lower() in CONFIGS]
    if len(found) > 1:
        raise UsageError(f"There are two config files, {found[0]} and {found[1]}. Keep one.")
    return found[0] if found else None


def _validated(values: dict[str, Any], origins: Mapping[str, str]) -> Config:
    """`origins` says for each key where its value was given, for the error message."""
    for key in _TABLES:
        if isinstance(values.get(key), str):
            try:
                values |= _normalised({key: parse_mapping(values[key])})
            except ValueError as error:
                raise UsageError(f"{origins[key]}: `{key}` cannot be read: {error}.") from error
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        problems = (f"{origins[str(found['loc'][0])]}: {_explain(found)}" for found in error.errors()[:5])
        raise UsageError(" ".join(dict.fromkeys(problems))) from error


def _normalised(value: Any, *, names_are_keys: bool = True) -> Any:
    """Puts keys in lower case with underscores, and drops empty values. Model names are left as they are."""
    if isinstance(value, list):
        return [item for item in value if item != ""]
    if not isinstance(value, dict):
        return value
    items = ((key.lower().replace("-", "_") if names_are_keys else key, item) for key, item in value.items())
    return {
        key: _normalised(item, names_are_keys=key != "prices")
        for key, item in items
        if item not in _NULLS or key not in (*Config.model_fields, *ROLES)
    }


def _explain(error: ErrorDetails) -> str:
    where = [str(part) for part in error["loc"] if part != "[key]"]
    key = ".".join(where)
    if key == "provider":
        return "no file may choose the provider. Use the Action's input `provider`, or DECISIS_PROVIDER."
    if error["type"] == "extra_forbidden" or error["loc"][-1] == "[key]":
        known = ROLES if len(where) == 2 else list(_TABLES.get(where[0], Config).model_fields)
        nearest = difflib.get_close_matches(where[-1], known, n=1) or [name for name in known if where[-1] in name]
        return f"unknown key `{key}`." + (f" Did you mean `{nearest[0]}`?" if nearest else "")
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"`{key}` is wrong: {problem.replace('valid tuple', 'list')}."
