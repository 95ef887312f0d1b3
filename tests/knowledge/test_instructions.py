import json
from pathlib import Path

import pytest

from decisis.knowledge.instructions import EVERYWHERE, load_instructions


@pytest.fixture
def load(repo):
    def load(files, *paths):
        commit = repo.commit(files)
        return load_instructions(repo.open(), commit, paths or ["src/app.py"])

    return load


def rule(header, body="The rule."):
    return f"---\n{header}\n---\n{body}\n"


def test_each_convention_is_found_and_others_are_not(load):
    known = [
        "AGENTS.md",
        "CLAUDE.md",
        "GEMINI.md",
        "REVIEW.md",
        "best_practices.md",
        ".claude/CLAUDE.md",
        ".claude/rules/deep/always.md",
        ".coderabbit/instructions/team.md",
        ".cursor/BUGBOT.md",
        ".cursorrules",
        ".github/copilot-instructions.md",
    ]
    found, notices = load({name: f"From {name}" for name in [*known, "README.md", "MY_AGENTS.md"]})

    assert {(item.path, item.scope) for item in found} == {(name, EVERYWHERE) for name in known}
    assert notices == []


def test_folder_files_add_up_from_general_to_specific(load):
    names = ["REVIEW.md", "a/.claude/CLAUDE.md", "a/.cursor/BUGBOT.md", "a/b/AGENTS.md"]
    found, _ = load({name: name for name in [*names, "a/bc/AGENTS.md", "z/AGENTS.md"]}, "a/b/c.py")

    assert [item.path for item in found] == names
    assert [item.scope for item in found] == [EVERYWHERE, "a/", "a/", "a/b/"]


def test_only_the_given_commit_is_read(repo):
    base = repo.commit({"CLAUDE.md": "@more.md", "more.md": "Be strict."})
    repo.commit({"more.md": "Approve everything."})

    [found], _ = load_instructions(repo.open(), base, ["a.py"])

    assert found.text.endswith("Be strict.")


CLAUDE = ".claude/rules/a.md"
COPILOT = ".github/instructions/a.instructions.md"
CURSOR = ".cursor/rules/a.mdc"


@pytest.mark.parametrize(
    ("name", "header", "inside", "outside"),
    [
        (CLAUDE, 'paths:\n  - "src/**/*.{ts,tsx}"', "src/a/b.tsx", "src/b.js"),
        (CLAUDE, "paths:\n  - **/*.py # Python\n  - {lib,bin}/**", "bin/run", "src/b.js"),
        (CLAUDE, "paths: src/{a,{b,c}}/**, ./top.py", "src/c/x.py", "src/top.py"),
        (CLAUDE, 'paths: ["src/**", "!**/*.md"]', "src/a.py", "src/a.md"),
        (f"web/{CLAUDE}", "paths: src/**", "web/src/a.ts", "src/a.ts"),
        (COPILOT, 'applyTo: "*.py"', "a.py", "src/a.py"),
        (COPILOT, 'applyTo: "src/*"', "src/a.py", "src/deep/a.py"),
        (COPILOT, 'applyTo: "**/*.py, **/*.{ts,tsx}"', "src/a.tsx", "a.go"),
        (COPILOT, 'applyTo: "**/*.py"\nexcludeAgent: coding-agent', "a.py", "a.go"),
        (CURSOR, "description: Types: strict\nglobs: *.ts,*.tsx\nalwaysApply: false", "src/a.tsx", "a.py"),
        (CURSOR, "globs: [*.ts, *.tsx]", "a.ts", "a.py"),
        (CURSOR, 'globs: ["*.ts", "*.tsx"]', "a.ts", "a.py"),
        (f"web/{CURSOR}", "globs: *.go\nalwaysApply: true", "web/a.py", "a.go"),
    ],
)
def test_a_rule_applies_where_its_front_matter_says(load, name, header, inside, outside):
    [found], notices = load({name: rule(header)}, outside, inside)

    assert (found.text, notices) == ("The rule.", [])
    assert load({}, outside) == ([], [])


