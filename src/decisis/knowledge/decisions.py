"""Finds the decisions in force: decision logs and architecture decision records (ADRs)."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, pairwise

from markdown_it import MarkdownIt

from decisis.git.tree import Tree
from decisis.models import Decision
from decisis.text.documents import split_front_matter

ID = re.compile(r"\b(ADR|DEC|DR|D|Decision)[-\u2010-\u2014 ]?#?(\d+)(?![^\W_]|\.\d)", re.IGNORECASE)
LOGS = (".decisis/DECISIONS.md", "DECISIONS.md")
_ADR_FOLDER = re.compile(r"(?i)(^|/)\.?(adrs?|(architectur(e|al)[-_])?decision(s|[-_]records|[-_]log))/")
_NOT_OURS = re.compile(r"(?i)(^|/)(templates?|node_modules|vendor|third_party|testdata|fixtures)/")
_ADR_FILE = re.compile(r"(?i)(?:adr[-_ ]?)?(\d{4}-\d\d-\d\d|\d+)(?:[-_ .](.*))?\.(?:mdx?|markdown|rst|adoc|txt)")
_TEMPLATE = re.compile(r"(?i)(m?adr[-_ ])?template")

_IN_FULL = r"(?<!partly )(?<!partially )(?<!not )(?<!never )"
_RETIRED = r"(?:super[sc]eded|rejected|deprecated|obsolete|withdrawn)\b"
_STATUS = re.compile(r"(?im)(?:^[^\w\n]*|[.(\[|;,] *)status[ \t]*[:|\n]\W*(.*)")
_SUCCEEDED = re.compile(r"(?im)(?:^[^\w\n]*|[.(\[] *)super[sc]eded(?:[- ]by[: ]+(?!none|n/a|nothing)[\[\w]|[.)\]]|$)")
_LABEL = re.compile(rf"(?i)[(\[]{_RETIRED}( by [^)\]]*)?[)\]]|[-\u2013\u2014:] +super[sc]eded( by .*)?$")
_WRAPPED = re.compile(r"(?<=[a-z,])\n *(?=super[sc]eded(?: by |\.))")  # Mid-sentence, so no status line.
_SUPERSEDES = re.compile(
    rf"(?i){_IN_FULL}\b(?:super[sc]edes|replaces)\b"
    rf"((?:(?:[\s:,&\[\"'-]|\band\b)+{ID.pattern}(?:\]\(\S*\))?)+)(?!'s| in part| partly| partially)"
)

_SEPARATOR = r"[-:.|)\u2013\u2014\u00b7]"
_ENTRY = re.compile(rf"\W*(?:\d{{4}}-\d\d-\d\d\W+)?{ID.pattern}[*`~\]]*(?:\(\S*[.#]\S*\))?(.*)", re.IGNORECASE)
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_NO_HEADING = 7  # Deeper than any heading, so that each one ends a list item or a row.


def load_decisions(tree: Tree) -> tuple[list[Decision], list[str]]:
    """Every decision in force, each with an id of its own, and a notice for each file not read."""
    paths = [tree.find(name) or name for name in reversed(LOGS) if tree.is_file(name)]
    logs = {tree.resolve(path) or path: path for path in paths}
    found = [entry for path in reversed(logs.values()) for entry in split_log(_readable(tree, path), tree.read(path))]
    found += _records(tree)

    retired: set[Decision] = set()
    for decision in found:
        prose = re.sub(r"[*`]|\b_+|_+\b", "", _WRAPPED.sub(" ", without_code(decision.text)))
        status = _status(prose)
        if _is_retired(decision, prose, status):
            retired.add(decision)
        if not re.match(r"rejected|withdrawn|proposed|draft", status):
            retired.update(_superseded_by(decision, prose, found))

    # Retired decisions take their ids too, so that retiring one never renames another.
    named: dict[str, Decision] = {}
    for decision in found:
        link = decision.id if decision.id.startswith(decision.path) else f"{decision.path}#{decision.id}"
        names = chain((decision.id, link), (f"{link}-{number}" for number in count(2)))
        named[next(name for name in names if name not in named)] = decision
    return [replace(entry, id=name) for name, entry in named.items() if entry not in retired], tree.notices


def record_files(tree: Tree) -> list[str]:
    """The numbered files in the folders of ADRs, the shallowest first."""
    paths = {path for path in tree.files if _ADR_FOLDER.search(f"{path}/") and not _NOT_OURS.search(path)}
    for link in sorted(path for path in paths if tree.files[path] != "file" and not posixpath.splitext(path)[1]):
        paths.update(tree.under(link))
    if tree.is_file(".adr-dir") and (named := tree.read(".adr-dir").strip()):
        paths.update(tree.under(folder := posixpath.normpath(named)))
        if (real := tree.resolve(folder)) and not tree.exists(real):
            tree.notice(".adr-dir", f"names the folder {folder}, which is not in the repository")
    return [
        path
        for path in sorted(paths, key=lambda path: (path.count("/"), path))
        if (name := _ADR_FILE.fullmatch(posixpath.basename(path)))
        and not (_TEMPLATE.fullmatch(name[2] or "") or "/templates/" in path)
    ]


def _records(tree: Tree) -> Iterator[Decision]:
    seen = set()
    for path in record_files(tree):
        name = _ADR_FILE.fullmatch(posixpath.basename(path))
        assert name
        text = tree.read(path).strip()
        if text and text not in seen:
            seen.add(text)
            header, body = split_front_matter(text)
            declared = re.search(r"(?m)^title: *[\"']?(.*?)[\"']?$", header)
            title = declared[1] if declared else re.sub(r"^\d+[.:] +", "", first_heading(body))
            fallback = re.sub(r"[-_]", " ", name[2] or name[1])
            yield Decision(f"ADR-{name[1].zfill(4)}", _readable(tree, path), title or fallback, text)


def _readable(tree: Tree, path: str) -> str:
    """A path that the reviewers' tools can open, which follow no link."""
    return tree.resolve(path) or path


