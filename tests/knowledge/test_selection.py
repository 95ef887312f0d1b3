import pytest

from decisis.knowledge.ranking import rank_skills, select_skills
from decisis.knowledge.skills import built_in_skills
from decisis.models import Skill


@pytest.fixture
def offered(repo):
    def run(code, team=()):
        base, head = repo.commit({"app.py": ""}), repo.commit({"app.py": code})
        files = repo.open().change(base, head).files
        selection = select_skills(rank_skills([*built_in_skills(), *team], files, {}), "correctness", files)
        return [skill.name for skill in selection.given], [skill.name for skill in selection.listed]

    return run


def skill(name, body, paths=()):
    return Skill(name, "Ours.", body, ("correctness",), paths, file=f"{name}.md")


def test_a_built_in_skill_needs_more_than_a_stray_word(offered):
    assert offered("width = length + 1\n") == ([], [])


def test_a_built_in_skill_is_given_for_its_subject(offered):
    assert offered("subprocess.run(command, shell=True)\n") == (["injection"], [])


def test_house_rules_all_arrive_by_name_and_an_unrelated_long_skill_does_not(offered):
    rules = [skill(f"rule-{n:02}", "Write British English.") for n in range(30)]
    long = "Mind the invoices. " * 300
    others = [skill("unrelated", long), skill("scoped", long, ("*.py",))]

    assert offered("width = 1\n", [*others, *reversed(rules)]) == ([*(rule.name for rule in rules), "scoped"], [])
