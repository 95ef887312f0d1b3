"""What a team writes for decisis is loaded, also through links, or else named."""

import os
from pathlib import Path

import pytest

from decisis.knowledge import index
from tests.shop import on_main, skill
from tests.team import RULE as LESSON

[TEXT] = skill("guards", body="SKILL-BODY").values()
RULE = "id: by-count\nlanguage: python\nmessage: Guard this division\nrule: {pattern: $A / count}\n"
AGENTS_SKILL = "---\nname: deploy\ndescription: Deploys what decisis has reviewed.\ntags: [ops]\n---\nRun it.\n"
HOME = ".claude/skills/guards"
SHARED = {".agents/skills/guards/SKILL.md": TEXT, ".agents/skills/guards/check.yml": RULE}
LAYOUTS = {
    "skills folder": {".claude/skills": Path("../.agents/skills")},
    "parent": {".claude": Path(".agents")},
    "one skill": {HOME: Path("../../.agents/skills/guards/")},
    "files": {f"{HOME}/{name}": Path(f"../../../.agents/skills/guards/{name}") for name in ("SKILL.md", "check.yml")},
    "chain": {".claude/skills": Path("../team"), "team/all": Path("../.agents/skills"), "team/up": Path("..")},
    "alias": {HOME: Path("../../.agents/skills/guards"), ".claude/skills/again": Path("guards")},
    "letter case": {".Claude/Skills": Path("../.agents/skills")},
}


def notices(result):
    return [notice for notice in result.json["notices"] if "This review is static" not in notice]


def add_submodule(shop, path):
    shop.git("checkout", "-q", "main")
    (shop.path / path).mkdir(parents=True)
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{shop.base},{path}")
    shop.git("commit", "-q", "-m", "Add a submodule")
    shop.git("checkout", "-q", "topic")


def assert_named_everywhere(decisis, review, shop, *words):
    [notice] = notices(review())
    shop.git("checkout", "-q", "main")
    checked, doctor = (decisis(*command, "-C", shop.path) for command in (("skills", "check"), ("doctor",)))
    assert all(word in notice for word in words), notice
    assert (checked.code, doctor.code) == (1, 2) and notice in checked.out and notice in doctor.out


@pytest.mark.thorough
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_skill_and_its_rule_load_through_links_and_follow_edits_to_the_target(review, shop, layout):
    on_main(shop, SHARED | LAYOUTS[layout])
    first = review()
    on_main(shop, {".agents/skills/guards/check.yml": RULE.replace("Guard this", "Check this")})

    assert (first.titles, notices(first)) == (["Guard this division"], [])
    assert review().titles == ["Check this division"]


def test_a_linked_skill_is_listed_and_its_examples_are_run(decisis, repo):
    examples = {"examples/guards.yml": "id: by-count\ninvalid: [a / count]\n"}
    link = {".agents/skills/guards/examples.yml": Path("../../../examples/guards.yml")}
    repo.write(SHARED | LAYOUTS["parent"] | examples | link)

    assert decisis("skills", "test", "guards", "-C", repo.path).out == "ok guards: 1 example\n"
    assert decisis("skills", "check", "-C", repo.path).code == 0