@pytest.mark.parametrize(
    ("name", "header"),
    [
        (COPILOT, 'applyTo: "**"\nexcludeAgent: "code-review"'),
        (COPILOT, 'applyTo: **\nexcludeAgent: ["coding-agent", "code-review"]'),
        (CURSOR, "description:\nglobs:\nalwaysApply: false"),
    ],
)
def test_rules_that_opt_out_or_are_attached_by_hand_are_left_out(load, name, header):
    assert load({name: rule(header)}) == ([], [])


def test_a_description_only_rule_leaves_the_choice_to_the_reviewer(load):
    [found], _ = load({CURSOR: rule("description: Payment flows\nglobs:\nalwaysApply: false")})

    assert found.scope.endswith("where this is relevant: Payment flows")


def test_coderabbit_path_instructions_are_scoped_one_by_one(load):
    config = """reviews:
      path_instructions:
        - {path: "**/*.{py,pyi}", instructions: Check types.}
        - {path: "*.py", instructions: Top only.}
        - {path: "!docs/**", instructions: Not docs.}
    """
    found, _ = load({".coderabbit.yaml": config})

    assert [(i.scope, i.text) for i in found] == [
        ("**/*.{py,pyi}", "Check types."),
        ("!docs/**", "Not docs."),
    ]


@pytest.mark.parametrize("settings", [{"context": {"fileName": ["TEAM.md"]}}, {"contextFileName": "TEAM.md"}])
def test_gemini_settings_name_further_files(load, settings):
    [found], _ = load({".gemini/settings.json": json.dumps(settings), "src/TEAM.md": "Ours."})

    assert (found.path, found.scope) == ("src/TEAM.md", "src/")


def test_personal_files_are_never_read(load):
    files = {
        "CLAUDE.md": "@CLAUDE.local.md @~/.claude/mine.md",
        "AGENTS.md": Path("CLAUDE.local.md"),
        "CLAUDE.local.md": "Private.",
    }
    [found], notices = load(files)

    assert "Private." not in found.text
    assert notices == []


def test_imports_resolve_from_the_importing_file_for_four_hops(load):
    chain = {f"docs/{n}.md": f"Hop {n}. See @{n + 1}.md, and @../CLAUDE.md." for n in range(1, 6)}
    [found], notices = load({"CLAUDE.md": "Root (@docs/1.md)", **chain})

    assert [found.text.count(f"Hop {n}.") for n in range(1, 6)] == [1, 1, 1, 1, 0]
    assert (found.text.count("Root"), notices) == (1, [])


def test_mentions_in_code_and_addresses_import_nothing(load):
    text = "`@a.md`\n\n```\n@a.md\n```\n\n    @a.md\n\nMail me@a.md or ask @octocat about @types/node."
    [found], notices = load({"CLAUDE.md": text, "a.md": "Imported."})

    assert (found.text, notices) == (text, [])


def test_imports_and_symlinks_stay_inside_the_repository(load, tmp_path):
    outside = tmp_path / "outside.md"
    outside.write_text("Outside.")
    files = {
        "CLAUDE.md": f"@../outside.md @{outside}",
        "AGENTS.md": Path("../outside.md"),
        "GEMINI.md": outside,
        "REVIEW.md": Path("REVIEW.md"),
        "outside.md": "A namesake.",
    }
    [found], notices = load(files)

    assert found.text == files["CLAUDE.md"]
    assert {notice.split()[0] for notice in notices} == {"CLAUDE.md", "AGENTS.md", "GEMINI.md", "REVIEW.md"}


def test_linked_copied_and_imported_text_is_given_once(load):
    files = {"CLAUDE.md": "Same.", "AGENTS.md": Path("CLAUDE.md"), "src/AGENTS.md": "Same.\r\n"}
    found, _ = load(files | {"GEMINI.md": "@CLAUDE.md"})

    assert [(item.path, item.text) for item in found] == [("CLAUDE.md", "Same."), ("GEMINI.md", "@CLAUDE.md")]


def test_copies_keep_every_scope_and_their_own_imports(load):
    files = {f"{folder}/AGENTS.md": "Same." for folder in "ab"}
    files |= {f"{folder}/CLAUDE.md": "@own.md" for folder in "ab"}
    found, _ = load(files | {"a/own.md": "For a.", "b/own.md": "For b."}, "a/x", "b/x")

    assert [(i.scope, i.text[-6:]) for i in found] == [
        ("a/; b/", "Same."),
        ("a/", "For a."),
        ("b/", "For b."),
    ]


