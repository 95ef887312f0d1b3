"""Tries a skill's rules on their examples."""

from decisis.analysis.rules.engine import Engine, RuleError
from decisis.analysis.rules.format import Examples, Rule, parse


def try_examples(rules_text: str, examples_text: str, engine: Engine) -> tuple[int, list[str]]:
    """Returns the number of examples that were run, and a message for each failure."""
    rules, problems = parse(rules_text, Rule)
    examples, example_problems = parse(examples_text, Examples)
    failures = [*(f"check.yml: {p}" for p in problems), *(f"examples.yml: {p}" for p in example_problems)]
    if not problems:
        failures += [f"`{e.id}` has examples but no rule" for e in examples if e.id not in {rule.id for rule in rules}]
    count = 0
    for rule in rules:
        own = [e for e in examples if e.id == rule.id]
        cases = [(code, fires) for e in own for fires, codes in ((False, e.valid), (True, e.invalid)) for code in codes]
        try:
            _, *hits = engine.find(rule, ["", *(code for code, _ in cases)])
        except RuleError as error:
            failures.append(f"`{rule.id}`: {error}")
            continue
        count += len(cases)
        for (code, fires), found in zip(cases, hits, strict=True):
            if bool(found) != fires:
                fault = "misses the invalid" if fires else "fires on the valid"
                failures.append(f"`{rule.id}` {fault} example: {' '.join(code.split())[:200]}")
    return count, failures
