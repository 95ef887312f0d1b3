"""Finds the decisions in force: decision logs and architecture decision records (ADRs)."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count

from decisis.context.decision_log import ID, first_heading, id_key, split_log, without_code
from decisis.domain.documents import split_front_matter
from decisis.domain.knowledge import Decision
from decisis.domain.tree import Tree
from decisis.domain.workspace import Workspace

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


def load_decisions(workspace: Workspace, commit: str) -> tuple[list[Decision], list[str]]:
    """Every decision in force, each with an id of its own, and a notice for each file not read."""
    tree = Tree(workspace, commit)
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