def test_the_index_behind_a_link_outlasts_other_commits_and_sees_a_target_appear(review, shop, monkeypatch):
    on_main(shop, LAYOUTS["one skill"])
    assert len(notices(review())) == 1
    on_main(shop, SHARED)
    assert review().titles == ["Guard this division"]
    on_main(shop, {"notes.txt": "Unrelated", ".claude/settings.json": "{}"})
    monkeypatch.delattr(index, "SkillFolder")

    assert review().titles == ["Guard this division"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({".claude/skills": Path("../gone")}, (".claude/skills", "gone, which is not in the repository")),
        ({".claude": Path("../elsewhere")}, ("link .claude leads out",)),
        ({HOME: Path("/opt/skills/guards")}, (HOME, "leads out")),
        ({f"{HOME}/SKILL.md": Path("SKILL.md")}, ("SKILL.md", "circle")),
        ({f"{HOME}/SKILL.md": TEXT, f"{HOME}/check.yml": Path("gone.yml")}, ("check.yml", "gone.yml")),
        ({".claude/skills": "../.agents/skills"}, ("it is a file",)),
        ({".decisis/config.yml": "skills_dir: team/skils\n"}, ("team/skils", "does not exist")),
        (SHARED, (".agents/skills/guards/SKILL.md", "Move or link")),
        ({"web/.agents/skills/guards/SKILL.md": TEXT}, ("web/.agents/skills/guards",)),
        (SHARED | {f"{HOME}/SKILL.md": LAYOUTS["files"][f"{HOME}/SKILL.md"]}, ("check.yml", "whole folder")),
        ({f"{HOME}/SKILLS.md": TEXT}, ("SKILLS.md", "named SKILL.md")),
        ({f"{HOME}/SKILL.md": TEXT, f"{HOME}/checks.yml": RULE}, ("checks.yml", "named check.yml")),
        ({f"{HOME}.md": TEXT, f"{HOME}/check.yml": RULE}, ("check.yml", "beside a SKILL.md")),
        ({f"{HOME}/SKILL.md": AGENTS_SKILL, f"{HOME}/check.yml": RULE}, ("check.yml", "decisis-lens")),
    ],
    ids=lambda value: value[-1] if isinstance(value, tuple) else "",
)
def test_a_skill_or_rule_that_cannot_be_loaded_is_named(decisis, review, shop, files, words):
    on_main(shop, files)

    assert_named_everywhere(decisis, review, shop, *words)


@pytest.mark.thorough
@pytest.mark.parametrize("path", [".claude", ".claude/skills", ".claude/skills/company"])
def test_a_submodule_of_skills_is_named(decisis, review, shop, path):
    add_submodule(shop, path)

    assert_named_everywhere(decisis, review, shop, f"{path} is a submodule")


def test_a_skill_that_git_ignores_is_named_by_the_check(decisis, shop):
    shop.write({".gitignore": ".claude/\n", f"{HOME}/SKILL.md": TEXT})

    assert "git does not track it" in decisis("skills", "check", "-C", shop.path).out


def test_what_was_not_written_for_decisis_is_not_named(decisis, review, shop):
    files = {
        f"{HOME}/SKILL.md": TEXT,
        f"{HOME}/examples.yml": "id: by-count\nvalid: [a]\n",
        ".agents/skills/guards/SKILL.md": TEXT,
        ".agents/skills/deploy/SKILL.md": AGENTS_SKILL,
        ".claude/skills/README.md": f"Write a skill like this:\n\n```\n{TEXT}```\n",
        ".claude/skills/deploy/SKILL.md": AGENTS_SKILL,
        ".claude/skills/deploy/rules/lint.yml": RULE,
        ".claude/skills/deploy/scripts/run": Path("/usr/bin/env"),
        "tests/fixtures/.claude/skills/sample/SKILL.md": TEXT,
        "retired/old/SKILL.md": TEXT,
        ".github/workflows/decisis.yml": "on: push\n",
        ".decisis/README.md": "Notes",
        ".decisis/cases.jsonl": "{}",
        ".decisis/style.md": "Be plain.",
        "CLAUDE.md": "@.decisis/style.md",
    }
    on_main(shop, files)

    assert notices(review()) == []


def test_a_large_library_runs_every_rule_in_scope_and_counts_every_damaged_skill(decisis, shop, monkeypatch):
    monkeypatch.setattr(index, "_BY_TEXT", 1)
    files = {f".claude/skills/twin-{n}/SKILL.md": TEXT.replace("About carts", "Fonts") for n in range(2)}
    for number in range(510):
        files |= skill(f"rule-{number}", description="Fonts.") | {f".claude/skills/rule-{number}/check.yml": RULE}
    for number in range(60):
        files |= skill(f"damaged-{number}", lens="style")
    on_main(shop, files)
    monkeypatch.setattr("decisis.knowledge.command._MATCHES", 1_000)

    result = decisis("skills", "match", "-C", shop.path, "--format", "json")

    assert sum(each["has_rules"] for each in result.json if each["file"]) == 510
    assert "Further skills were skipped: 11." in result.err


