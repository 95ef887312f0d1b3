"""The options that several commands take."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class ListFormat(StrEnum):
    text = "text"
    json = "json"


Folder = Annotated[Path, typer.Option("-C", metavar="DIR", help="The repository to work in.")]
Listing = Annotated[ListFormat, typer.Option("--format", case_sensitive=False)]
NoModel = Annotated[bool, typer.Option("--no-model", help="Call no model.")]
Base = Annotated[str | None, typer.Option(metavar="REF", help="Compare with this. Default: the default branch.")]
Head = Annotated[str | None, typer.Option(metavar="REF", help="Review up to this. Default: the work tree.")]
