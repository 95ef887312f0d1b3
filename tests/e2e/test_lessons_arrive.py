"""Lessons reach a review from a shared repository, from a package, and after a pull request was opened."""

import re
import shutil

import pytest

from decisis.github import markers
from tests.fakes.github_pull import WEB
from tests.repo import Repo
from tests.shop import concern, on_main, raises, rules, ruling, skill
from tests.team import RULE, SKILL, lesson, pupil, teaches

CONFIG = ".decisis/config.yml"
LOG = ".decisis/DECISIONS.md"
EXTENDS = {CONFIG: "extends: acme/rules\n"}
CHECK = "id: no-len\nlanguage: python\nmessage: No len\nrule: {pattern: count = len($A)}\n"
thorough = pytest.mark.thorough


def with_keys(files, **keys):
    lines = "".join(f"  decisis-{key}: {value}\n" for key, value in keys.items())
    return {path: text.replace("metadata:\n", f"metadata:\n{lines}") for path, text in files.items()}


def with_rule(name, check=CHECK, **keys):
    return with_keys(skill(name), **keys) | {f".claude/skills/{name}/check.yml": check}


def inside(package, files):
    return {f"{package}/{path}": text for path, text in files.items()}


def files_shown(model):
    return re.findall(r"(?m)^=== (\S+)", model.of("correctness")[-1].text.split('kind="diff">')[1].split("</data")[0])


