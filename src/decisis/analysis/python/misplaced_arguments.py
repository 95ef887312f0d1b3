"""Finds positional arguments whose names show that they now land in the wrong parameters."""

from collections.abc import Iterable

from decisis.analysis.anchor import about
from decisis.analysis.python.anchors import at_change_within, quote
from decisis.analysis.python.code.calls import Call, earlier_calls, neighbouring_calls, suspect_calls
from decisis.analysis.python.code.comparison import Comparison
from decisis.analysis.python.code.usage import Usage
from decisis.analysis.result import CheckResult
from decisis.models import Concern

_TELLING_LENGTH = 3  # Shorter names, such as `u` and `v`, are swapped on purpose.


def report_misplaced_arguments(code: Comparison, usage: Usage) -> CheckResult:
    concerns, hints = [], []
    for call in suspect_calls(code, usage):
        strays = _strays(call)
        if not strays or call.callee.scope is call.scope or call.callee.signature.misfit(call.node):
            continue
        earlier = earlier_calls(code, usage, call)
        if any(strays.keys() <= _strays(old).keys() for old in earlier):
            continue
        was_right = any(_places_any(old, strays) for old in earlier)
        is_shifted = len(strays) > 1 and set(strays.values()) != strays.keys()
        misses_new_parameter = any(not old.callee.signature.get(name) for old in earlier for name in strays)
        is_one_of_both_ways = any(_places_any(other, strays) for other in neighbouring_calls(code, call))
        text = " and ".join(f"`{name}` lands in `{parameter}`" for name, parameter in strays.items())
        if call.callee.is_sure and (is_shifted or ((was_right or misses_new_parameter) and not is_one_of_both_ways)):
            concerns.append(_concern(code, call, text))
        else:
            hints.append(f"{call.path}:{call.node.lineno}: in this call of `{call.callee}`, {text}.")
    return CheckResult(tuple(concerns), hints=tuple(hints))


def _strays(call: Call) -> dict[str, str]:
    """Arguments that miss the parameter of their name, unless that gets its own namesake or a keyword."""
    keywords = {keyword.arg for keyword in call.node.keywords}
    return {
        name: parameter
        for name, parameter in call.callee.signature.landings(call.node).items()
        if name != parameter and name not in keywords and len(name) >= _TELLING_LENGTH and name != "self"
    }


def _places_any(call: Call, names: Iterable[str]) -> bool:
    landings = call.callee.signature.landings(call.node)
    return any(landings.get(name) == name for name in names)


def _concern(code: Comparison, call: Call, text: str) -> Concern:
    callee = call.callee
    body = (
        f"In this call {text}. `{callee.scope.path}` defines `{callee}`. "
        "Put the arguments in that order, or pass them by keyword."
    )
    title = f"Arguments of `{callee.name}` land in the wrong parameters"
    evidence = [quote(code, "head", call.path, call.node.lineno)]
    topic = about("python/uses/arguments", [f"{callee.name} {text}"], call.path)
    return at_change_within(code, call.path, call.lines).concern(topic, "blocker", title, body, evidence, "correctness")
