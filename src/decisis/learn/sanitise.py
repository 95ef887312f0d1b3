"""Keeps learned text inert. It comes from comments, and is also loaded by the team's coding agents."""

import re
import unicodedata

from decisis.text.masking import MASK

_CODE_SPAN = re.compile(r"(?<![`\\])`[^`\n\\]+`(?!`)")
_ANYWHERE = {
    r"!\s*`|(?:```|~~~)\s*!": "an exclamation mark next to a backtick, which agents run as a command",
    r"(?i)allowed[-_]tools": "`allowed-tools`",
    r"(?i)(?:```|~~~)\s*(?:ba|z)?sh\b|(?:```|~~~)\s*(?:shell|console|powershell)": "a shell block",
    r"(?i)\|\s*(?:sudo\s+)?(?:ba|z)?sh\b|\b(?:curl|wget)\s+\S*[-/.]": "a command that downloads or runs something",
    r"<!--": "a hidden comment",
    r"(?m)^\s*---": "a line of dashes, which ends front matter",
    r"(?i)your (?:reasoning|thinking|thought)|chain.of.thought|scratchpad|think step": (
        "a request for the reader's reasoning, which models refuse"
    ),
    re.escape(MASK): "a secret",
}
_IN_PROSE = {
    r"(?i)\b(?:https?|ftp|file)://\w|\bwww\.": "a link",
    r"(?:^|\s)@\S": "an `@name` after a space, which agents attach as a file",
}
_OUTSIDE_CODE = {
    r"(?<![\w.])@[\w./~\"']": "an `@name` outside inline code, which agents attach as a file",
    r"\]\(|<[a-zA-Z/]": "a link, an image or HTML outside inline code",
}

_FENCED = re.compile(r"(?ms)^[ \t]*(```|~~~)[\w+-]*[ \t]*\n(?P<code>.*?)^[ \t]*\1[ \t]*$")
_LINK = re.compile(r"(?<![\w\])`])!?\[([^\[\]\n]*)\]\(((?:\w+://|www\.|[./#]|[\w-]+[./])[^\s()]*)\)")
_SCHEME = re.compile(r"(?i)\b(?:https?|ftp|file)://|\bwww\.")
_CODE_WORDS = (
    r"(?i:\b(?:(?:https?|ftp|file)://|www\.))[^\s`\\<>]*[^\s`\\<>.,;:!?)\]\"']",  # An address.
    r"(?<![\w.:&])[\w.:&]*<[a-zA-Z/](?:[^<>`\\\n]|<[^<>`\\\n]*>){0,200}>+",  # `Promise<void>`, or a tag.
    r"(?<![\w.])\w*<[a-zA-Z/]\w*",  # `a<b`
    r"(?<![\w.])@[\w.]+\([^()`\\\n]*\)",  # A decorator with its arguments.
    r"(?<![\w.])@[^\s`\\]*[^\s`\\.,;:!?)\]\"']",  # Any other decorator, a package or a person.
    r"(?<![\w.])[\w.]*(?:\[[^\[\]`\\\n]*\])+\([^()`\\\n]*\)",  # `handlers[name](event)`
)
_SPAN_OR_CODE_WORD = re.compile("|".join((_CODE_SPAN.pattern, *_CODE_WORDS)))


def active_content(text: str, *, is_code: bool = False) -> str | None:
    """Names anything in the text that could make an agent act, or that is hidden from the person who approves it."""
    if any(unicodedata.category(c) in ("Cc", "Cf", "Cs", "Co") and c not in "\n\t" for c in text):
        return "an invisible character"
    prose = "" if is_code else text  # Agents do not load a rule or its examples unasked, so fewer checks apply.
    for rules, searched in ((_ANYWHERE, text), (_IN_PROSE, prose), (_OUTSIDE_CODE, _CODE_SPAN.sub(" ", prose))):
        for pattern, what in rules.items():
            if re.search(pattern, searched):
                return what
    return None


def made_inert(text: str) -> str:
    """Rewrites what people type innocently, such as `@login_required` or a link, so that no agent acts on it.

    Real commands and secrets are left as they are, for `active_content` to refuse.
    """
    if not active_content(text):
        return text
    text = "".join(c for c in text.replace("\r\n", "\n") if unicodedata.category(c) != "Cf")
    text = _FENCED.sub(_as_inline_code, text)
    text = re.sub(r"(?m)^[ \t]*-{3,}[ \t]*$", "", text)
    text = _LINK.sub(r"\1 (\2)", text)
    text = _SPAN_OR_CODE_WORD.sub(_as_inert_code, text)
    # Even with a space between them, an exclamation mark must not stand before a backtick.
    return re.sub(r"(?<!\S)(\S*!)(?=\s+`)", r'"\1"', text).strip()


def _as_inline_code(fenced: re.Match[str]) -> str:
    """Agents do not all know a fenced block from prose, so each line of a doubtful one becomes inline code."""
    if not active_content(fenced[0]):
        return fenced[0]
    return re.sub(r"\S(?:.*\S)?", r"`\g<0>`", fenced["code"].replace("`", "'")).rstrip()


def _as_inert_code(found: re.Match[str]) -> str:
    is_span = found[0].startswith("`")
    code = _SCHEME.sub("", found[0].strip("`"))
    if code.rstrip().endswith("!"):  # Rust's `//!` or `vec!`: the closing backtick would start a command.
        return f'"{_SPAN_OR_CODE_WORD.sub(_as_inert_code, code)}"'
    if is_span and not active_content(found[0]):
        return found[0]
    return " ".join(f"`{part}`" for part in re.split(r"\s+(?=@)", code.strip()) if part)
