"""Matches rules in a process of its own, because ast-grep cannot be interrupted and may panic.

It is run as a script and imports nothing of decisis. Each line in is a request, and each line out its answer.
"""

import json
import re
import sys
from functools import lru_cache
from typing import Any

from ast_grep_py import SgNode, SgRoot

_VARIABLE = re.compile(r"\$(\$\$)?([A-Z_][A-Z0-9_]*)")
_MATCHES = 500  # The most matches reported in one file.


@lru_cache(maxsize=256)
def _parse(source: str, language: str) -> SgNode:
    return SgRoot(source, language).root()


def _fill(template: str, node: SgNode, source: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if variable[1]:
            nodes = node.get_multiple_matches(variable[2])
            return source[nodes[0].range().start.index : nodes[-1].range().end.index] if nodes else ""
        one = node.get_match(variable[2])
        return one.text() if one else node.get_transformed(variable[2]) or variable[0]

    return _VARIABLE.sub(value, template)


def _describe(node: SgNode, source: str, rule: dict[str, Any]) -> dict[str, Any]:
    start, end = node.range().start, node.range().end
    fixed = None
    if isinstance(rule["fix"], str):
        before, after = source[: start.index].rpartition("\n")[2], source[end.index :].partition("\n")[0]
        fixed = before + _fill(rule["fix"].rstrip("\n"), node, source) + after
    last = end.line + (end.column > 0 or end.line == start.line)
    message = _fill(rule["message"], node, source)
    return {"start": start.line + 1, "end": last, "text": node.text(), "message": message, "fixed": fixed}


def _answer(rule: dict[str, Any], sources: list[str]) -> list[list[dict[str, Any]]]:
    config: Any = {key: rule[key] for key in ("rule", "constraints", "utils", "transform") if rule[key]}
    return [
        [_describe(node, source, rule) for node in _parse(source, rule["language"]).find_all(config)[:_MATCHES]]
        for source in sources
    ]


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            print(json.dumps({"hits": _answer(**json.loads(line))}), flush=True)
        except BaseException as error:  # noqa: BLE001  A panic is no Exception.
            print(json.dumps({"error": str(error).partition("Stack backtrace")[0]}), flush=True)
