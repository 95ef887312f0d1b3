"""Builds the Config: flags and Action inputs over DECISIS_* variables over the file."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from decisis.adapters.git_workspace import GitWorkspace
from decisis.context.unused import CONFIGS, HOME
from decisis.domain.config import ROLES, Config, RoleSettings
from decisis.domain.documents import parse_mapping
from decisis.domain.errors import UnreadableError, UsageError
from decisis.domain.tree import Tree
from decisis.domain.usage import Price

_NULLS = ("", "~", "null")
_TABLES: dict[str, type[BaseModel]] = {"roles": RoleSettings, "prices": Price}


def config_file(workspace: GitWorkspace, commit: str) -> str | None:
    """Its real path, which is another where a link leads to it."""
    folders = [name for name in workspace.top_names(commit) if name.lower() == HOME]
    listing = workspace.git.run("ls-tree", "-r", "--full-tree", commit, "--", *folders) if folders else b""
    # Following links takes a listing of the whole commit, which is slow in a large one.
    if re.search(rb"(?m)^120000 ", listing):
        tree = Tree(workspace, commit)
        try:
            found = sorted({tree.locate(path) for path in CONFIGS if tree.is_file(path)})
        except UnreadableError as error:
            raise UsageError(f"The config cannot be read: {str(error).rstrip('.')}.") from error
    else:
        found = [path for folder in folders for path in workspace.blob_ids(commit, folder) if path.lower() in CONFIGS]
    if len(found) > 1:
        raise UsageError(f"There are two config files, {found[0]} and {found[1]}. Keep one.")
    return found[0] if found else None


def load_config(workspace: GitWorkspace, commit: str, variables: Mapping[str, str], given: Mapping[str, Any]) -> Config:
    path = config_file(workspace, commit)
    try:
        written = parse_mapping(workspace.read(commit, path)) if path else {}
    except (ValueError, UnreadableError) as error:
        raise UsageError(f"{path} cannot be read: {str(error).rstrip('.')}.") from error
    if path and workspace.decoded(commit, path).is_guess and not str(written).isascii():  # A pattern may be misread.
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8.")
    return build_config(variables, given, _tidied(written), path)


def build_config(
    variables: Mapping[str, str], given: Mapping[str, Any], written: Mapping[str, Any], path: str | None
) -> Config:
    values, origins = dict(written), dict.fromkeys(written, path)
    for key in Config.model_fields:
        name = f"DECISIS_{key.upper()}"
        if given.get(key) is not None:
            values[key], origins[key] = given[key], f"The option {key.replace('_', '-')}"
        elif name in variables:
            values[key], origins[key] = variables[name], name
        if key in _TABLES and isinstance(values.get(key), str):
            try:
                values |= _tidied({key: parse_mapping(values[key])})
            except ValueError as error:
                raise UsageError(f"{origins[key]}: `{key}` cannot be read: {error}.") from error
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        problems = (f"{origins[str(found['loc'][0])]}: {_explain(found)}" for found in error.errors()[:5])
        raise UsageError(" ".join(dict.fromkeys(problems))) from error


def _tidied(value: Any, *, names_are_keys: bool = True) -> Any:
    """Keys in lower case with underscores, and without what was left empty. Model names stay."""
    if isinstance(value, list):
        return [item for item in value if item != ""]
    if not isinstance(value, dict):
        return value
    items = ((key.lower().replace("-", "_") if names_are_keys else key, item) for key, item in value.items())
    return {
        key: _tidied(item, names_are_keys=key != "prices")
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
        nearest = difflib.get_close_matches(where[-1], known, n=1, cutoff=0)[0]
        return f"unknown key `{key}`. Did you mean `{nearest}`?"
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"`{key}` is wrong: {problem.replace('valid tuple', 'list')}."
