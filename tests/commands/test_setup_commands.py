from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORKFLOW = ".github/workflows/decisis.yml"
JOBS = ".github/workflows/decisis-jobs.yml"
RELEASED = (ROOT / "tests/installs/workflow-0.1.0.yml").read_text().replace("OWNER/REPO@REF", "acme/decisis@v1")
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
    assert f"uses: acme/decisis/{JOBS}@v1\n" in written and len(written.splitlines()) <= 35
    assert written.replace("acme/decisis", "OWNER/REPO").replace("@v1", "@REF") in (ROOT / "README.md").read_text()


def test_init_keeps_an_edited_workflow_and_refuses_a_bad_reference(decisis, repo):
    repo.write({WORKFLOW: "mine"})

    assert decisis("init", "-C", repo.path, "acme/decisis@v1").code == 2
    assert decisis("init", "-C", repo.path, "--force", "acme/decisis@v1\nrun: x").code == 2
    assert "without a folder" in decisis("init", "-C", repo.path, "--force", "acme/tools/decisis@v1").err
    assert (repo.path / WORKFLOW).read_text() == "mine"
    assert decisis("init", "-C", repo.path, "--force", "acme/decisis@v1").code == 0


def test_init_keeps_a_copy_of_every_workflow_that_it_replaces(decisis, repo):
    edited = RELEASED.replace("ubuntu-latest", "our-runner").replace("\n", "\r\n").encode()
    for earlier in (edited, b"mine"):
        repo.write({WORKFLOW: earlier})
        result = decisis("init", "-C", repo.path, "--force", "acme/decisis@v1")
    decisis("init", "-C", repo.path, "--force", "acme/decisis@v2")

    copies = {file.name: file.read_bytes() for file in repo.path.glob(f"{WORKFLOW}.*")}
    assert copies == {"decisis.yml.old": edited, "decisis.yml.old2": b"mine"} and "decisis.yml.old2" in result.out
    assert "@v2\n" in (repo.path / WORKFLOW).read_text()


@pytest.fixture
def doctor(decisis, repo):
    """Edits the workflow from `init`. Returns doctor's exit code, and its words on one line."""

    def run(old="", new="", **env):
        decisis("init", "-C", repo.path, "acme/reviewer@v1")
        repo.write({WORKFLOW: (repo.path / WORKFLOW).read_text().replace(old, new)})
        result = decisis("doctor", "-C", repo.path, **env)
        return result.code, " ".join(result.out.split())

    repo.commit({"README.md": "Shop\n"})
    return run


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        (
            "checks: write",
            "checks: read",
            2,
            "GitHub will not start .github/workflows/decisis.yml. Add `checks: write`",
        ),
        ("acme/reviewer", "OWNER/REPO", 2, "does not say where decisis lives"),
        ("fail-on:", "env: ANTHROPIC_FEDERATION_RULE_ID=1\n      fail-on:", 2, "cannot use workload identity"),
        ("ANTHROPIC_API_KEY", "OTHER", 0, "no way to reach a model"),
        ("  run:", "  decisis:", 0, "Rename the job"),
        ("  issue_comment:", "  issues:", 0, "commands get no answer"),
    ],
)
def test_doctor_says_what_an_edit_of_the_workflow_breaks(doctor, old, new, code, words):
    result = doctor(old, new)

    assert result[0] == code and words in result[1]


def test_doctor_says_what_the_released_workflow_lacks(doctor, repo):
    repo.write({WORKFLOW: RELEASED})

    code, said = doctor()

    assert code == 0 and said.count("a skipped job counts as passed") == 1
    assert all(words in said for words in ("Add `merge_group`", "Add `edited`", "will not resolve the threads"))


def test_doctor_leads_an_enterprise_server_to_its_own_copy_of_the_jobs(doctor, repo):
    server = {"GITHUB_API_URL": "http://127.0.0.1:9/api/v3"}
    _, before = doctor("fail-on:", "upload-page: true\n      fail-on:", **server)
    repo.write({JOBS: (ROOT / JOBS).read_text().replace("uses: $/.", "uses: acme/reviewer@v1")})
    code, after = doctor(f"acme/reviewer/{JOBS}@v1", f"./{JOBS}", **server)

    assert "your own copy of the jobs" in before and "`upload-page` fails" in before
    assert code == 0 and "your own copy" not in after and f"ok workflow: {JOBS}" in after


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

    assert len(names("list")) == 15
    assert names("match", "--base", "HEAD~1")[0] == "cents"
    assert "cents" not in names("match", "--base", "HEAD", "--head", "HEAD")
    assert decisis("skills", "show", "cents", "-C", shop.path).out.endswith("\nBody\n")
    assert decisis("skills", "check", "-C", shop.path).code == 0
    shop.write({".claude/skills/cents/SKILL.md": SKILL.replace("contract", "style")})
    assert decisis("skills", "check", "-C", shop.path).code == 1
