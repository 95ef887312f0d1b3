"""Finds the command or the question that a comment addresses to the bot."""

import difflib
import re
from dataclasses import dataclass

SHORTEST_ID = 6  # A concern's id can be shortened to this many characters, like that of a commit.
VERBS = ("review", "full review", "dismiss", "reopen", "remember", "forget", "fix", "pause", "resume", "help")

_ID = rf"[0-9a-f]{{{SHORTEST_ID},}}(?:-\w+)?"
# Code, quotations and hidden comments only cite a command.
_CITED = re.compile(
    r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|(?<!`)(`+)(?!`)[^\n]*?\2|^[ \t]*>[^\n]*|<!--.*?(?:-->|\Z)",
    re.DOTALL | re.MULTILINE,
)
_NAME = r"decisis(?![\w/-]|\.\w)(?:\[bot\])?"
# A command starts a line or a clause, so "you could /decisis pause it" does nothing. A list item does not count.
_ADDRESS = re.compile(rf"""(?:^|[^\w\s:"'*|\0-][ \t])[ \t]*([/@]{_NAME}[:,]?)""", re.IGNORECASE | re.MULTILINE)
_MENTION = re.compile(rf"(?<![\w/])@{_NAME}", re.IGNORECASE)
_VERB = re.compile(r"\s*({})[:,.!]*(?!\S)".format("|".join(VERBS).replace(" ", r"[\s-]+")), re.IGNORECASE)

HELP = """\
These need write access. `@decisis` works like `/decisis`.

| Comment | What it does |
| --- | --- |
| `/decisis <question>` | Answers from the code. Name a concern's id to ask about it or to dispute it. |
| `/decisis dismiss <id> [reason]`, `/decisis reopen <id>` | Closes or reopens a concern. Its thread needs no id. |
| `/decisis review [focus]` | Reviews what is new. With a focus, reads the whole change with that in mind. |
| `/decisis full review` | Reads the whole change again. |
| `/decisis remember <text>` | Proposes your words as a skill or a decision. `this` means the comment above. |
| `/decisis forget <skill>` | Proposes to retire a skill. On a pull request with lessons, declines that one. |
| `/decisis fix [id]` | Tries to fix a concern, by default the most severe one, in a pull request. |
| `/decisis pause`, `/decisis resume` | Stops and restarts the reviews of pushes to this pull request. |

You can also reply in any of my threads, open or closed. Resolving a thread dismisses its concern."""


@dataclass(frozen=True, slots=True)
class Command:
    verb: str  # One of VERBS, or `ask` for any other words.
    text: str  # What follows the verb.
    before: str = ""  # What the comment says before the command.

    @property
    def first_word(self) -> str:
        """The first word of the text as an id, without the backticks or punctuation that people put around it."""
        return next(iter(self.text.lower().split()), "").strip("`'\"<>#.,:;")

    @property
    def names_an_id(self) -> bool:
        return bool(re.fullmatch(_ID, self.first_word))

    @property
    def reason(self) -> str:
        """What the comment says about a concern, without the command and the concern's id."""
        text = re.sub(rf"(?i)^\W*{_ID}\b[`:,.]*", "", self.text)
        return f"{self.before} {text.strip()}".strip() if self.verb in ("ask", "dismiss", "reopen") else ""

    @property
    def misspelled_verb(self) -> str | None:
        """The verb that was probably meant, if the whole question is a near miss of one."""
        return next(iter(difflib.get_close_matches(self.text.lower(), VERBS, cutoff=0.8)), None)


def parse_command(body: str) -> Command | None:
    own_words = _CITED.sub(lambda cited: "\0" * len(cited[0]), body)  # This keeps every position as it is in `body`.
    address = _ADDRESS.search(own_words)
    if not address:
        return Command("ask", body.strip()) if _MENTION.search(own_words) else None
    before, text = body[: address.start(1)].strip(), body[address.end() :].strip()
    if found := _VERB.match(text):
        verb, rest = re.sub(r"[\s-]+", " ", found[1].lower()), text[found.end() :].strip()
        if not _reads_as_question(command := Command(verb, rest, before)):
            return command
    return Command("ask" if re.search(r"\w", before + text) else "help", text, before)


def _reads_as_question(command: Command) -> bool:
    """Such as "help me to understand this", or "dismiss or keep?"."""
    if command.verb == "help":
        return bool(command.text)
    if command.verb == "forget" and command.first_word in ("it", "that", "this", "about", "what", "my", "the"):
        return True
    takes_any_words = command.verb in ("review", "full review", "remember")
    return "?" in command.text.partition("\n")[0] and not (takes_any_words or command.names_an_id)


def is_command(body: str) -> bool:
    return parse_command(body) is not None
