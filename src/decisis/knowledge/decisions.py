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
from decisis.text.globs import path_matcher

ID = re.compile(r"\b(ADR|DEC|DR|D|Decision)[-\u2010-\u2014 ]?#?(\d+)(?![^\W_]|\.\d)", re.IGNORECASE)
LOGS = (".decisis/DECISIONS.md", "DECISIONS.md")
SCOPE = " It holds in "  # Learning ends a decision with these words and its paths, if it has any.
_ADR_FOLDER = re.compile(r"(?i)(^|/)\.?(adrs?|(architectur(e|al)[-_])?decision(s|[-_]records|[-_]log))/")
_NOT_OURS = re.compile(r"(?i)(^|/)(templates?|node_modules|vendor|third_party|testdata|fixtures)/")
_ADR_FILE = re.compile(r"(?i)(?:adr[-_ ]?)?(\d{4}-\d\d-\d\d|\d+)(?:[-_ .](.*))?\.(?:mdx?|markdown|rst|adoc|txt)")
_TEMPLATE = re.compile(r"(?i)(m?adr[-_ ])?template")

_IN_FULL = r"(?<!partly )(?<!partially )(?<!not )(?<!never )"
_RETIRED = r"(?:super[sc]eded|rejected|deprecated|obsolete|withdrawn)\b"
_STATUS = re.compile(r"(?im)(?:^[^\w\n]*|[.(\[|;,] *)status[ \t]*[:|\n]\W*(.*)")
_SUPERSEDED = re.compile(r"(?im)(?:^[^\w\n]*|[.(\[] *)super[sc]eded(?:[- ]by[: ]+(?!none|n/a|nothing)[\[\w]|[.)\]]|$)")
_LABEL = re.compile(rf"(?i)[(\[]{_RETIRED}( by [^)\]]*)?[)\]]|[-\u2013\u2014:] +super[sc]eded( by .*)?$")
_WRAPPED = re.compile(r"(?<=[a-z,])\n *(?=super[sc]eded(?: by |\.))")  # A wrapped sentence is no status line.
_SUPERSEDES = re.compile(
    rf"(?i){_IN_FULL}\b(?:super[sc]edes|replaces)\b"
    rf"((?:(?:[\s:,&\[\"'-]|\band\b)+{ID.pattern}(?:\]\(\S*\))?)+)(?!'s| in part| partly| partially)"
)

_SEPARATOR = r"[-:.|)\u2013\u2014\u00b7]"
_ENTRY = re.compile(rf"\W*(?:\d{{4}}-\d\d-\d\d\W+)?{ID.pattern}[*`~\]]*(?:\(\S*[.#]\S*\))?(.*)", re.IGNORECASE)
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_NO_HEADING = 7  # List items and table rows get this level, so that any heading ends them.


def load_decisions(tree: Tree) -> tuple[list[Decision], list[str]]:
    """Every decision in force, each with an id of its own, and a notice for each file not read."""
    paths = [tree.find(name) or name for name in reversed(LOGS) if tree.is_file(name)]
    logs = {tree.resolve(path) or path: path for path in paths}
    found = [entry for path in reversed(logs.values()) for entry in _split_log(_real_path(tree, path), tree.read(path))]
    found += _read_adrs(tree)
    retired = _retired(found)
    # Retired decisions are given ids too, so that retiring one never renames another.
    named = _by_unique_id(found)
    return [replace(entry, id=name) for name, entry in named.items() if entry not in retired], tree.notices


def paths_of(decision: Decision) -> tuple[str, ...]:
    """The patterns that a decision is limited to. Without any, it holds everywhere."""
    found = re.search(rf"(?m){SCOPE}((?:`[^`\n]+`(?:, )?)+)\.$", decision.text)
    paths = tuple(re.findall(r"`([^`]+)`", found[1])) if found else ()
    try:
        path_matcher(paths)
    except ValueError:
        return ()
    return paths


