from pathlib import Path

import pytest

WORKFLOW = ".github/workflows/decisis.yml"
SKILL = """---
name: cents
description: Money is cents.
metadata:
  decisis-lens: contract
  decisis-paths: {}
---
Body
"""


def test_init_writes_the_workflow_that_the_readme_shows(decisis, repo):
    result = decisis("init", "-C", repo.path, "--action", "acme/decisis@v1")

    written = (repo.path / WORKFLOW).read_text()
    assert result.code == 0 and "ANTHROPIC_API_KEY" in result.out
    assert written.replace("acme/decisis@v1", "OWNER/REPO@REF") in (Path(__file__).parents[2] / "README.md").read_text()


def test_init_keeps_an_edited_workflow_and_refuses_a_bad_reference(decisis, repo):
    repo.write({WORKFLOW: "mine"})

    assert decisis("init", "-C", repo.path, "acme/decisis@v1").code == 2
    assert decisis("init", "-C", repo.path, "--force", "acme/decisis@v1\nrun: x").code == 2
    assert (repo.path / WORKFLOW).read_text() == "mine"
    assert decisis("init", "-C", repo.path, "--force", "acme/decisis@v1").code == 0


def test_doctor_lists_what_is_missing(decisis, shop):
    result = decisis("doctor", "-C", shop.path)

    missing = " ".join(line for line in result.out.splitlines() if line.startswith("missing"))
    assert result.code == 0
    assert all(word in missing for word in ("decisis init", "ANTHROPIC_API_KEY", "GITHUB_TOKEN"))


def test_doctor_is_content_with_a_whole_setup(decisis, shop, model, hub):
    decisis("init", "-C", shop.path, "acme/reviewer@v1")

    result = decisis("doctor", "-C", shop.path, GITHUB_REPOSITORY=hub.slug)

    assert {line.split()[0] for line in result.out.splitlines()} == {"ok"}
    assert [request.body["max_tokens"] for request in model.requests] == [1]


@pytest.mark.parametrize(
    ("files", "env", "cause"),
    [
        ({".decisis/config.yml": "modle: x"}, {}, "Did you mean `model`?"),
        ({".claude/skills/cents/SKILL.md": SKILL.format("'[a-'")}, {}, "cents/SKILL.md"),
        ({WORKFLOW: "jobs: {a: {steps: [{uses: acme/decisis@v1}]}}"}, {}, "pull-requests: write"),
        ({}, {"ANTHROPIC_API_KEY": "wrong-key"}, "rejected the API key"),
        ({}, {"DECISIS_MODEL": "claude-nothing"}, "does not know the model"),
    ],
)
def test_doctor_names_what_is_wrong_before_it_is_committed(decisis, shop, model, files, env, cause):
    shop.write(files)

    result = decisis("doctor", "-C", shop.path, **env)

    assert result.code == 2 and cause in result.out


def test_skills_can_be_listed_shown_checked_and_matched(decisis, shop):
    shop.commit({".claude/skills/cents/SKILL.md": SKILL.format("billing/")})
    shop.commit({"billing/tax.py": "RATE = 0.2\n"})

    def names(*args):
        return [skill["name"] for skill in decisis("skills", *args, "-C", shop.path, "--format", "json").json]

    assert len(names("list")) == 13
    assert names("match", "--base", "HEAD~1")[0] == "cents"
    assert "cents" not in names("match", "--base", "HEAD", "--head", "HEAD")
    assert decisis("skills", "show", "cents", "-C", shop.path).out.endswith("\nBody\n")
    assert decisis("skills", "check", "-C", shop.path).code == 0
    shop.write({".claude/skills/cents/SKILL.md": SKILL.replace("contract", "style")})
    assert decisis("skills", "check", "-C", shop.path).code == 1
