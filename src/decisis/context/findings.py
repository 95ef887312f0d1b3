"""Reads other tools' findings, as SARIF, rdjson or rdjsonl, and keeps those on the change."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from decisis.domain.change import FileChange
from decisis.domain.report import Finding

_MESSAGE_CHARACTERS = 300


def parse_findings(text: str) -> list[Finding]:
    """Raises ValueError with the cause."""
    decoder, documents, at = json.JSONDecoder(), [], 0
    try:
        while at < len(text):
            if text[at].isspace():
                at += 1
            else:
                document, at = decoder.raw_decode(text, at)
                documents.append(document)
        return [finding for document in documents for finding in _read(document)]
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})") from error
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ValueError("it is not SARIF, rdjson or rdjsonl") from error


def on_the_change(findings: Iterable[Finding], files: Iterable[FileChange]) -> list[Finding]:
    """Those on added lines. A tool may give an absolute path, which ends in the repository's."""
    added = {file.path: file.added for file in files}
    kept = []
    for finding in findings:
        parts = finding.path.replace("\\", "/").removeprefix("./").split("/")
        is_absolute = not parts[0] or parts[0].endswith(":")
        endings = ("/".join(parts[start:]) for start in range(len(parts) if is_absolute else 1))
        path = next((ending for ending in endings if ending in added), None)
        if path and any(finding.start_line <= line <= finding.end_line for line in added[path]):
            kept.append(finding.model_copy(update={"path": path}))
    return list(dict.fromkeys(kept))


def _read(document: Mapping[str, Any]) -> Iterator[Finding]:
    if "runs" in document:
        yield from (finding for run in document["runs"] for finding in _sarif(run))
    elif "message" in document:
        yield from _rdjson([document], {})
    elif document.keys() <= {"source", "severity", "diagnostics"}:
        yield from _rdjson(document.get("diagnostics") or [], document.get("source") or {})
    else:
        raise KeyError("runs")


def _sarif(run: Mapping[str, Any]) -> Iterator[Finding]:
    for result in run.get("results") or []:
        place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
        artifact, region = place.get("artifactLocation", {}), place.get("region", {})
        live = result.get("kind", "fail") == "fail" and not result.get("suppressions")
        if live and "uri" in artifact and "startLine" in region:
            uri, message = artifact["uri"], result["message"].get("text", "")
            path = unquote(urlsplit(uri).path if uri.startswith("file:") else uri)
            tool = run["tool"]["driver"]["name"]
            yield _finding(tool, result.get("ruleId"), path, region["startLine"], region.get("endLine"), message)


def _rdjson(diagnostics: Iterable[Mapping[str, Any]], source: Mapping[str, Any]) -> Iterator[Finding]:
    for diagnostic in diagnostics:
        location = diagnostic.get("location") or {}
        start, end = (((location.get("range") or {}).get(side) or {}).get("line") for side in ("start", "end"))
        if start and "path" in location:
            tool = (diagnostic.get("source") or source).get("name", "another tool")
            rule = (diagnostic.get("code") or {}).get("value")
            yield _finding(tool, rule, location["path"], start, end, diagnostic["message"])


def _finding(tool: str, rule: str | None, path: str, start: int, end: int | None, message: str) -> Finding:
    text = " ".join(message.encode(errors="replace").decode().split())[:_MESSAGE_CHARACTERS]
    return Finding(tool=tool, rule=rule or "", path=path, start_line=start, end_line=end or start, message=text)
