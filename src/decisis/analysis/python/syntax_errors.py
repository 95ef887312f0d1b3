"""Finds Python files that the change left unparsable."""

import re
from collections.abc import Iterable

from decisis.analysis.anchor import about
from decisis.analysis.python.anchors import at_head, quote
from decisis.analysis.python.code.comparison import Comparison
from decisis.analysis.python.code.public import is_public_module, is_sample
from decisis.analysis.python.ruff import SYNTAX, Diagnostic, RuffError, run_ruff
from decisis.analysis.result import CheckResult
from decisis.models import Concern

_CHECK = "python/syntax"
_TEMPLATE = re.compile(r"\{[{%]|\$\{")


def report_syntax_errors(code: Comparison, unparsed: Iterable[str]) -> CheckResult:
    """ruff knows every version's grammar, and so tells a mistake from syntax that is newer than this interpreter."""
    try:
        found = run_ruff({path: code.head.text(path) for path in unparsed if _must_parse(code, path)}, [SYNTAX])
    except RuffError as error:
        notice = f"Python files were not checked for syntax errors: {error}."
        return CheckResult(notices=(notice,), unfinished=frozenset({_CHECK}))
    firsts: dict[str, Diagnostic] = {}
    for each in found:
        if "on Python 3" not in each.message:
            firsts.setdefault(each.path, each)
    return CheckResult(tuple(_concern(code, each) for each in firsts.values()))


def _must_parse(code: Comparison, path: str) -> bool:
    """A new test file or template may be unparsable on purpose."""
    file, text = code.after.get(path), code.head.text(path)
    if file is None or is_sample(code.head.layout, path) or "\ufffd" in text or "\0" in text:
        return False
    if file.status == "added":
        return is_public_module(code.head.layout, path) and not _TEMPLATE.search(text)
    return code.base.module(file.base_path) is not None and "{%" not in text


def _concern(code: Comparison, found: Diagnostic) -> Concern:
    body = f"{found.message.rstrip('.')}. Importing or running `{found.path}` fails with `SyntaxError`."
    evidence = [quote(code, "head", found.path, found.line)]
    anchor = at_head(code, found.path, found.line)
    topic = about(_CHECK, [found.message], found.path)
    return anchor.concern(topic, "blocker", "This is not valid Python", body, evidence, "correctness")
