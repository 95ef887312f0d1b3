"""Makes untrusted text safe to show, so that it cannot mention, link, embed, command or hide anything."""

import json
import re
from collections.abc import Iterable
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

_BREAK = "\u200b"  # A zero-width space: invisible, but it ends a mention or a reference.
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
_URL = re.compile(r"((?:[a-z][a-z0-9+.-]{0,20}://|www\.)[^\s<>]*[^\s<>.,;:!?)])", re.IGNORECASE)
_REFERENCE = re.compile(r"(@(?=\w)|#(?=\d)|GH-(?=\d))", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"\A(?=[/#+=-]|\d+[.)])")
# Other info strings make GitHub act: `suggestion`, `mermaid`, `math`.
_LANGUAGES = {"python", "py", "go", "js", "javascript", "ts", "typescript", "json", "yaml", "sh", "sql", "diff"}


def printable(text: str) -> str:
    """Replaces the characters that control a terminal, reorder what a reader sees, or spell invisible text."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def log_safe(text: str) -> str:
    """Defuses what the Actions runner would take for a command in a job's log."""
    return re.sub(r"(?m)^(\s*:)(?=:)", r"\1 ", printable(text)).replace("##[", "## [")


def log_safe_json(value: object, indent: int | None = None) -> str:
    """Returns JSON that parses to the same value, but holds no command to the runner."""
    return json.dumps(value, indent=indent).replace("##[", r"#\u0023[")


def code_span(code: str) -> str:
    code = _unmarked(" ".join(printable(code).split("\n")))
    ticks = "`" * (_longest_ticks(code) + 1)
    padding = " " if "`" in code or not code else ""
    return f"{ticks}{padding}{code}{padding}{ticks}"


def code_block(code: str, info: str = "") -> str:
    fence = "`" * max(3, _longest_ticks(code) + 1)
    return "\n".join(filter(None, (f"{fence}{info}", _unmarked(printable(code)), fence)))


def link(label: str, url: str) -> str:
    """Links a label of decisis's own to a stored URL. Anything but a plain web address gives the label alone."""
    return f"[{label}]({url})" if re.fullmatch(r"https?://[\w./:#?=&%~+-]+", url, re.ASCII) else label


def survives_fencing(code: str) -> bool:
    """Tells whether `code_block` would show the code unchanged."""
    return _unmarked(printable(code)) == code


def inline(text: str) -> str:
    """Reduces text to one line of Markdown, in which only code spans and emphasis still work."""
    [paragraph] = _parser().parseInline(" ".join(printable(text).split()))
    return _line(paragraph.children or ())


def prose(text: str) -> str:
    """Reduces Markdown to paragraphs, flat lists and code."""
    blocks, bullet = [], ""
    for token in _parser().parse(printable(text)):
        if token.type == "list_item_open":
            bullet = f"{token.info}. " if token.info else "- "
        elif token.type == "inline":
            blocks.append(bullet + _line(token.children or ()))
            bullet = ""
        elif token.type in ("fence", "code_block"):
            language = token.info.strip().lower()
            shown = language in _LANGUAGES
            blocks.append(code_block(token.content.removesuffix("\n"), language if shown else ""))
    return "\n\n".join(blocks)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).disable(["link", "image", "autolink", "reference"])


def _line(tokens: Iterable[Token]) -> str:
    parts: list[str] = []
    for token in tokens:
        if token.type == "code_inline":
            parts.append(code_span(token.content))
        elif token.type == "text":
            pieces = enumerate(_URL.split(token.content))
            parts += [code_span(piece) if index % 2 else _escaped(piece) for index, piece in pieces if piece]
        elif token.type in ("softbreak", "hardbreak"):
            parts.append(" ")
        elif token.markup.startswith("_"):  # Outside backticks `__init__` is a name, not bold type.
            parts.append(_escaped(token.markup))
        else:
            parts.append(token.markup)
    line = ""
    for part in parts:  # Adjacent code spans would merge their backticks, and their content would become Markdown.
        line += f" {part}" if line.endswith("`") and part.startswith("`") else part
    return _BLOCK_START.sub(_BREAK, line.strip())


def _escaped(text: str) -> str:
    text = _REFERENCE.sub(rf"\1{_BREAK}", text)
    text = _MARKUP.sub(r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text + _BREAK if text.endswith(("@", "#")) else text


def _unmarked(code: str) -> str:
    """Breaks anything that looks like one of the bot's hidden markers."""
    return code.replace("<!-- decisis:", f"<!--{_BREAK} decisis:")


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
