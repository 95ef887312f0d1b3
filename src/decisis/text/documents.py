"""Reads files that people write by hand: YAML, front matter, and JSON with comments."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import yaml

MAX_YAML_CHARACTERS = 100_000
MAX_YAML_DEPTH = 50
MAX_JSON_CHARACTERS = 250_000  # The json5 parser takes about a second for 100,000.
_MAX_ALIASES = 25
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_LINE_START = re.compile(r"^[ \xa0-]*(?:[\w-]+\xa0*:[ \xa0]*)?", re.MULTILINE)


class _TextLoader(yaml.CBaseLoader):
    """Leaves every scalar a string, so `learn: off` and `language: no` mean what they say."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag.startswith("!"):  # YAML would read the pattern `!keep.py` as a tag on an empty value.
            raise ValueError(f"`{node.tag}` on line {node.start_mark.line + 1} needs quotes")
        return node.value if isinstance(node, yaml.ScalarNode) else super().construct_object(node, deep)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen: set[str] = set()
        for key, _ in node.value:
            name = str(key.value).lower().replace("-", "_")
            if name in seen:
                raise ValueError(f"`{key.value}` is given twice (line {key.start_mark.line + 1})")
            seen.add(name)
        return super().construct_mapping(node, deep)


def parse_mapping(text: str) -> dict[str, Any]:
    """A YAML mapping whose scalars are all strings. Raises ValueError with the cause."""
    # Text from a web page is laid out with no-break spaces, which YAML would take for part of a key.
    text = _LINE_START.sub(lambda layout: layout[0].replace("\xa0", " "), text) if "\xa0" in text else text
    with _checked_yaml(text):
        value = yaml.load(text, _TextLoader) or {}
    if not isinstance(value, dict):
        raise ValueError("it must hold `key: value` lines")
    return value


def parse_documents(text: str) -> list[Any]:
    """The documents of a YAML file, with typed scalars. Raises ValueError with the cause."""
    with _checked_yaml(text):
        documents = [document for document in yaml.load_all(text, yaml.CSafeLoader) if document is not None]
    return [item for document in documents for item in (document if isinstance(document, list) else [document])]


@lru_cache(maxsize=64)
def parse_json_with_comments(text: str) -> Any:
    """Also allows trailing commas. Raises ValueError with the cause. The result is cached, so do not change it."""
    import json5

    if len(text) > MAX_JSON_CHARACTERS:
        raise ValueError(f"it is longer than {MAX_JSON_CHARACTERS:,} characters")
    try:
        return json5.loads(text)
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {str(error).replace('<string>:', 'line ')}") from error
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def split_front_matter(text: str) -> tuple[str, str]:
    """Returns the front matter (empty when there is none) and the body, both with LF line ends."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :].strip()) if found else ("", text.strip())


@contextmanager
def _checked_yaml(text: str) -> Iterator[None]:
    """Enforces the size limits, and turns a YAML error into a ValueError that says what to fix."""
    if len(text) > MAX_YAML_CHARACTERS:
        raise ValueError(f"its YAML is longer than {MAX_YAML_CHARACTERS:,} characters")
    try:
        _limit_depth_and_aliases(text)
        yield
    except yaml.MarkedYAMLError as error:
        where = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        line = "".join(text.splitlines()[error.problem_mark.line :][:1]) if error.problem_mark else ""
        raise ValueError(f"it is not valid YAML{where}: {_advice(line) or error.problem}") from error
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML: {str(error).splitlines()[0]}") from error


def _advice(line: str) -> str | None:
    if re.match(r" *\t", line):
        return "indent with spaces, not tabs"
    if line.startswith("```"):
        return "take out the Markdown fence"
    starred = re.search(r"(?:[-:,] +|\[)(\*[^\s,\]]{0,100})", line)
    return f"`{starred[1]}` needs quotes" if starred else None


def _limit_depth_and_aliases(text: str) -> None:
    """Deep nesting would overflow the C parser's stack, and aliases of aliases grow without bound."""
    if "&" not in text and sum(map(text.count, "[{:-?")) <= MAX_YAML_DEPTH:
        return
    depth = aliases = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_YAML_DEPTH:
            raise ValueError(f"its YAML is nested too deeply, past {MAX_YAML_DEPTH} levels")
        if aliases > _MAX_ALIASES:
            raise ValueError(f"its YAML has more than {_MAX_ALIASES} aliases")
