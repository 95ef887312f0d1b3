"""Reads check.yml and examples.yml."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError, field_validator

from decisis.models import AnyCase, Severity
from decisis.text.documents import MAX_YAML_CHARACTERS, parse_documents
from decisis.text.globs import path_matcher

_ENDINGS = {
    "bash": "sh bash",
    "c": "c h",
    "cpp": "cc cpp cxx hh hpp",
    "csharp": "cs",
    "css": "css",
    "elixir": "ex exs",
    "go": "go",
    "haskell": "hs",
    "html": "html htm",
    "java": "java",
    "javascript": "js jsx mjs cjs",
    "json": "json",
    "kotlin": "kt kts",
    "lua": "lua",
    "php": "php",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "scala": "scala",
    "swift": "swift",
    "tsx": "tsx",
    "typescript": "ts mts cts",
    "yaml": "yml yaml",
}
_ALIASES = {ending: name for name, endings in _ENDINGS.items() for ending in endings.split()} | {
    "golang": "go",
    "c++": "cpp",
    "c#": "csharp",
}
_SEVERITIES: dict[str, Severity] = {"error": "blocker", "warning": "important", "info": "nit", "hint": "nit"}
_QUOTED = re.compile(r"""(["'`])(?:\\.|(?!\1).)*\1""", re.DOTALL)

M = TypeVar("M", bound=BaseModel)


class Rule(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    language: Annotated[str, AnyCase]
    rule: dict[str, JsonValue]
    message: str = ""
    note: str = ""
    severity: Annotated[Literal["error", "warning", "info", "hint", "off"], AnyCase] = "warning"
    constraints: dict[str, JsonValue] | None = None
    utils: dict[str, JsonValue] | None = None
    transform: dict[str, JsonValue] | None = None
    fix: JsonValue = None  # Only a plain text becomes a suggestion.
    files: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()

    @field_validator("language")
    @classmethod
    def _known(cls, language: str) -> str:
        if _ALIASES.get(language, language) not in _ENDINGS:
            raise ValueError(f"it must be one of {', '.join(_ENDINGS)}")
        return _ALIASES.get(language, language)

    @field_validator("rule", "constraints", "utils")
    @classmethod
    def _balanced(cls, value: JsonValue) -> JsonValue:
        """Refuses unbalanced brackets, because ast-grep silently lets a malformed pattern match nothing."""
        for pattern in _patterns(value):
            code = _QUOTED.sub("", pattern)
            if any(code.count(opening) != code.count(closing) for opening, closing in ("()", "[]", "{}")):
                raise ValueError(f"the pattern `{pattern.strip()[:80]}` has unbalanced brackets")
        return value

    @field_validator("files", "ignores", mode="before")
    @classmethod
    def _globs(cls, value: Any) -> Any:
        globs = [str(glob).removeprefix("./") for glob in (value if isinstance(value, list) else [value])]
        path_matcher(globs)
        return globs

    @field_validator("severity", mode="before")
    @classmethod
    def _off(cls, value: Any) -> Any:
        return "off" if value is False else value  # YAML reads a bare `off` as false.

    @property
    def level(self) -> Severity:
        return _SEVERITIES[self.severity]

    def covers(self, path: str) -> bool:
        return (
            self.severity != "off"
            and path.rpartition(".")[2].lower() in _ENDINGS[self.language].split()
            and path_matcher(self.files or ("*",))(path)
            and not path_matcher(self.ignores)(path)
        )


class Examples(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    valid: tuple[str, ...] = ()
    invalid: tuple[str, ...] = ()

    @field_validator("valid", "invalid", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value or []


def parse(text: str, shape: type[M]) -> tuple[list[M], list[str]]:
    """Returns the valid documents of a YAML file, and a message for each invalid one."""
    documents, found, problems = [], [], []
    for part in _parts(text):
        try:
            documents += parse_documents(part)
        except ValueError as error:
            problems.append(str(error))
    for number, document in enumerate(documents, 1):
        try:
            found.append(shape.model_validate(document))
        except ValidationError as error:
            first = error.errors()[0]
            name = document.get("id", number) if isinstance(document, dict) else number
            problem = first["msg"].removeprefix("Value error, ")
            problems.append(f"`{name}`, {'.'.join(map(str, first['loc'][:1])) or 'as a whole'}: {problem}")
    return found, problems


def _parts(text: str) -> Iterator[str]:
    """Splits a file into documents, so that an error in one does not lose the others.

    Each is padded with blank lines to keep its line numbers.
    """
    lines = 0
    for part in re.split(r"(?m)^(?=---\s)", text) if len(text) <= MAX_YAML_CHARACTERS else [text]:
        yield "\n" * lines + part
        lines += part.count("\n")


def _patterns(value: JsonValue) -> Iterator[str]:
    if isinstance(value, list):
        yield from (pattern for item in value for pattern in _patterns(item))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from [item] if key in ("pattern", "context") and isinstance(item, str) else _patterns(item)
