"""The command-line options that several commands share, and the context that is built from them."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from decisis.errors import UsageError

if TYPE_CHECKING:
    from decisis.context import Context

Folder = Annotated[Path, typer.Option("-C", metavar="DIR", help="The repository to work in.")]
NoModel = Annotated[bool, typer.Option("--no-model", help="Call no model.")]
Base = Annotated[str | None, typer.Option(metavar="REF", help="Compare with this. Default: the default branch.")]
Head = Annotated[str | None, typer.Option(metavar="REF", help="Review up to this. Default: the work tree.")]
Staged = Annotated[bool, typer.Option("--staged", help="Only what `git commit` would commit.")]
Paths = Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Only these files and folders.")]

T = TypeVar("T")


class ListFormat(StrEnum):
    text = "text"
    json = "json"


Listing = Annotated[ListFormat, typer.Option("--format", case_sensitive=False)]


@dataclass(frozen=True, slots=True)
class Shard:
    """One of several parallel runs that divide a job, as given by `--shard NUMBER/OF`."""

    number: int = 1
    of: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        if text is None:
            return cls()
        found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text, re.ASCII)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise UsageError(f"`{text}` is not a shard. Write i/n with i from 1 to n, such as 2/4.")
        return cls(int(found[1]), int(found[2]))

    def part(self, items: Sequence[T]) -> list[T]:
        """Takes every nth item, so every shard must be given the same list."""
        return list(items[self.number - 1 :: self.of])

    def owns(self, key: str) -> bool:
        """Divides by hash. That is less even than `part`, but works if the shards see different lists."""
        return zlib.crc32(key.encode()) % self.of == self.number - 1


def command_context(**flags: object) -> "Context":
    """`flags` are config keys. One that is None was not given. Raises UsageError for a wrong value."""
    from decisis.config import read_overrides
    from decisis.context import Context
    from decisis.environment import Environment

    env = Environment.read()
    return Context.create(env, read_overrides(env, flags))
