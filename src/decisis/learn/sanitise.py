"""Finds unsafe content in learned text, which comes from comments and is also loaded by the team's coding agents."""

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
