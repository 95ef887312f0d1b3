"""Config and skills, as people write and save them."""

import pytest

from tests.shop import concern, on_main, raises, skill

CONFIG = ".decisis/config.yml"
[(SKILL, CLEAN_SKILL)] = skill("carts", paths="cart.py", body="SKILL-BODY\nSecond line.").items()
RULE = "id: no-count\nlanguage: python\nmessage: Do not count.\nrule:\n  pattern: count = len($X)\n"


def windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


def test_files_saved_on_windows_in_another_letter_case_work_like_clean_ones(review, model, shop):
    files = {
        ".Decisis/Config.YAML": windows("Ignore: ./notes.txt, *.snap\nMin-Severity: NIT\n"),
        ".claude/skills/carts/Skill.MD": windows(CLEAN_SKILL.replace("decisis-lens", "Decisis-Lens")),
        ".claude/skills/carts/Check.YAML": windows(RULE),
    }
    on_main(shop, files)
    shop.commit({"notes.txt": "PRIVATE", "ui/a.snap": "PRIVATE"})

    result = review()

    assert [file["status"] for file in result.json["files"]] == ["reviewed", "ignored", "ignored"]
    assert [found["skills"] for found in result.json["concerns"]] == [["carts"]]
    text = model.of("correctness")[0].text
    assert "SKILL-BODY\nSecond line." in text and "PRIVATE" not in text


def test_a_misspelt_key_is_found_before_it_merges_and_stops_a_review_after(decisis, review, model, shop):
    config = {CONFIG: "roles:\n  verifier:\n    efort: low\nignroe: [a]\n"}
    shop.write(config)
    checked = decisis("doctor", "-C", shop.path, COLUMNS=300)
    on_main(shop, config)

    for result in (checked, review()):
        said = " ".join(result.said.split())
        assert result.code == 2 and CONFIG in said
        assert "`ignroe`. Did you mean `ignore`?" in said and "`roles.verifier.efort`. Did you mean `effort`?" in said
    assert model.requests == []


def test_a_pattern_that_cannot_be_parsed_fails_the_run_before_any_model_call(action, model, shop, hub):
    on_main(shop, {CONFIG: "ignore:\n  - docs/\n  - 'secrets/[a-'\n"})

    result = action(hub.open_pull(7, shop.head))

    assert (result.code, result.outputs["outcome"], model.requests) == (2, "failed", [])
    assert "secrets/[a-" in result.json["reasons"][0]


def test_the_language_reaches_every_role_and_leaves_code_and_markers_alone(action, model, shop, hub):
    on_main(shop, {CONFIG: "language: Japanese\n"})
    pull = hub.open_pull(7, shop.head)
    fix = "    return total(items) / count if count else 0"
    model.script("correctness", raises(concern(title="ゼロ除算", body="空のカートで失敗します。", suggestion=fix)))

    action(pull)

    assert {request.role for request in model.requests} == {"correctness", "performance", "contract", "verifier"}
    assert all("in this language: Japanese" in request.text for request in model.requests)
    body = pull.review_comments[0]["body"]
    assert body.startswith("<!-- decisis:")
    assert f"**Blocker:** ゼロ除算\n\n空のカートで失敗します。\n\n```suggestion\n{fix}\n```" in body


@pytest.mark.thorough
def test_the_language_reaches_the_roles_that_learn(team, model):
    team.land({CONFIG: "language: Japanese\n"})

    team.learn(team.corrected())

    assert {"learner", "judge"} <= {request.role for request in model.requests}
    assert all("in this language: Japanese" in request.text for request in model.requests)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ("x: " + "[" * 500, "past 50 levels"),
        ("# " + "x" * 100_000, "longer than 100,000 characters"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "more than 25 aliases"),
    ],
    ids=["deep", "long", "aliases"],
)
def test_a_file_past_a_limit_is_refused_with_the_limit(decisis, repo, extra, cause):
    repo.commit({SKILL: CLEAN_SKILL.replace("metadata:", f"{extra}\nmetadata:")})
    skills = decisis("skills", "check", "-C", repo.path)
    repo.write({CONFIG: extra})

    for result in (skills, decisis("doctor", "-C", repo.path)):
        assert result.code != 0 and cause in " ".join(result.said.split())