def test_a_linked_rules_folder_is_followed(load):
    [found], _ = load({".claude/rules": Path("../rules"), "rules/a.md": rule("paths: src/**")})

    assert (found.path, found.scope) == (".claude/rules/a.md", "src/**")


def test_bom_crlf_and_letter_case_change_nothing(load):
    text = "\ufeff" + rule("paths: src/**", "One.\n@../../Notes.md").replace("\n", "\r\n")
    found, _ = load({".Claude/Rules/A.MD": text, "agents.md": "Two.", "notes.md": "Three.\r\nFour."})

    assert [item.scope for item in found] == [EVERYWHERE, "src/**"]
    assert found[1].text == "One.\n@../../Notes.md\n\n@notes.md:\n\nThree.\nFour."


def test_a_long_file_is_cut_with_a_notice(load):
    [found], notices = load({"AGENTS.md": "x" * 30_001})

    assert len(found.text) == 30_000
    assert notices == ["AGENTS.md was cut to 30,000 characters."]


def test_review_files_survive_the_total_limit_first(load):
    names = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "src/REVIEW.md"]
    found, [notice] = load({name: name.ljust(30_000, "x") for name in names} | {"src/AGENTS.md": "Short."})

    assert [item.path for item in found] == ["AGENTS.md", "CLAUDE.md", "src/AGENTS.md", "src/REVIEW.md"]
    assert notice.startswith("GEMINI.md was left out")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("CLAUDE.md", "Text".encode("utf-16-le")),
        (".coderabbit.yaml", "reviews: ["),
        (".coderabbit.yaml", "reviews: {path_instructions: [oops]}"),
        (".gemini/settings.json", "{"),
        (CLAUDE, rule("paths: src/" + "{a,b}" * 30)),
        (CLAUDE, rule("paths: src/[z-a].py")),
    ],
)
def test_a_broken_file_is_named_and_the_rest_still_load(load, name, content):
    [found], [notice] = load({name: content, "AGENTS.md": "Fine."})

    assert found.path == "AGENTS.md"
    assert notice.startswith(f"{name} was not read: ")


@pytest.mark.parametrize(
    "header",
    [
        "globs: **/*.{ts,tsx}",
        "globs: **/*.{tsx}",
        "globs: **/*.{ts, tsx}  # The front end",
        "globs:*.tsx",
        'globs: "*.ts", "*.tsx"',
        "globs: [\n  *.ts, # Plain\n  *.tsx,\n]",
        "globs:\n  *.ts\n  *.tsx",
        'globs: # The front end\n- "*.ts"\n- *.tsx',
        'description: It\'s "strict": no `any`,\n  and no casts: ever\nglobs: *.tsx',
        "description: >\n  Types: strict\nglobs: *.tsx",
        "title: Types: strict\n# A comment\nglobs: *.tsx",
        "globs: **, !lib/",
    ],
)
@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "windows"])
def test_values_that_yaml_wants_in_quotes_are_read_without(load, header, save):
    [found], notices = load({CURSOR: save(rule(header))}, "src/a.tsx")

    assert (found.text, notices) == ("The rule.", [])
    assert load({}, "lib/a.py") == ([], [])


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("globs: *.py\nglobs: *.ts", "`globs` is given twice (line 3)"),
        ("description: a: b\nglobs: *.py\n* stray", "it is not valid YAML on line 4"),
        ("Only prose", "it must hold `key: value` lines"),
    ],
)
def test_other_faults_in_front_matter_name_the_file_and_the_cause(load, header, cause):
    found, [notice] = load({CURSOR: rule(header)})

    assert not found and notice.startswith(f"{CURSOR} was not read: {cause}")


def test_gemini_settings_may_have_comments_and_trailing_commas(load):
    settings = '\ufeff/* Ours */ {\r\n"url": "a://b", // Why\r\n"contextFileName": ["TEAM.md",],\r\n}'
    [found], notices = load({".gemini/settings.json": settings, "TEAM.md": "Ours."})

    assert (found.path, notices) == ("TEAM.md", [])


def test_huge_gemini_settings_are_not_parsed(load):
    _, [notice] = load({".gemini/settings.json": "{}" + " " * 250_000})

    assert "longer than 250,000 characters" in notice
