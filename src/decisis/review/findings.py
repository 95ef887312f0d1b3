"""Reads other tools' findings, as SARIF, rdjson or rdjsonl, and keeps those on the lines that a change adds."""

import json
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from decisis.errors import UsageError
from decisis.git.change import FileChange
from decisis.models import Finding
from decisis.text.paths import path_label
from decisis.text.words import counted, cut

_FILE_BYTES = 50_000_000
_MESSAGE_CHARACTERS = 300
_ABSOLUTE = re.compile(r"/|[a-zA-Z]:/")
_ABSOLUTE_URI = re.compile(r"[a-zA-Z][\w+.-]*:|[/\\]")
_PROBLEM_KINDS = ("fail", "open", "review")

Json = Mapping[str, Any]


def read_findings(files: Iterable[Path]) -> tuple[Finding, ...]:
    findings: list[Finding] = []
    for file in files:
        try:
            if file.stat().st_size > _FILE_BYTES:
                raise ValueError(f"it is larger than {_FILE_BYTES:,} bytes")
            content = file.read_bytes()
            findings += _parse_findings(content.decode(json.detect_encoding(content)))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise UsageError(f"The findings in {file} cannot be read: {cause}.") from error
    return tuple(findings)


def from_root(finding: Finding, root: str) -> Finding:
    """Makes a finding's path relative if it is an absolute path inside the checkout at `root`."""
    return finding.model_copy(update={"path": finding.path.removeprefix(f"{root}/")})


def on_the_change(
    findings: Sequence[Finding], changed: Iterable[FileChange], repository: Collection[str]
) -> tuple[list[Finding], list[str]]:
    """Returns the findings on added lines, and a notice for each tool that has findings without a known place."""
    added = {file.path: file.added for file in changed}
    kept, notices = [], []
    for tool in dict.fromkeys(finding.tool for finding in findings):
        own, lost = [finding for finding in findings if finding.tool == tool], []
        files = _resolve_paths({finding.path for finding in own}, repository)
        for finding in own:
            path = files.get(finding.path)
            if path is None or (path in added and not finding.start_line):
                lost.append(finding)
            elif any(finding.start_line <= line <= finding.end_line for line in added.get(path, ())):
                kept.append(finding.but(path=path))
        if lost:
            example = next((f", such as one for {path_label(each.path)[:200]}" for each in lost if each.path), "")
            notices.append(
                f"{counted(len(lost), 'finding')} of {tool} could not be placed on a line in the repository{example}. "
                "Have the tool give lines, and paths from the repository's root."
            )
    return list(dict.fromkeys(kept)), notices


def _resolve_paths(paths: set[str], repository: Collection[str]) -> dict[str, str]:
    """Maps the paths that one tool reported to files in the repository, as far as they can be identified."""
    placed, relative = {}, set()
    for path in filter(None, paths):
        parts = path.split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts) if _ABSOLUTE.match(path) else 1))
        if file := next((ending for ending in endings if ending in repository), None):
            placed[path] = file
        elif not _ABSOLUTE.match(path):
            relative.add(path)
    if not relative:
        return placed
    # The tool seems to have run in a subfolder. So even a path that exists at the root may mean another file.
    return placed | _resolve_in_subfolder(relative | (placed.keys() & set(placed.values())), repository)


def _resolve_in_subfolder(paths: set[str], repository: Collection[str]) -> dict[str, str]:
    """Resolves paths against a subfolder. If several hold a path, the one that holds the most paths wins."""
    by_name = defaultdict(list)
    for file in repository:
        by_name[posixpath.basename(file)].append(file)
    choices = {}
    for path in paths:
        ending = "/" + re.sub(r"^(\.\./)+", "", path)
        alike = by_name[posixpath.basename(path)]
        choices[path] = {file: f"/{file}".removesuffix(ending) for file in alike if f"/{file}".endswith(ending)}
    votes = Counter(folder for folders in choices.values() for folder in folders.values())
    placed = {}
    for path, folders in choices.items():
        most = max((votes[folder] for folder in folders.values()), default=0)
        if len(best := [file for file, folder in folders.items() if votes[folder] == most]) == 1:
            placed[path] = best[0]
    return placed


def _parse_findings(text: str) -> list[Finding]:
    """Raises ValueError with the cause. A finding without a file gets an empty path; without a line, line 0."""
    decoder, documents, at = json.JSONDecoder(), [], 0
    try:
        while at < len(text):
            if text[at].isspace():
                at += 1
            else:
                document, at = decoder.raw_decode(text, at)
                documents.append(document)
        return [finding for document in documents for finding in _read_document(document)]
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from error
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise ValueError("it is not SARIF, rdjson or rdjsonl") from error


def _read_document(document: Mapping[str, Any]) -> Iterator[Finding]:
    if "runs" in document:
        yield from (finding for run in document["runs"] or () for finding in _sarif(_SarifRun(run)))
    elif "message" in document or "location" in document:
        yield from _rdjson([document], {})
    elif "diagnostics" in document or document.keys() <= {"source", "severity"}:
        yield from _rdjson(document.get("diagnostics") or [], document.get("source") or {})
    else:
        raise KeyError("runs")


def _sarif(run: "_SarifRun") -> Iterator[Finding]:
    if run.has_results_elsewhere:
        yield _finding(run.tool, "", "", (0, 0), "Its results are in another file.")
    for result in run.problems():
        places = list(run.places(result)) or [("", {})]
        for path, region in [(path, region) for path, region in places if path and "startLine" in region] or places[:1]:
            lines = _lines(region.get("startLine"), region.get("endLine"), region.get("endColumn"))
            yield _finding(run.tool, run.rule_id(result), path, lines, run.message(result))