def _retired(found: list[Decision]) -> set[Decision]:
    """The decisions that say they are no longer in force, or that another one supersedes."""
    retired: set[Decision] = set()
    for decision in found:
        prose = re.sub(r"[*`]|\b_+|_+\b", "", _WRAPPED.sub(" ", _without_code(decision.text)))
        status = _status(prose)
        if _is_retired(decision, prose, status):
            retired.add(decision)
        if not re.match(r"rejected|withdrawn|proposed|draft", status):
            retired.update(_superseded_by(decision, prose, found))
    return retired


def _by_unique_id(found: list[Decision]) -> dict[str, Decision]:
    """An id that is already taken is prefixed with the file's path, and then numbered."""
    named: dict[str, Decision] = {}
    for decision in found:
        link = decision.id if decision.id.startswith(decision.path) else f"{decision.path}#{decision.id}"
        names = chain((decision.id, link), (f"{link}-{number}" for number in count(2)))
        named[next(name for name in names if name not in named)] = decision
    return named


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


def _read_adrs(tree: Tree) -> Iterator[Decision]:
    seen = set()
    for path in record_files(tree):
        name = _ADR_FILE.fullmatch(posixpath.basename(path))
        assert name
        text = tree.read(path).strip()
        if text and text not in seen:
            seen.add(text)
            header, body = split_front_matter(text)
            declared = re.search(r"(?m)^title: *[\"']?(.*?)[\"']?$", header)
            title = declared[1] if declared else re.sub(r"^\d+[.:] +", "", _first_heading(body))
            fallback = re.sub(r"[-_]", " ", name[2] or name[1])
            yield Decision(f"ADR-{name[1].zfill(4)}", _real_path(tree, path), title or fallback, text)


def _real_path(tree: Tree, path: str) -> str:
    """The path with links resolved, because the reviewers' tools do not follow links."""
    return tree.resolve(path) or path


def _status(prose: str) -> str:
    found = _STATUS.search(re.sub(r"~~.*?~~", "", prose))
    return found[1].lower() if found else ""


def _is_retired(decision: Decision, prose: str, status: str) -> bool:
    first_line = prose.partition("\n")[0]
    return bool(
        re.search(rf"^{_RETIRED}|{_IN_FULL}super[sc]eded by", status)
        or _SUPERSEDED.search(prose)
        or _LABEL.search(decision.title)
        or re.fullmatch(r"~~.*~~", decision.title)
        or re.match(r"(?:ID:|[-#+\s])*~~", first_line)
    )


def _superseded_by(decision: Decision, prose: str, decisions: list[Decision]) -> Iterator[Decision]:
    """The decisions that this one supersedes. If several share an id, the one in the same folder is meant."""
    for claim in _SUPERSEDES.finditer(prose):
        for mention in ID.finditer(re.sub(r"\]\(\S*\)", "", claim[1])):
            key = _id_key(mention[0])
            meant = [other for other in decisions if other is not decision and _id_key(other.id) == key]
            near = [o for o in meant if posixpath.dirname(o.path) == posixpath.dirname(decision.path)]
            if len(near or meant) == 1:
                yield from near or meant


@dataclass(frozen=True, slots=True)
class _Boundary:
    """A line at which an entry may start or end."""

    line: int
    level: int
    title: str
    id: str = ""
    row: str = ""  # A table row, as one `column: cell` line per cell.


