import pytest

from decisis.analysis.rules import engine
from decisis.analysis.rules.format import Rule, parse
from decisis.analysis.rules.introduced import check_rules
from decisis.models import Skill

RULE = """id: no-naive
language: Python
message: $ZONE.now() is naive
rule:
  pattern: $ZONE.now()
fix: $ZONE.now(UTC)
"""
CALL = "id: untimed\nlanguage: python\nrule: {pattern: get($$$), not: {regex: timeout}}\n"
FILLER = "".join(f"x{n} = {n}\n" for n in range(10))


@pytest.fixture
def run(repo):
    def check(before, after, rules=RULE, ignored=()):
        base, workspace = repo.commit(before), repo.open()
        skill = Skill("zones", "Use zones.", "Why.", ("contract",), ("billing/",), rules=rules)
        return check_rules(workspace.change(base, repo.commit(after)), workspace, ignored.__contains__, [skill])

    return check


def places(result):
    return [(concern.path, concern.start_line) for concern in result.concerns]


def test_only_a_new_match_in_the_skills_paths_is_reported(run):
    new = "é = datetime.now()  # today\n"
    after = {
        "billing/a.py": f"{new}{FILLER}a = datetime.now()\n",
        "web/a.py": new,
        "billing/a.txt": new,
        "billing/gen.py": new,
    }

    result = run({"billing/a.py": f"{FILLER}a = datetime.now()\n"}, after, ignored={"billing/gen.py"})

    [found] = result.concerns
    assert (places(result), found.title, found.skills) == ([("billing/a.py", 1)], "datetime.now() is naive", ("zones",))
    assert (found.suggestion, found.committable, found.lenses) == (
        "é = datetime.now(UTC)  # today",
        True,
        ("contract",),
    )


@pytest.mark.parametrize(
    "after",
    [
        {"billing/a.py": FILLER, "billing/b.py": "def f():\n    return get(url, 'a')\n"},
        {"billing/a.py": f'{FILLER}get(url, "a")\n'},
        {"billing/a.py": f"get(\n    url,\n    'b',\n)\n{FILLER}"},
        {"billing/a.py": None, "billing/c.py": f"get(\n    url,\n    'a',\n)\n{FILLER}"},
    ],
    ids=["moved", "reformatted", "edited", "renamed"],
)
def test_an_old_match_is_not_blamed_on_the_change(run, after):
    assert places(run({"billing/a.py": f"get(\n    url,\n    'a',\n)\n{FILLER}"}, after, CALL)) == []


def test_a_match_that_a_removal_brought_about_is_reported(run):
    before, after = "get(\n    url,\n    timeout=1,\n)\n", "get(\n    url,\n)\n"

    assert places(run({"billing/a.py": before}, {"billing/a.py": after}, CALL)) == [("billing/a.py", 1)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("language: cobol\nrule: {kind: call}", "must be one of"),
        ("language: python\nrule: {kind: nope}", "`nope` is invalid"),
        ("language: python\nrule: {patern: x}", "unknown field `patern`"),
        ("language: python\nrule: {pattern: 'f(('}", "unbalanced"),
        ("language: python", "rule: Field required"),
    ],
)
def test_an_invalid_rule_is_named_and_the_others_in_its_file_run(run, bad, cause):
    result = run({}, {"billing/a.py": "clock.now()\n"}, f"id: bad\n{bad}\n---\n{RULE}".replace("\n", "\r\n"))

    [notice] = result.notices
    assert "zones" in notice and "`bad`" in notice and cause in notice
    assert len(result.concerns) == 1


@pytest.mark.thorough
def test_a_slow_rule_is_stopped_and_the_next_one_runs(run, monkeypatch):
    monkeypatch.setattr(engine, "RULE_SECONDS", 1.5)
    slow = "{kind: string}"
    for _ in range(6):
        slow = f"{{kind: expression_statement, follows: {{stopBy: end, all: [{slow}]}}}}"

    result = run(
        {}, {"billing/a.py": FILLER * 100 + "clock.now()\n"}, f"id: slow\nlanguage: python\nrule: {slow}\n---\n{RULE}"
    )

    assert "`slow`: it took longer" in result.notices[0] and len(result.concerns) == 1


def test_a_slip_in_one_rules_yaml_spares_the_others(run):
    result = run({}, {"billing/a.py": "datetime.now()\n"}, rules=f"{RULE}---\nid: a: b\n")

    assert places(result) == [("billing/a.py", 1)]
    assert "not valid YAML on line 8" in result.notices[0]


def test_a_file_that_was_binary_has_only_new_matches(run):
    assert places(run({"billing/a.py": b"\0"}, {"billing/a.py": "datetime.now()\n"})) == [("billing/a.py", 1)]


def test_files_and_ignores_may_have_braces():
    text = "{id: a, language: py, rule: {pattern: a}, files: ['{api,web}/**/*.py'], ignores: ['**/*_{test,pb2}.py']}"
    [rule], _ = parse(text, Rule)

    assert list(filter(rule.covers, ["web/x/a.py", "web/a_pb2.py", "jobs/a.py"])) == ["web/x/a.py"]
