"""Rules, other tools' findings and the skill index, as a user meets them."""

import json
import os
from pathlib import Path

import pytest

from decisis.knowledge import index
from tests.shop import concern, on_main, raises, rules, ruling, skill

RULE = "id: by-count\nlanguage: python\nmessage: Guard this division\nseverity: error\nrule: {pattern: $A / count}\n"
MESSAGE = "Possible division by zero when the cart is empty"


def sarif(uri, line):
    place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
    result = {"ruleId": "Z1", "message": {"text": MESSAGE}, "locations": [{"physicalLocation": place}]}
    return {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": [result]}]}


def diagnostic(path, line):
    return {
        "message": MESSAGE,
        "location": {"path": path, "range": {"start": {"line": line}}},
        "source": {"name": "lint"},
    }


def test_rules_come_from_the_base_and_run_without_a_key(review, shop):
    files = skill("guards") | {".claude/skills/guards/check.yml": RULE}
    shop.commit(files)
    assert review().titles == []

    on_main(shop, files)

    result = review("--fail-on", "blocker")
    assert (result.code, result.titles, result.json["mode"]) == (1, ["Guard this division"], "static")


def test_the_built_in_rules_pass_their_examples_and_cover_every_lens(decisis, shop):
    listed = decisis("skills", "list", "-C", shop.path, "--format", "json").json
    tested = decisis("skills", "test", "-C", shop.path, "--format", "json")

    with_rules = [found for found in listed if found["has_rules"]]
    assert {found["lenses"][0] for found in with_rules} == {"correctness", "performance", "contract"}
    assert (tested.code, [found["name"] for found in tested.json if found["examples"]]) == (
        0,
        [s["name"] for s in with_rules],
    )


def test_skills_test_names_the_example_that_fails(decisis, shop):
    examples = "id: by-count\nvalid: [a / count]\ninvalid: [a / n]\n"
    shop.write(
        skill("guards") | {".claude/skills/guards/check.yaml": RULE, ".claude/skills/guards/examples.yml": examples}
    )

    result = decisis("skills", "test", "guards", "-C", shop.path)

    assert result.code == 1
    assert "fires on the valid example: a / count" in result.out and "misses the invalid example: a / n" in result.out


@pytest.mark.thorough
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(sarif("file:///home/ci/shop/cart.py", 7)) + json.dumps(sarif("cart.py", 40)),
        "\ufeff" + json.dumps({"diagnostics": [diagnostic("./cart.py", 7), diagnostic("web/cart.py", 7)]}, indent=1),
        f"{json.dumps(diagnostic('cart.py', 7))}\r\n\r\n{json.dumps(diagnostic('report.py', 3))}\r\n",
    ],
    ids=["sarif", "rdjson", "rdjsonl"],
)
def test_findings_are_filtered_to_the_change_and_not_repeated(review, model, shop, tmp_path, text):
    (tmp_path / "found").write_text(text)
    repeat = concern(title="Division by zero for an empty cart", body="It is possible when the cart is empty.")
    model.script("correctness", raises(repeat, concern(title="The result is no longer rounded", body="Cents drift.")))
    model.script("verifier", rules(ruling(1, duplicate_of="f1"), ruling(2)))

    result = review("--findings", tmp_path / "found")

    assert [(f["tool"], f["path"], f["start_line"]) for f in result.json["findings"]] == [("lint", "cart.py", 7)]
    assert model.requests[0].text.count(MESSAGE) == 1
    assert result.titles == ["The result is no longer rounded"]


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "No such file"), ("<xml>", "not JSON"), ('{"a": 1}', "not SARIF"), ("[1]", "not SARIF")]
)
def test_findings_that_cannot_be_read_are_a_wrong_call(review, shop, tmp_path, text, cause):
    if text:
        (tmp_path / "found").write_text(text)

    result = review("--findings", tmp_path / "found")

    assert result.code == 2 and cause in result.err


@pytest.fixture
def large(shop, monkeypatch):
    """A library past the size at which every skill is a candidate."""
    monkeypatch.setattr(index, "_FEW", 10)
    files = {}
    for number in range(40):
        files |= skill(f"other-{number}", description=f"Fonts and colours of page {number}.", body="Serif. " * 60)
    files |= skill("apt", description="An averageValue divides by an itemCount.")
    files |= skill("korean", description="쿠폰 할인은 중복으로 적용하지 않습니다.")
    files |= skill("elsewhere", paths="web/", description="An averageValue divides by an itemCount.")
    for number, paths in enumerate(("cart.py", "/cart.py", "*.py", "**/c?rt.py", "c*")):
        files |= skill(f"scoped-{number}", paths=paths, description="Nothing alike.")
    on_main(shop, files)
    return shop


def matched(decisis, shop, **env):
    found = decisis("skills", "match", "-C", shop.path, "--format", "json", **env).json
    return [skill["name"] for skill in found if skill["file"]]


def test_a_large_library_is_searched_by_path_and_by_words(decisis, large):
    large.write({"promo.txt": "회원쿠폰의 할인을 적용"})

    assert sorted(matched(decisis, large)) == ["apt", "korean", *(f"scoped-{n}" for n in range(5))]


def test_the_index_reads_only_what_changed_and_forgets_what_was_removed(decisis, large, monkeypatch):
    matched(decisis, large)
    read, original = [], index.read_skill
    monkeypatch.setattr(index, "read_skill", lambda *args: (read.append(args[1]), original(*args))[1])
    matched(decisis, large)
    on_main(large, skill("other-1", description="Totals of items.") | {".claude/skills/apt/SKILL.md": None})

    names = matched(decisis, large)

    assert read == [".claude/skills/other-1/SKILL.md"]
    assert "other-1" in names and "apt" not in names


@pytest.mark.thorough
@pytest.mark.parametrize("harm", [lambda data: b"rubbish" * 99, lambda data: data[: len(data) // 2], lambda data: b""])
def test_a_corrupt_or_unwritable_cache_gives_the_same_result(decisis, large, harm):
    expected = matched(decisis, large)
    [file] = Path(os.environ["HOME"]).rglob("*.sqlite")
    file.write_bytes(harm(file.read_bytes()))

    assert matched(decisis, large) == expected
    assert file.read_bytes().startswith(b"SQLite") and matched(decisis, large, XDG_CACHE_HOME=file) == expected
