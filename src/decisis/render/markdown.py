"""A report as Markdown for GitHub. All text that decisis did not write itself passes through `sanitise`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from decisis.models import Concern, Evidence, Report
from decisis.render import phrases, sanitise
from decisis.text.words import counted

_PROSE_CHARACTERS = 6_000
_LISTED_FILES = 100
_LISTED_NOTES = 20
_NOTE_CHARACTERS = 500
_CUT_NOTE_CHARACTERS = 200  # Kept free for the sentence that says how much was cut.


@dataclass(frozen=True, slots=True)
class Links:
    """Makes links to lines of code. Without the repository's URL, they are plain code spans."""

    repo_url: str | None = None

    def to(self, label: str, commit: str, path: str, line: int) -> str:
        if not self.repo_url or not commit:
            return sanitise.code_span(label)
        return f"[{sanitise.code_span(label)}]({self.repo_url}/blob/{commit}/{quote(path)}#L{line})"


def concern_comment(concern: Concern, report: Report, links: Links, *, committable: bool) -> str:
    title = f"**{concern.severity.capitalize()}:** {sanitise.inline(concern.title)}"
    return "\n\n".join([title, *_details(concern, report, links, committable)])


def reply_comment(text: str, evidence: Sequence[Evidence], base: str, head: str, links: Links) -> str:
    return "\n\n".join(filter(None, (sanitise.prose(text[:_PROSE_CHARACTERS]), _evidence(evidence, base, head, links))))


def review_body(report: Report, inline: int) -> str:
    rest = len(report.concerns) - inline
    more = f" The summary comment lists {rest} more." if rest else ""
    return f"**decisis** · {phrases.headline(report)}, at commit {report.head[:7]}.{more}"


def summary(
    report: Report, links: Links, *, job: str = "", inline: Collection[str] = (), limit: int = 1_000_000
) -> str:
    """Writes the summary within `limit` characters. `inline` holds the ids of the concerns that have a thread."""
    name = f"decisis {sanitise.code_span(job)}" if job else "decisis"
    head = [f"### {name} · {phrases.headline(report)}", *_quoted(report.reasons)]
    fixed = [f"Fixed: {concern.title}" for concern in report.dropped_as("fixed")]
    left_out = sanitise.inline(phrases.files_left_out(report))
    foot = [left_out, *_quoted(fixed), *_quoted(report.notices), f"<sub>{sanitise.inline(_footer(report))}</sub>"]
    concerns = [*report.concerns, *report.questions, *report.dropped_as("pre-existing")]

    # The room goes first to one line for each concern, then to the list of unread files, then to the full texts.
    room = limit - _length((*head, *foot)) - _CUT_NOTE_CHARACTERS
    entries = _first_that_fit((_line(concern, report, links) for concern in concerns), room)
    room -= _length(entries)
    files = _files(report)
    if len(files) <= room // 2 or (not concerns and len(files) <= room):
        foot.insert(1, files)
        room -= len(files)
    cut = len(concerns) - len(entries)
    for index, concern in enumerate(concerns[: len(entries)]):
        if concern.id in inline or concern.said_at:
            continue
        text = _in_full(concern, report, links)
        if cut or _length([text]) > room:
            cut += 1
        else:
            entries[index] += f"\n\n{text}"
            room -= _length([text])
    if cut:
        entries.append(
            f"_{counted(cut, 'concern')} had to be cut for length. The job summary and the JSON report have all._"
        )
    return "\n\n".join(filter(None, (*head, *entries, *foot)))


def _length(paragraphs: Iterable[str]) -> int:
    """Counts the characters of paragraphs, with the blank line after each."""
    return sum(len(paragraph) + 2 for paragraph in paragraphs)


def _first_that_fit(paragraphs: Iterable[str], room: int) -> list[str]:
    kept = []
    for paragraph in paragraphs:
        room -= _length([paragraph])
        if room < 0:
            break
        kept.append(paragraph)
    return kept


def _footer(report: Report) -> str:
    return " · ".join(filter(None, (*phrases.footer(report), phrases.concerns_left_out(report))))


def _quoted(notes: Sequence[str]) -> list[str]:
    shown = [f"> {sanitise.inline(note[:_NOTE_CHARACTERS])}" for note in notes[:_LISTED_NOTES]]
    return shown + ([f"> And {len(notes) - len(shown)} more."] if len(notes) > len(shown) else [])


def _line(concern: Concern, report: Report, links: Links) -> str:
    label = {"unsure": "Question", "pre-existing": "Pre-existing"}.get(concern.verdict, concern.severity.capitalize())
    head = concern.commit or report.head
    commit, line = (report.base, concern.base_lines[0]) if concern.base_lines else (head, concern.start_line)
    link = links.to(phrases.place(concern), commit, concern.path, line)
    said = f" · already [raised by a person]({quote(concern.said_at, safe=':/#')})" if concern.said_at else ""
    return f"**{label}:** {sanitise.inline(concern.title)} · {link}{said}"


def _in_full(concern: Concern, report: Report, links: Links) -> str:
    code = [sanitise.code_block(concern.code)] if concern.code else []
    text = "\n\n".join([*code, *_details(concern, report, links, committable=False)])
    return _collapsed("Not caused by this change", text) if concern.verdict == "pre-existing" else text


def _details(concern: Concern, report: Report, links: Links, committable: bool) -> list[str]:
    body = concern.body if len(concern.body) <= _PROSE_CHARACTERS else f"{concern.body[:_PROSE_CHARACTERS]} …"
    parts = [sanitise.prose(body)]
    if concern.verdict == "unsure" and concern.verdict_note:
        parts.append(f"Not settled: {sanitise.inline(concern.verdict_note[:_PROSE_CHARACTERS])}")
    if concern.suggestion is not None:
        if committable and sanitise.survives_fencing(concern.suggestion):
            parts.append(sanitise.code_block(concern.suggestion, "suggestion"))
        elif concern.suggestion:
            parts.append(f"Possible fix:\n\n{sanitise.code_block(concern.suggestion[:_PROSE_CHARACTERS])}")
        else:
            parts.append("Possible fix: delete these lines.")
    if concern.evidence:
        parts.append(_evidence(concern.evidence, report.base, concern.commit or report.head, links))
    return [*parts, f"<sub>{sanitise.inline(' · '.join(phrases.origin(concern)))}</sub>"]


def _evidence(evidence: Sequence[Evidence], base: str, head: str, links: Links) -> str:
    items = (
        links.to(f"{e.path}:{e.line}", base if e.side == "base" else head, e.path, e.line)
        + (" before the change" if e.side == "base" else "")
        + f"\n\n{sanitise.code_block(e.quote)}"
        for e in evidence[:10]
    )
    return _collapsed("Evidence", "\n\n".join(items)) if evidence else ""


def _files(report: Report) -> str:
    unread = report.unread_files
    rows = [
        f"- {sanitise.code_span(f.path)} {f.status}: {sanitise.inline(f.reason or '')}" for f in unread[:_LISTED_FILES]
    ]
    if len(unread) > len(rows):
        rows.append(f"- and {len(unread) - len(rows)} more")
    return _collapsed(f"{counted(len(unread), 'file')} not read", "\n".join(rows)) if unread else ""


def _collapsed(label: str, text: str) -> str:
    return f"<details><summary>{label}</summary>\n\n{text}\n\n</details>"