def _status(prose: str) -> str:
    found = _STATUS.search(re.sub(r"~~.*?~~", "", prose))
    return found[1].lower() if found else ""


def _is_retired(decision: Decision, prose: str, status: str) -> bool:
    first_line = prose.partition("\n")[0]
    return bool(
        re.search(rf"^{_RETIRED}|{_IN_FULL}super[sc]eded by", status)
        or _SUCCEEDED.search(prose)
        or _LABEL.search(decision.title)
        or re.fullmatch(r"~~.*~~", decision.title)
        or re.match(r"(?:ID:|[-#+\s])*~~", first_line)
    )


def _superseded_by(decision: Decision, prose: str, decisions: list[Decision]) -> Iterator[Decision]:
    """Where files share an id, the one meant is in the same log or the same folder."""
    for claim in _SUPERSEDES.finditer(prose):
        for mention in ID.finditer(re.sub(r"\]\(\S*\)", "", claim[1])):
            key = id_key(mention[0])
            meant = [other for other in decisions if other is not decision and id_key(other.id) == key]
            near = [o for o in meant if posixpath.dirname(o.path) == posixpath.dirname(decision.path)]
            if len(near or meant) == 1:
                yield from near or meant


@dataclass(frozen=True, slots=True)
class _Mark:
    """A line at which an entry may start or end."""

    line: int
    level: int
    title: str
    id: str = ""
    row: str = ""  # A table row, as one `column: cell` line per cell.


def id_key(name: str) -> str:
    """The same for each spelling of an id, such as D-7, d007 and Decision 7."""
    found = ID.fullmatch(name)
    return f"{_prefix(found[1])}-{found[2].lstrip('0')}" if found else name


def first_heading(text: str) -> str:
    return next((mark.title for mark in _marks(text) if mark.level < _NO_HEADING), "")