def _rdjson(diagnostics: Iterable[Mapping[str, Any]], source: Mapping[str, Any]) -> Iterator[Finding]:
    for diagnostic in diagnostics:
        location = diagnostic.get("location") or {}
        start, end = ((location.get("range") or {}).get(side) or {} for side in ("start", "end"))
        tool = (diagnostic.get("source") or {}).get("name") or source.get("name") or "another tool"
        rule = (diagnostic.get("code") or {}).get("value") or ""
        lines = _lines(start.get("line"), end.get("line"), end.get("column"))
        yield _finding(tool, rule, location.get("path") or "", lines, diagnostic.get("message") or "")


def _lines(start: int | None, end: int | None, end_column: int | None) -> tuple[int, int]:
    """In both formats the end is exclusive, so a range that ends at a line's first column leaves that line out."""
    first = max(int(start or 0), 0)
    return first, first and max(first, int(end or 0) - (end_column == 1))


def _finding(tool: str, rule: str, path: str, lines: tuple[int, int], message: str) -> Finding:
    tool, rule, path, message = (text.encode(errors="replace").decode() for text in (tool, str(rule), path, message))
    path = path and posixpath.normpath(path.replace("\\", "/"))
    text = cut(" ".join(message.split()), _MESSAGE_CHARACTERS)
    return Finding(tool=tool, rule=rule, path=path, start_line=lines[0], end_line=lines[1], message=text)


class _SarifRun:
    """One run in a SARIF file. The numbers in brackets are sections of the SARIF 2.1.0 standard."""

    def __init__(self, run: Json) -> None:
        self._run = run
        self.tool: str = run["tool"]["driver"]["name"]

    def problems(self) -> Iterator[Json]:
        """Yields the results that are not passed, suppressed or gone since the baseline (3.27.9, 3.27.23-24)."""
        for result in self._run.get("results") or ():
            suppressed = any(each.get("status", "accepted") == "accepted" for each in result.get("suppressions") or ())
            if (
                result.get("kind", "fail") in _PROBLEM_KINDS
                and not suppressed
                and result.get("baselineState") != "absent"
            ):
                yield result

    @property
    def has_results_elsewhere(self) -> bool:
        return bool((self._run.get("externalPropertyFileReferences") or {}).get("results"))

    def places(self, result: Json) -> Iterator[tuple[str, Json]]:
        """Yields the path and the region of each location. Either may be empty."""
        for location in result.get("locations") or ():
            physical = location.get("physicalLocation") or {}
            region = physical.get("region") or physical.get("contextRegion") or {}
            yield self._path(physical.get("artifactLocation") or {}), region

    def rule_id(self, result: Json) -> str:
        return str(result.get("ruleId") or (result.get("rule") or {}).get("id") or self._rule(result).get("id", ""))

    def message(self, result: Json) -> str:
        """Returns a result's text, looked up by id if need be, with its arguments filled in (3.11.5, 3.11.7)."""
        message = result.get("message") or {}
        arguments = message.get("arguments") or ()
        if not (message.get("text") or message.get("markdown")):
            strings = (self._component(result).get("globalMessageStrings"), self._rule(result).get("messageStrings"))
            message = {key: text for each in strings for key, text in (each or {}).items()}.get(message.get("id"), {})
        elif not arguments:  # Most tools write code into such a text without doubling its braces.
            return str(message.get("text") or message["markdown"])

        def filled(found: re.Match[str]) -> str:
            return found[0][0] if found[1] is None else str(_item(arguments, int(found[1]), found[0]))

        return re.sub(r"\{\{|\}\}|\{(\d{1,9})\}", filled, message.get("text", "")) or self.rule_id(result)

    def _path(self, location: Json) -> str:
        """Resolves a location through its chain of base URIs, as far as that chain goes (3.4, 3.14.14)."""
        if "uri" not in location:
            location = _item(self._run.get("artifacts"), location.get("index"), {}).get("location") or {}
        uri, bases = location.get("uri") or "", dict(self._run.get("originalUriBaseIds") or {})
        if uri and "uriBaseId" not in location:
            directory = _item(self._run.get("invocations"), 0, {}).get("workingDirectory")
            location, bases[""] = {"uriBaseId": ""}, directory
        # Each base is removed once used, so that a cycle of bases ends.
        while uri and not _ABSOLUTE_URI.match(uri) and (location := bases.pop(location.get("uriBaseId"), None) or {}):
            uri = f"{location['uri'].rstrip('/')}/{uri}" if location.get("uri") else uri
        return unquote(urlsplit(uri, allow_fragments=False).path if uri.lower().startswith("file:") else uri)

    def _component(self, result: Json) -> Json:
        """Returns the driver, or the extension that defines the result's rule (3.54.2)."""
        tool, wanted = self._run["tool"], (result.get("rule") or {}).get("toolComponent") or {}
        extensions = tool.get("extensions") or ()
        by_guid = (each for each in extensions if "guid" in wanted and each.get("guid") == wanted["guid"])
        component: Json = _item(extensions, wanted.get("index"), None) or next(by_guid, tool["driver"])
        return component

    def _rule(self, result: Json) -> Json:
        rules, reference = self._component(result).get("rules") or (), result.get("rule") or {}
        name = f"{result.get('ruleId') or reference.get('id')}/"  # A result may add parts to its rule's id.
        by_id = (rule for rule in rules if name.startswith(f"{rule.get('id')}/"))
        rule: Json = _item(rules, result.get("ruleIndex", reference.get("index")), None) or next(by_id, {})
        return rule


def _item(items: Sequence[Any] | None, index: int | None, default: Any) -> Any:
    """Returns the item at an index, or `default`. SARIF writes -1 for "no index"."""
    return items[index] if items and index is not None and 0 <= index < len(items) else default
