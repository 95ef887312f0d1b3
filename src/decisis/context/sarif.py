"""Reads the results of one run of a SARIF 2.1.0 log. Section numbers are the standard's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

Json = Mapping[str, Any]

_PROBLEMS = ("fail", "open", "review")
_ABSOLUTE = re.compile(r"[a-zA-Z][\w+.-]*:|[/\\]")


class SarifRun:
    def __init__(self, run: Json) -> None:
        self._run = run
        self.tool: str = run["tool"]["driver"]["name"]

    def problems(self) -> Iterator[Json]:
        """The results that are neither passed, suppressed, nor gone since the baseline (3.27.9, 3.27.23, 3.27.24)."""
        for result in self._run.get("results") or ():
            suppressed = any(each.get("status", "accepted") == "accepted" for each in result.get("suppressions") or ())
            if result.get("kind", "fail") in _PROBLEMS and not suppressed and result.get("baselineState") != "absent":
                yield result

    @property
    def has_results_elsewhere(self) -> bool:
        return bool((self._run.get("externalPropertyFileReferences") or {}).get("results"))

    def places(self, result: Json) -> Iterator[tuple[str, Json]]:
        """Each location's path and region. Either may be empty."""
        for location in result.get("locations") or ():
            physical = location.get("physicalLocation") or {}
            region = physical.get("region") or physical.get("contextRegion") or {}
            yield self._path(physical.get("artifactLocation") or {}), region

    def rule_id(self, result: Json) -> str:
        return str(result.get("ruleId") or (result.get("rule") or {}).get("id") or self._rule(result).get("id", ""))

    def message(self, result: Json) -> str:
        """Looked up by its id where it has no text, and with its arguments filled in (3.11.5, 3.11.7)."""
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
        """Absolute if its chain of bases ends in an absolute URI, and else as far as the chain goes (3.4, 3.14.14)."""
        if "uri" not in location:
            location = _item(self._run.get("artifacts"), location.get("index"), {}).get("location") or {}
        uri, bases = location.get("uri") or "", dict(self._run.get("originalUriBaseIds") or {})
        if uri and "uriBaseId" not in location:
            directory = _item(self._run.get("invocations"), 0, {}).get("workingDirectory")
            location, bases[""] = {"uriBaseId": ""}, directory
        # Each base is taken out once used, which ends a loop.
        while uri and not _ABSOLUTE.match(uri) and (location := bases.pop(location.get("uriBaseId"), None) or {}):
            uri = f"{location['uri'].rstrip('/')}/{uri}" if location.get("uri") else uri
        return unquote(urlsplit(uri, allow_fragments=False).path if uri.lower().startswith("file:") else uri)

    def _component(self, result: Json) -> Json:
        """The driver, or the extension that defines the result's rule (3.54.2)."""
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
    """An index of -1 means that there is none."""
    return items[index] if items and index is not None and 0 <= index < len(items) else default
