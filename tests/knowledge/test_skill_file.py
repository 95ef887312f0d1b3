import pytest

from decisis.knowledge.skill_file import parse_skill

PATH = ".claude/skills/cents/SKILL.md"
CLEAN = """---
name: cents
description: Money is cents.
metadata:
  decisis-lens: contract
  decisis-paths: "billing/** jobs/*.py"
---
Flag floats.
"""


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("  decisis", "\xa0\xa0decisis"),
        "\n\n" + CLEAN.replace("---\n", "--- \n"),
        CLEAN.replace("decisis-lens: contract", "Decisis_Lens: Contract"),
        CLEAN.replace('"billing/** jobs/*.py"', "[billing/**, jobs/*.py]"),
    ],
)
def test_a_skill_as_people_save_it_reads_like_a_clean_one(text):
    skill = parse_skill(PATH, text)

    assert skill == parse_skill(PATH, CLEAN)
    assert (skill.lenses, skill.paths, skill.body) == (("contract",), ("billing/**", "jobs/*.py"), "Flag floats.")


def test_a_flat_file_with_tags_is_a_review_skill():
    skill = parse_skill(
        "s/loops.md", "---\nname: loops\ntags: [performance, orm]\nuse_count: 3\nsuccess_rate: 1\n---\nx"
    )

    assert (skill.name, skill.lenses) == ("loops", ("performance",))


@pytest.mark.parametrize("text", ["# Just notes", "---\nname: deploy\ndescription: a: b: c\n---\nRun it."])
def test_another_agents_file_is_passed_over(text):
    assert parse_skill(PATH, text) is None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("contract", "style", "must be one of"),
        ("is cents", "rule: cents", "not valid YAML"),
        ("decisis-lens", "decisis-lenses", "did you mean `decisis-lens`"),
        ("decisis-paths", "decisis-path", "did you mean `decisis-paths`"),
        ("*.py", "*.{py,pyi", "brace that is not closed"),
        ("Flag floats.", "", "no text"),
        ("  decisis-", "decisis-", "indented under"),
        ("  decisis-paths", "decisis-paths", "`decisis-paths` must be indented"),
        ("  decisis-lens: contract\n", "", "needs a line such as `decisis-lens"),
        ("  decisis-", "  - decisis-", "needs a line"),
        ("  decisis-lens", "  decisus-lens", "did you mean `decisis-lens`"),
        ("metadata", "metdata", "under `metadata`"),
        ("billing/", "billing\\\\", "backslash"),
        ("---\nFlag", "Flag", "between two lines"),
        ("Flag floats.", "x" * 30_001, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_skill_says_why(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        parse_skill(PATH, CLEAN.replace(old, new))
