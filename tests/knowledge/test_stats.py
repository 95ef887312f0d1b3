import pytest

from decisis.knowledge.entries import Entry, Signal
from decisis.knowledge.ranking import rank_skills
from decisis.knowledge.stats import success_by_skill, trend
from decisis.models import Skill


def entries(*kinds, skill="a"):
    return [
        Entry(key=f"pr-{n}", title="", merged_at=f"2026-01-{n + 1:02}", signals=(Signal(kind=kind, skills=(skill,)),))
        for n, kind in enumerate(kinds)
    ]


def test_a_skills_record_moves_it_in_the_ranking():
    skills = [Skill(name, "Same words.", "Same words.", ("contract",), file=name) for name in ("a", "b", "c")]
    success = success_by_skill([*entries("rejected", "ignored", skill="a"), *entries("fixed", skill="c")])

    assert [skill.name for skill in rank_skills(skills, [], success)] == ["c", "b", "a"]


@pytest.mark.parametrize(
    ("kinds", "said"),
    [
        (["ignored"] * 4 + ["fixed"] * 6, "6 of 10, rising: 20% of the older half, 100% of the newer"),
        (["fixed"] * 5 + ["rejected"] * 5, "falling"),
        (["fixed", "miss"], "1 of 1, too few"),
    ],
)
def test_the_trend_compares_newer_comments_with_older(kinds, said):
    assert said in trend(reversed(entries(*kinds)))