def without_code(text: str) -> str:
    lines = text.split("\n")
    for token in _MARKDOWN.parse(text):
        if token.map and (token.type == "fence" or token.content.startswith("<!--")):
            start, end = token.map
            lines[start:end] = [""] * (end - start)
    return "\n".join(lines)


def split_log(path: str, text: str) -> list[Decision]:
    """An entry with no id is named like a link to it: `DECISIONS.md#use-postgres`."""
    marks = list(_marks(text))
    # An index, or a mention inside another entry, does not define what a heading defines.
    headed = {id_key(mark.id) for mark in marks if mark.id and mark.level < _NO_HEADING}
    marks = [mark for mark in marks if mark.level < _NO_HEADING or id_key(mark.id) not in headed]
    lines = text.split("\n")
    if named := [mark for mark in marks if mark.id]:
        first, level = named[0].line, min(mark.level for mark in named)
    else:
        counts = Counter(mark.level for mark in marks)
        first, level = 0, min((level for level in counts if counts[level] > 1), default=0)
    starts = [mark for mark in marks if mark.id or (mark.level == level and (mark.line >= first or level > 1))]

    entries = []
    for mark in starts:
        ends = (m.line for m in marks if m.line > mark.line and (m.id or m.level <= mark.level))
        body = mark.row or "\n".join(lines[mark.line : next(ends, None)]).strip()
        slug = "-".join(re.findall(r"\w+", mark.title.lower()))
        # Above the first id, a section that mentions ids is an index or a guide to the log.
        if mark.line >= first or not ID.search(body):
            entries.append(Decision(mark.id or f"{path}#{slug}", path, mark.title or mark.id, body))
    lead = "\n".join(lines[: starts[0].line if starts else None]).strip()
    # In a log with ids, plain prose at the top is its preamble, but a list is of decisions from before the ids.
    if re.search(r"(?m)^[-*+] " if named else r"(?m)^[^#\n]", without_code(lead)) and not (named and ID.search(lead)):
        entries.insert(0, Decision(path, path, first_heading(lead) or path, lead))
    return entries


def _prefix(word: str) -> str:
    return "D" if word.lower() == "decision" else word.upper()


def _mark(line: int, level: int, text: str) -> _Mark:
    found = _ENTRY.match(text)
    if not found:
        return _Mark(line, level, text)
    title = re.sub(rf"^(\s|{_SEPARATOR})+", "", found[3].replace("**", "")).strip()
    return _Mark(line, level, title, f"{_prefix(found[1])}-{found[2]}")


def _marks(text: str) -> Iterator[_Mark]:
    tokens = _MARKDOWN.parse(text)
    columns: list[str] = []
    cells: list[str] = []
    line = 0
    for before, token in pairwise(tokens):
        line = token.map[0] if token.map else line
        if before.type == "heading_open":
            yield _mark(line, int(before.tag[1]), " ".join(token.content.split()))
        elif before.type == "paragraph_open" and before.level in (0, 2):
            for offset, words in enumerate(token.content.split("\n")):
                # "D-001 still holds" is a sentence; an entry sets its id apart.
                found = _ENTRY.match(words)
                if found and (words[0] in "*[`~" or re.match(rf"\s*{_SEPARATOR}\s|\s+[A-Z(]", found[3])):
                    yield _mark(line + offset, _NO_HEADING, words)
        elif before.type in ("th_open", "td_open"):
            cells.append(token.content)
        elif token.type == "tr_close":
            if before.type == "th_close":
                columns = cells
            elif (mark := _mark(line, _NO_HEADING, cells[0])).id:
                yield _row(mark, dict(zip(columns, cells, strict=False)))
            cells = []


def _row(mark: _Mark, cells: dict[str, str]) -> _Mark:
    rest = list(cells.items())[1:]
    titles = [cell for column, cell in rest if re.search(r"(?i)title|decision|summary", column)]
    title = mark.title or next(iter(titles), "") or max((cell for _, cell in rest), key=len, default="")
    return replace(mark, title=title, row="\n".join(f"{name}: {cell}" for name, cell in cells.items() if cell))