def _split_log(path: str, text: str) -> list[Decision]:
    """Splits a decision log into entries. One without an id is named like a link: `DECISIONS.md#use-postgres`."""
    boundaries = list(_boundaries(text))
    # If an id has a heading, a list item or a row with that id is only a mention of it.
    headed = {_id_key(boundary.id) for boundary in boundaries if boundary.id and boundary.level < _NO_HEADING}
    boundaries = [
        boundary for boundary in boundaries if boundary.level < _NO_HEADING or _id_key(boundary.id) not in headed
    ]
    lines = text.split("\n")
    if named := [boundary for boundary in boundaries if boundary.id]:
        first, level = named[0].line, min(boundary.level for boundary in named)
    else:
        counts = Counter(boundary.level for boundary in boundaries)
        first, level = 0, min((level for level in counts if counts[level] > 1), default=0)
    starts = [
        boundary
        for boundary in boundaries
        if boundary.id or (boundary.level == level and (boundary.line >= first or level > 1))
    ]

    entries = []
    for boundary in starts:
        ends = (b.line for b in boundaries if b.line > boundary.line and (b.id or b.level <= boundary.level))
        body = boundary.row or "\n".join(lines[boundary.line : next(ends, None)]).strip()
        slug = "-".join(re.findall(r"\w+", boundary.title.lower()))
        # Above the first id, a section that mentions ids is an index or a guide to the log.
        if boundary.line >= first or not ID.search(body):
            entries.append(Decision(boundary.id or f"{path}#{slug}", path, boundary.title or boundary.id, body))
    lead = "\n".join(lines[: starts[0].line if starts else None]).strip()
    # In a log with ids, prose at the top is a preamble, but a list there holds decisions that predate the ids.
    if re.search(r"(?m)^[-*+] " if named else r"(?m)^[^#\n]", _without_code(lead)) and not (named and ID.search(lead)):
        entries.insert(0, Decision(path, path, _first_heading(lead) or path, lead))
    return entries


def _id_key(name: str) -> str:
    """A key that is equal for all spellings of an id, such as D-7, d007 and Decision 7."""
    found = ID.fullmatch(name)
    return f"{_prefix(found[1])}-{found[2].lstrip('0')}" if found else name


def _first_heading(text: str) -> str:
    return next((boundary.title for boundary in _boundaries(text) if boundary.level < _NO_HEADING), "")


def _without_code(text: str) -> str:
    lines = text.split("\n")
    for token in _MARKDOWN.parse(text):
        if token.map and (token.type == "fence" or token.content.startswith("<!--")):
            start, end = token.map
            lines[start:end] = [""] * (end - start)
    return "\n".join(lines)


def _prefix(word: str) -> str:
    return "D" if word.lower() == "decision" else word.upper()


def _boundary(line: int, level: int, text: str) -> _Boundary:
    found = _ENTRY.match(text)
    if not found:
        return _Boundary(line, level, text)
    title = re.sub(rf"^(\s|{_SEPARATOR})+", "", found[3].replace("**", "")).strip()
    return _Boundary(line, level, title, f"{_prefix(found[1])}-{found[2]}")


def _boundaries(text: str) -> Iterator[_Boundary]:
    tokens = _MARKDOWN.parse(text)
    columns: list[str] = []
    cells: list[str] = []
    line = 0
    for before, token in pairwise(tokens):
        line = token.map[0] if token.map else line
        if before.type == "heading_open":
            yield _boundary(line, int(before.tag[1]), " ".join(token.content.split()))
        elif before.type == "paragraph_open" and before.level in (0, 2):
            for offset, words in enumerate(token.content.split("\n")):
                # "D-001 still holds" is a sentence; an entry sets its id apart.
                found = _ENTRY.match(words)
                if found and (words[0] in "*[`~" or re.match(rf"\s*{_SEPARATOR}\s|\s+[A-Z(]", found[3])):
                    yield _boundary(line + offset, _NO_HEADING, words)
        elif before.type in ("th_open", "td_open"):
            cells.append(token.content)
        elif token.type == "tr_close":
            if before.type == "th_close":
                columns = cells
            elif (boundary := _boundary(line, _NO_HEADING, cells[0])).id:
                yield _row(boundary, dict(zip(columns, cells, strict=False)))
            cells = []


def _row(boundary: _Boundary, cells: dict[str, str]) -> _Boundary:
    rest = list(cells.items())[1:]
    titles = [cell for column, cell in rest if re.search(r"(?i)title|decision|summary", column)]
    title = boundary.title or next(iter(titles), "") or max((cell for _, cell in rest), key=len, default="")
    return replace(boundary, title=title, row="\n".join(f"{name}: {cell}" for name, cell in cells.items() if cell))
