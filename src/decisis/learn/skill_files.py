"""Writes skill files. Of a file that exists, all that decisis does not own stays as people wrote it."""

import io
from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from decisis.domain.documents import split_front_matter
from decisis.learn.shelf import BadEditError


def metadata(lenses: Iterable[str], paths: Iterable[str], sources: Iterable[str]) -> dict[str, str]:
    values = {"lens": lenses, "paths": paths, "source": sources, "version": ["1"]}
    return {f"decisis-{key}": " ".join(dict.fromkeys(filter(None, items))) for key, items in values.items()}


def skill_text(old: str, fields: dict[str, str], ours: dict[str, str], body: str) -> str:
    """`old` with these fields and metadata set, and a new body. An empty value in `ours` removes its key."""
    try:
        front = _yaml().load(split_front_matter(old)[0]) or {}
    except YAMLError as error:
        raise BadEditError(f"The skill's front matter cannot be edited: {error}") from error
    for name, value in fields.items():
        front[_spelling(front, name)] = value
    name = _spelling(front, "metadata")
    if not isinstance(front.get(name), dict):
        front[name] = {}
    for key, value in ours.items():
        if value:
            front[name][_spelling(front[name], key)] = value
        else:
            front[name].pop(_spelling(front[name], key), None)
    return with_line_ends_of(old, f"---\n{dump_yaml(front)}---\n\n{body}\n")


def dump_yaml(value: object) -> str:
    text = io.StringIO()
    _yaml().dump(value, text)
    return text.getvalue()


def with_line_ends_of(old: str, new: str) -> str:
    return new.replace("\n", "\r\n") if "\r\n" in old else new


def _spelling(mapping: dict[Any, Any], key: str) -> str:
    return next((str(other) for other in mapping if str(other).lower().replace("_", "-") == key), key)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 100_000
    return yaml