@pytest.fixture
def share(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", (tmp_path / "server").as_uri())

    def commit(files, slug="acme/rules"):
        path = tmp_path / "server" / slug
        repo = Repo(path) if path.exists() else Repo.create(path)
        repo.commit(files)
        return repo

    return commit


# extends


def test_shared_settings_skills_and_decisions_lie_under_the_repositorys_own(review, model, shop, share):
    theirs = skill("both", body="THEIR-BOTH") | skill("far", body="THEIR-OWN") | with_rule("counts")
    share(theirs | {CONFIG: "language: Welsh\nfail_on: nit\n", LOG: "## D-001: Cents\nTHEIR-DECISION\n"})
    ours = {CONFIG: "extends: acme/rules\nfail_on: never\n", LOG: "## D-001: Carts\nOUR-DECISION\n"}
    on_main(shop, ours | skill("both", body="OUR-BOTH"))

    result = review()

    told = model.of("correctness")[0].text
    assert (result.code, result.json["outcome"], result.titles) == (0, "complete", ["No len"])
    assert all(text in told for text in ("Welsh", "OUR-BOTH", "THEIR-OWN", "OUR-DECISION", "THEIR-DECISION"))
    assert "THEIR-BOTH" not in told and 'decision="D-001"' in told and 'decision="acme/rules:D-001"' in told


def test_a_change_cannot_name_the_repository_to_extend(review, shop, share):
    share(with_rule("counts"))
    shop.commit(EXTENDS)

    assert review().titles == []


@thorough
def test_an_unreadable_shared_repository_is_never_a_complete_or_reused_review(review, model, shop, share):
    on_main(shop, EXTENDS)
    missing = review()
    assert (missing.code, missing.json["outcome"]) == (3, "partial") and "acme/rules" in missing.json["reasons"][0]

    share(skill("far", body="FIRST"))
    assert [review().json["reused"] for _ in range(2)] == [False, True]
    shared = share(skill("far", body="SECOND"))
    assert not review().json["reused"] and "SECOND" in model.of("correctness")[-1].text

    shutil.rmtree(shared.path)
    stale = review().json
    assert (stale["outcome"], stale["skills"]) == ("partial", ["far"]) and "earlier copy" in stale["reasons"][0]


def test_the_token_of_another_server_is_not_sent_to_github_com(review, shop):
    on_main(shop, EXTENDS)

    assert "Set GITHUB_SERVER_URL" in review().json["reasons"][0]


@thorough
@pytest.mark.parametrize("kind", ["tag", "branch", "commit"])
def test_a_ref_pins_what_is_shared(review, shop, share, kind):
    shared = share(with_rule("counts"))
    shared.git("tag", "-a", "-m", "One", "v1")
    shared.git("branch", "stable/one")
    ref = {"tag": "v1", "branch": "stable/one", "commit": shared.git("rev-parse", "HEAD")}[kind]
    share(dict.fromkeys(with_rule("counts")))
    on_main(shop, {CONFIG: f"extends: acme/rules@{ref}"})

    assert review().titles == ["No len"]


@thorough
def test_the_commands_follow_a_chain_to_its_cycle_and_inherit_no_command(decisis, repo, share):
    examples = {".claude/skills/counts/examples.yml": "id: no-len\ninvalid: ['count = len(a)']\n"}
    share({CONFIG: "extends: acme/base\ntest_command: make\nlearn: commit\n"} | skill("near"))
    share(EXTENDS | with_rule("counts") | skill("near", body="Further off.") | examples, "acme/base")
    repo.commit(EXTENDS)

    listed = decisis("skills", "list", "-C", repo.path, "--format", "json").json
    said = " ".join(decisis("doctor", "-C", repo.path).out.split())

    assert {s["name"]: s["shared"] for s in listed if s["file"]} == {"near": "acme/rules", "counts": "acme/base"}
    assert "2 shared" in said and all(f"`{key}` in acme/rules holds only" in said for key in ("test_command", "learn"))
    assert decisis("skills", "test", "counts", "-C", repo.path).out.strip() == "ok counts: 1 example"


@thorough
def test_a_wrong_shared_config_is_named(review, shop, share):
    share({CONFIG: "budgt_usd: 1"})
    on_main(shop, EXTENDS)

    result = review()

    assert result.code == 2 and "In acme/rules" in result.said and "budget_usd" in result.said


@thorough
def test_learning_does_not_propose_what_is_shared(team, share):
    share(skill("zones", body=RULE))
    team.land(EXTENDS)

    team.learn(team.corrected())

    assert not team.bot_pulls and [p["status"] for p in team.ledger["pr-1"]["proposals"]] == ["duplicate"]


@thorough
def test_learning_does_not_edit_a_shared_skill(team, share, model):
    share(skill("aware-timestamps"))
    team.land(EXTENDS)

    team.learn(team.corrected())

    assert not team.bot_pulls and "shared by acme/rules" in model.of("learner")[-1].results[0]["content"]


@thorough
def test_learning_stops_if_it_cannot_read_what_is_shared(team, share):
    team.land(EXTENDS)

    result = team.learn(team.corrected())

    assert result.code == 3 and "acme/rules" in result.said and not team.bot_pulls


# Packages


def test_a_packages_skills_hold_only_there(review, repo):
    files = inside("api", with_rule("counts", paths="src/")) | inside("web", with_rule("counts"))
    files |= inside("[cli]", with_rule("own", CHECK + "files: [src/*.py]\n"))
    files |= inside("job", with_rule("rooted", paths="job/src/**")) | inside("vendor/lib", with_rule("theirs"))
    base = repo.commit(files)
    packages = ("api", "web", "[cli]", "job", "vendor/lib", "other")
    repo.commit({f"{name}/{path}": "count = len([])\n" for name in packages for path in ("a.py", "src/a.py")})

    result = review("--base", base)

    assert {c["path"]: c["skills"] for c in result.json["concerns"]} == {
        "api/src/a.py": ["counts-api"],
        "web/a.py": ["counts-web"],
        "web/src/a.py": ["counts-web"],
        "[cli]/src/a.py": ["own"],
        "job/src/a.py": ["rooted"],
    }
    assert "not loaded" not in result.err


@thorough
def test_an_edit_to_a_packages_skill_is_seen_and_an_ignored_package_has_none(decisis, repo):
    def matched(files):
        base = repo.commit(files)
        repo.commit({"libs/api/a.py": base})
        found = decisis("skills", "match", "--base", base, "-C", repo.path, "--format", "json").json
        return [each["description"] for each in found if each["file"]]

    assert matched(inside("libs/api", skill("one", description="First"))) == ["First"]
    assert matched(inside("libs/api", skill("one", description="Second"))) == ["Second"]
    assert matched({CONFIG: "ignore: ['*.md']"}) == ["Second"]
    assert matched({CONFIG: "ignore: [libs/]"}) == []


@thorough
@pytest.mark.parametrize("name", ["other", "aware-timestamps"], ids=["new", "amended"])
def test_a_packages_lesson_is_proposed_in_the_package(team, model, name):
    team.land(inside("billing", skill(name, paths="/rates.py")))
    answer = teaches(lesson(paths=["billing/*.py"]))
    model.default = lambda request: answer if request.role == "learner" else pupil(request)

    team.learn(team.corrected())

    text = team.show(team.bot_pulls[0].branch, f"billing/{SKILL}")
    assert RULE in text and "/*.py" in text and "billing/" not in text


# An open pull request


@thorough
def test_a_new_lesson_has_only_its_files_read_again_and_only_once(action, say, model, pull, shop):
    pull.push(shop.commit({"web/page.py": "TITLE = 1\n"}))
    action(pull)
    model.requests.clear()
    on_main(shop, skill("far", paths="docs/") | {LOG: "## D-001: Far\n\nBe brief. It holds in `docs/`.\n"})
    say("/decisis review")
    assert model.requests == []

    on_main(shop, skill("carts", paths="cart.py"))
    model.script("correctness", raises(concern(skills=["carts"])))
    result = say("/decisis review")
    assert files_shown(model) == ["cart.py"] and len(pull.review_comments) == 1 and "1 file again" in result.said

    model.requests.clear()
    say("/decisis review")
    assert model.requests == []


@thorough
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_changed_decision_has_the_old_lines_read_with_the_next_push(action, model, pull, shop, share, is_shared):
    write = share if is_shared else lambda files: on_main(shop, files)
    share({})
    on_main(shop, EXTENDS)
    write({LOG: "## D-001: Carts\nMay be empty.\n"})
    action(pull)
    write({LOG: "## D-001: Carts\nAre never empty.\n"})
    pull.push(shop.commit({"web/page.py": "TITLE = 1\n"}))

    action(pull)

    assert sorted(files_shown(model)) == ["cart.py", "web/page.py"]


@thorough
def test_a_marker_without_lessons_counts_those_since_the_merge_base_as_new(action, model, pull, shop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("decisis.review.report.lesson_digests", lambda knowledge: None)
        action(pull)
    assert markers.read_summary(pull.comments[0]["body"]).report.reading.lessons is None
    model.requests.clear()

    action(pull)
    assert model.requests == []
    on_main(shop, skill("carts"))
    action(pull)
    assert files_shown(model) == ["cart.py"]


def test_thirty_house_rules_all_reach_the_reviewer(review, model, shop):
    bodies = [f"Spell word number {n} the British way." for n in range(30)]
    on_main(shop, {k: v for n, body in enumerate(bodies) for k, v in skill(f"rule-{n}", body=body).items()})

    review()

    assert all(body in model.of("correctness")[0].text for body in bodies)


# Severity and labels


@pytest.mark.parametrize(
    ("cited", "raised_as", "verdict", "expected"),
    [
        (["low"], "important", {}, "nit"),
        (["low"], "blocker", {}, "blocker"),
        (["low"], "important", {"severity": "blocker"}, "blocker"),
        pytest.param(["low", "high"], "blocker", {"severity": "nit"}, "blocker", marks=thorough),
        pytest.param(["plain"], "blocker", {"severity": "important"}, "important", marks=thorough),
        pytest.param(["high"], "blocker", {"severity": "nit", "verdict": "unsure"}, "nit", marks=thorough),
    ],
)
def test_a_lesson_sets_the_severity_but_never_lowers_a_confirmed_blocker(
    review, model, shop, cited, raised_as, verdict, expected
):
    on_main(
        shop, with_keys(skill("low"), severity="Nit") | with_keys(skill("high"), severity="BLOCKER") | skill("plain")
    )
    model.script("correctness", raises(concern(skills=cited, severity=raised_as)))
    model.script("verifier", rules(ruling(1, **verdict)))

    report = review("--min-severity", "nit").json

    assert [c["severity"] for c in report["concerns"] + report["questions"]] == [expected]
    assert 'severity="nit"' in model.of("correctness")[0].text
    assert ('severity="nit"' in model.of("verifier")[0].text) == ("low" in cited)


def test_a_rules_own_severity_wins_and_a_wrong_one_is_explained(decisis, review, shop):
    files = with_rule("bare", severity="blocker") | with_rule("own", CHECK + "severity: warning\n", severity="blocker")
    on_main(shop, files | with_keys(skill("wrong"), severity="high"))

    result = review()

    assert {c["skills"][0]: c["severity"] for c in result.json["concerns"]} == {"bare": "blocker", "own": "important"}
    assert "must be one of blocker, important, nit" in " ".join(result.err.split())
    assert "Team rule `bare` (.claude/skills/bare/SKILL.md)" in decisis("review", "-C", shop.path).out


def test_a_lessons_comment_links_to_its_file_and_to_sources_on_this_server(action, model, pull, shop, share):
    asked = f"{WEB}/acme/shop/pull/41#discussion_r7"
    sources = f'"{WEB}.example.invalid/x javascript:alert(1) {asked} {WEB}/a)[b](//c"'
    shared = share(skill("wide"))
    on_main(shop, EXTENDS | with_keys(skill("carts"), source=sources))
    model.script("correctness", raises(concern(skills=["carts", "wide"])))

    action(pull)

    own = f"{WEB}/acme/shop/blob/{shop.git('rev-parse', 'main')}/.claude/skills/carts/SKILL.md"
    theirs = f"{WEB}/acme/rules/blob/{shared.git('rev-parse', 'HEAD')}/.claude/skills/wide/SKILL.md"
    for body in (pull.review_comments[0]["body"], pull.comments[0]["body"]):
        assert f"Team rule [`carts`]({own}), asked for [here]({asked})" in body and f"[`wide`]({theirs})" in body
        assert not any(text in body for text in (".invalid.example", "javascript:", "](//c"))