def test_config_prompts_decisions_and_instructions_load_through_links(review, model, shop):
    files = {
        ".decisis": Path("tools/review"),
        "tools/review/config.yml": Path("../settings.yml"),
        "tools/settings.yml": "language: Japanese\n",
        "tools/review/prompts/Contract.md": Path("../../contract.txt"),
        "tools/contract.txt": "OUR-PROMPT",
        "tools/review/DECISIONS.md": "- OLD-DECISION\n\n## D-001: Cents\nOUR-DECISION",
        "docs/adr": Path("../design"),
        "design/0001-utc.md": "# UTC\nOUR-RECORD",
        ".cursor": Path("tools/cursor"),
        "tools/cursor/rules": Path("../rules"),
        "tools/rules/all.mdc": "---\nalwaysApply: true\n---\nOUR-RULE",
    }
    on_main(shop, files)

    assert notices(review()) == []
    told = model.of("contract")[0].text
    assert all(text in told for text in ("Japanese", "OUR-PROMPT", "OLD-DECISION", "OUR-DECISION", "OUR-RECORD"))
    assert "OUR-RULE" in told


def test_settings_prompts_and_decisions_that_are_not_read_are_named(decisis, review, model, shop):
    unread = {
        ".decisis.yml": "model: none\n",
        "web/.decisis/config.yml": "model: none\n",
        ".decisis/config.json": "{}",
        ".decisis/prompts/corectness.md": "Look.",
        ".decisis/rules.md": "No floats.",
        ".adr-dir": "design/log\n",
        ".claude/rules": Path("../gone"),
    }
    on_main(shop, unread)
    add_submodule(shop, "docs/adr")

    said = notices(review())
    shop.git("checkout", "-q", "main")
    doctor = decisis("doctor", "-C", shop.path)

    assert sorted(notice.split()[0] for notice in said) == sorted([*unread, "docs/adr"])
    assert "Did you mean .decisis/prompts/correctness.md?" in " ".join(said)
    assert doctor.code == 2 and all(notice in doctor.out for notice in said)


def test_a_config_behind_a_broken_link_stops_the_review(review, shop):
    on_main(shop, {".decisis/config.yml": Path("../../config.yml")})

    result = review()

    assert result.code == 2 and "the link .decisis/config.yml leads out" in result.said


def test_init_writes_through_a_link_but_not_out_of_the_repository(decisis, repo):
    outside = Path(os.environ["HOME"], "mcp.json")
    repo.write({".claude": Path("tools/claude"), ".mcp.json": outside})

    assert decisis("init", "-C", repo.path, "--claude-hook").code == 0
    assert (repo.path / ".claude").is_symlink() and "decisis" in (repo.path / "tools/claude/settings.json").read_text()
    assert decisis("init", "-C", repo.path, "--mcp").code == 2 and not outside.exists()


@pytest.mark.thorough
def test_a_lesson_is_proved_and_written_behind_links_that_are_newer_than_its_source(team):
    team.land({".claude/skills/old/SKILL.md": AGENTS_SKILL})
    pull = team.corrected()
    team.commit_on("main", {})
    team.repo.git("rm", "-q", "-r", ".claude")
    links = {".claude": Path(".agents"), ".decisis": Path("tools/review")}
    team.repo.git("branch", "-f", "main", team.repo.commit(links | SHARED | {"tools/review/README.md": "Notes"}))

    result = team.learn(pull)

    [bot] = team.bot_pulls
    written = ".agents/skills/aware-timestamps/SKILL.md"
    assert [proposal["status"] for proposal in result.json["proposals"]] == ["passed"]
    assert team.repo.git("diff", "--name-only", "main", bot.branch).split() == [written, "tools/review/MEMORY.md"]
    assert LESSON in team.show(bot.branch, written)
    assert f"(../../{written})" in team.show(bot.branch, "tools/review/MEMORY.md")
