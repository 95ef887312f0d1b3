"""A value that only looks like a secret is masked in prose and code, and breaks no name."""

from pathlib import Path

from tests.fakes.anthropic import call
from tests.shop import concern, on_main, raises, skill

PART = "2024-11-05-ledger-v2"
PATH = f"jobs/{PART}/run me.py"


def test_a_commit_given_as_a_token_is_still_reviewed_and_built_on(action, model, hub, shop):
    pull = hub.open_pull(8, shop.commit({"cache.py": f'cache_token = "{shop.base}"\n'}))
    model.script("correctness", raises(concern()))

    result = action(pull)
    asked = len(model.requests)
    action(pull)

    assert (result.code, result.json["base"], result.json["reading"]["base"]) == (0, shop.base, shop.base)
    assert [comment["path"] for comment in pull.review_comments] == ["cart.py"]
    assert 'cache_token = "[redacted]"' in model.requests[0].text and len(model.requests) == asked


def test_a_file_and_a_skill_whose_names_hold_a_secret_can_be_read_named_and_commented_on(action, model, hub, shop):
    on_main(shop, skill(PART, paths="jobs/"))
    pull = hub.open_pull(8, shop.commit({PATH: f'token = "{PART}"\nrate = 1 / 0\n'}))
    found = concern(path=PATH, quote="rate = 1 / 0", line=2, body=f"See {PATH}.", skills=[PART])
    model.script("correctness", call("read", path=PATH), call("glob", pattern="jobs/"), raises(found))

    result = action(pull)

    first, read, listed = model.of("correctness")
    assert f"=== {PATH}" in first.text and f'skill="{PART}"' in first.text
    assert read.results[0]["content"].startswith(PATH) and listed.results[-1]["content"] == PATH
    assert 'token = "[redacted]"' in read.results[0]["content"] and f'token = "{PART}"' not in first.text
    [comment], [reported] = pull.review_comments, result.json["concerns"]
    assert (comment["path"], reported["body"], reported["skills"]) == (PATH, f"See {PATH}.", [PART])
    page = Path(result.outputs["page"]).read_text()
    assert PATH in page and "jobs/[redacted]" not in page + result.said + hub.posted_text()


def test_a_secret_that_is_part_of_a_path_is_masked_where_it_stands_alone(review, model, shop):
    shop.commit({PATH: f'token = "{PART}"\nprint("{PART}")\n'})

    review()

    assert 'print("[redacted]")' in model.requests[0].text and PATH in model.requests[0].text


def test_a_credential_is_masked_even_in_a_path(review, model, shop):
    shop.commit({f"{model.key}/a.py": "x = 1\n"})
    model.script("correctness", raises(concern(path=model.key)))

    result = review()

    assert model.key not in result.said + "".join(request.text for request in model.of("contract"))


def test_a_credential_that_is_one_of_the_reports_own_words_breaks_no_report(review, shop):
    assert review(AWS_SESSION_TOKEN="complete").json["outcome"] == "complete"
