"""A pull request through its pushes, rebases and fixes."""

import random

import pytest

from tests.fakes.anthropic import error
from tests.fakes.prompt_cache import prompt_tokens
from tests.shop import BUGGY_CART, CART, FILLER, concern, on_main, raises, rules, ruling

MENDED = BUGGY_CART.replace("/ count", "/ (count or 1)")
MENDED_LINE = {"path": "cart.py", "quote": "return total(items) / (count or 1)", "line": 7}


def diff_shown(model):
    return model.of("correctness")[-1].text.split('kind="diff">')[1].split("</data")[0]


def summary(pull):
    return next(c["body"] for c in pull.comments if c["body"].startswith("<!-- decisis:summary"))


def rebase(shop, pull, files):
    on_main(shop, files)
    shop.git("rebase", "-q", "main")
    pull.push(shop.git("rev-parse", "HEAD"))


def test_a_push_is_read_for_what_it_changed_and_open_concerns_still_count(action, model, reviewed, shop):
    reviewed.push(shop.commit({"cart.py": f"{BUGGY_CART}RATE = total([]) / 0\n"}))

    result = action(reviewed, fail_on="blocker")

    assert "total([]) / 0" in diff_shown(model) and "count = len" not in diff_shown(model)
    assert (result.code, result.titles, len(reviewed.review_comments)) == (1, [concern()["title"]], 1)
    assert "1 from earlier still stands" in summary(reviewed)


def test_a_concern_keeps_its_thread_and_id_through_new_words_and_moved_lines(action, model, reviewed, shop):
    [first] = action(reviewed).json["concerns"]
    reviewed.push(shop.commit({"cart.py": "# Carts.\n" * 10 + BUGGY_CART}))
    wider = "count = len(items)\n    return total(items) / count"
    model.script("correctness", raises(concern(quote=wider, line=16, title="Crash", body="Nothing to divide by.")))
    model.script("verifier", rules(ruling(1, duplicate_of="c2"), ruling(2)))

    [again] = action(reviewed).json["concerns"]

    assert (again["id"], again["end_line"], len(reviewed.review_comments)) == (first["id"], 17, 1)


def test_a_pure_rebase_calls_no_model(action, model, reviewed, shop):
    rebase(shop, reviewed, {"cart.py": "import os\n" + CART.replace("SETTING_0 = 0", "SETTING_0 = 1"), "new.py": ""})

    result = action(reviewed, fail_on="blocker")

    assert (model.requests, result.code, result.outputs["outcome"]) == ([], 1, "complete")
    assert result.json["concerns"][0]["start_line"] == 8 and reviewed.head_sha[:7] in summary(reviewed)


@pytest.mark.thorough
def test_an_amended_commit_is_read_and_a_lost_one_means_a_full_review(action, model, reviewed, shop):
    for number in (1, 2):
        shop.write({"cart.py": f"{BUGGY_CART}RATE = {number} / 0\n"})
        shop.git("commit", "-q", "-a", "--amend", "--no-edit")
        reviewed.push(shop.git("rev-parse", "HEAD"))
        reviewed.review_comments[0]["commit_id"] = reviewed.head_sha
        if number == 2:
            shop.git("reflog", "expire", "--expire=now", "--all")
            shop.git("gc", "-q", "--prune=now")

        result = action(reviewed)

        assert f"RATE = {number} / 0" in diff_shown(model) and len(result.titles) == 1
        assert ("count = len" in diff_shown(model)) == ("no longer be fetched" in result.summary) == (number == 2)


@pytest.mark.parametrize("resolution", [BUGGY_CART, BUGGY_CART.replace("/ count", "// count")], ids=["ours", "new"])
@pytest.mark.thorough
def test_of_a_merge_from_the_base_only_the_resolution_is_read(action, model, reviewed, shop, resolution):
    on_main(shop, {"cart.py": CART.replace("return 0", "return None"), "billing.py": "BILLING = 1\n"})
    shop.git("merge", "-q", "-s", "ours", "--no-commit", "main")
    reviewed.push(shop.commit({"cart.py": resolution, "billing.py": "BILLING = 1\n"}))

    action(reviewed)

    assert "return None" in diff_shown(model) and "BILLING" not in model.requests[0].text


@pytest.mark.parametrize("undo", [{"guard.py": None}, {"cart.py": BUGGY_CART}], ids=["file", "hunk"])
@pytest.mark.thorough
def test_what_a_push_takes_back_is_read(action, model, pull, shop, undo):
    pull.push(shop.commit({"guard.py": "GUARD = 1\n", "cart.py": f"{BUGGY_CART}GUARD = 1\n"}))
    action(pull)
    pull.push(shop.commit(undo))

    action(pull)

    assert "GUARD = 1" in model.requests[-1].text.split("took back")[1].split("</data")[0]


def test_a_line_that_only_moves_is_read(action, model, pull, shop):
    pull.push(shop.commit({"cart.py": BUGGY_CART.replace("SETTING_20 =", "lock()\nSETTING_20 =")}))
    action(pull)
    pull.push(shop.commit({"cart.py": BUGGY_CART.replace("SETTING_40 =", "lock()\nSETTING_40 =")}))

    action(pull)

    assert "lock()\n 51\tSETTING_40" in diff_shown(model)


@pytest.mark.parametrize("contents", ["read", "write"])
def test_a_fixed_concern_is_marked_and_resolved_where_the_token_may(action, model, hub, reviewed, shop, contents):
    hub.permissions["contents"] = contents
    reviewed.push(shop.commit({"cart.py": MENDED}))
    model.script("verifier", rules(ruling(1, "refuted", evidence=[MENDED_LINE])))

    result = action(reviewed, fail_on="blocker")

    [comment] = reviewed.review_comments
    assert (result.code, result.titles, bool(reviewed.resolved)) == (0, [], contents == "write")
    assert f"Fixed as of {reviewed.head_sha[:7]}" in comment["body"] and "Fixed: An empty" in summary(reviewed)
    assert action(reviewed).titles == [] and comment["body"].count("Fixed as of") == 1


@pytest.mark.thorough
def test_a_thread_that_could_not_be_marked_is_marked_next_time(action, model, hub, reviewed, shop):
    reviewed.push(shop.commit({"cart.py": MENDED}))
    model.script("verifier", rules(ruling(1, "refuted", evidence=[MENDED_LINE])))
    hub.fail("PATCH", "/pulls/comments/", 403)

    assert action(reviewed).titles == action(reviewed).titles == []
    assert "Fixed as of" in reviewed.review_comments[0]["body"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    "verdict", [rules(ruling(1)), error(401, "authentication_error", "no")], ids=["holds", "fails"]
)
def test_an_edit_is_no_fix_until_the_verifier_says_so(action, model, reviewed, shop, verdict):
    reviewed.push(shop.commit({"cart.py": BUGGY_CART.replace("count", "size")}))
    model.script("verifier", verdict)

    [still] = action(reviewed).json["concerns"]

    assert still["code"] == "    return total(items) / size" and "Fixed" not in reviewed.hub.posted_text()


@pytest.mark.thorough
def test_without_a_verifier_the_reviewers_silence_on_rewritten_code_means_fixed(action, model, hub, shop):
    twin = "\n\ndef mean(items, count):\n    return total(items) / count\n"
    pull = hub.open_pull(8, shop.commit({"cart.py": BUGGY_CART + twin}))
    model.script("correctness", raises(concern()))
    action(pull, verify="false")
    pull.push(shop.commit({"cart.py": MENDED + twin}))

    assert action(pull, verify="false").titles == [] and "Fixed as of" in pull.review_comments[0]["body"]


@pytest.mark.thorough
def test_concerns_follow_a_rename_and_removed_lines(action, model, pull, shop):
    model.script("correctness", raises(concern(), concern(quote="if not items:", line=6, title="Guard", body="Gone.")))
    action(pull)
    pull.push(shop.commit({"cart.py": None, "basket.py": BUGGY_CART, "report.py": None}))

    found = [c for c in action(pull).json["concerns"] if c["source"] == "model"]

    assert [(c["path"], c["earlier"]) for c in found] == [("basket.py", True)] * 2 and len(pull.threads()) == 2


def test_a_static_concern_is_fixed_when_the_check_no_longer_finds_it(action, hub, shop):
    pull = hub.open_pull(8, shop.commit({"cart.py": CART.replace("def average", "def mean")}))
    assert len(action(pull, model="none").titles) == 1
    pull.push(shop.commit({"report.py": "from cart import mean\n"}))

    assert action(pull, model="none").titles == []
    assert all("Fixed as of" in comment["body"] for comment in pull.review_comments)


@pytest.mark.parametrize(("permission", "titles"), [("write", 0), ("read", 1)])
@pytest.mark.thorough
def test_a_concern_that_a_maintainer_resolved_never_returns(action, model, hub, reviewed, shop, permission, titles):
    [comment] = reviewed.review_comments
    hub.people["bob"] = permission
    reviewed.reply("bob", comment, "intended")
    reviewed.resolved[comment["id"]] = "bob"
    assert len(action(reviewed).titles) == titles
    reviewed.push(shop.commit({"README.md": "Carts.\n"}))
    model.script("correctness", raises(concern(title="Crash", body="Nothing to divide by.")))
    model.script("verifier", rules(ruling(1, duplicate_of="c2" if titles else "e1"), ruling(2)))

    assert len(action(reviewed).titles) == titles
    assert [c["body"] for c in reviewed.review_comments[1:]] == ["intended"]


@pytest.mark.thorough
def test_threads_are_read_to_the_last_page(action, model, hub, reviewed, shop):
    [own] = reviewed.review_comments
    others = (own | reviewed.new_post("carol", f"Note {n}", "discussion_r") for n in range(130))
    reviewed.review_comments[:0] = others
    hub.people["bob"], reviewed.resolved[own["id"]] = "write", "bob"
    reviewed.push(shop.commit({"README.md": "Carts.\n"}))
    model.script("correctness", raises(concern()))

    assert action(reviewed).titles == [] and len(reviewed.review_comments) == 131


@pytest.mark.thorough
def test_a_late_nit_is_counted_and_a_late_blocker_is_posted(action, model, pull, shop):
    action(pull, min_severity="nit")
    pull.push(shop.commit({"cart.py": f"{BUGGY_CART}RATE = 1\n"}))
    nit = concern(quote="count = len(items)", line=6, severity="nit", title="Name")
    model.script("correctness", raises(nit, concern(), nit | {"quote": "RATE = 1", "line": 74, "title": "Unit"}))

    assert action(pull, min_severity="nit").titles == [concern()["title"], "Unit"]
    assert "1 minor, on code that was reviewed before" in summary(pull)


@pytest.mark.thorough
@pytest.mark.parametrize(("verdict", "reviews"), [(ruling(1), 1), (ruling(1, duplicate_of="p1"), 0)])
def test_only_the_verifier_can_say_that_a_person_made_the_point_first(action, model, pull, verdict, reviews):
    words = "This divides by zero when empty."
    place = {"path": "cart.py", "line": 7, "side": "RIGHT", "created_at": "2026-01-01T00:00:00Z"}
    pull.review_comments.append(theirs := pull.new_post("carol", words, "discussion_r") | place)
    model.script("correctness", raises(concern()))
    model.script("verifier", rules(verdict))

    result = action(pull, fail_on="blocker")

    assert (result.code, len(pull.reviews), theirs["html_url"] in summary(pull)) == (1, reviews, not reviews)
    assert words not in model.of("correctness")[0].text


@pytest.mark.thorough
def test_a_failed_run_forgets_nothing(action, model, reviewed, shop):
    reviewed.push(shop.commit({"notes.txt": "UNREAD\n"}))
    on_main(shop, {".decisis/config.yml": "effort: huge\n"})
    assert action(reviewed).code == 2 and concern()["title"] in summary(reviewed)
    on_main(shop, {".decisis/config.yml": None})
    for lens in ("correctness", "performance", "contract"):
        model.script(lens, error(401, "authentication_error", "no"))
    assert action(reviewed).outputs["outcome"] == "failed" and concern()["title"] in summary(reviewed)

    assert len(action(reviewed).titles) == 1
    assert "UNREAD" in diff_shown(model) and "count = len" not in diff_shown(model)


@pytest.mark.thorough
def test_the_check_run_follows_fail_on_and_the_outcome(action, model, hub, reviewed, shop):
    hub.permissions["checks"] = "write"
    action(reviewed, check_run="true", fail_on="blocker")
    action(reviewed, check_run="true")
    reviewed.push(shop.commit({"notes.txt": "x\n"}))
    model.script("contract", error(401, "authentication_error", "no"))
    action(reviewed, check_run="true")

    assert [run["conclusion"] for run in hub.check_runs] == ["failure", "success", "failure"]
    assert [run["head_sha"] for run in hub.check_runs] == [shop.head, shop.head, reviewed.head_sha]
    hub.permissions["checks"] = "read"
    assert "`checks: write`" in action(reviewed, check_run="true").summary


@pytest.mark.thorough
def test_ten_pushes_and_two_rebases_say_nothing_twice_for_a_fraction_of_the_tokens(action, model, hub, shop):
    def module(number):
        return "".join(f"STEP_{number}_{n} = dict(name='step {n}', retries={n}, urgent=False)\n" for n in range(150))

    def sent(run):
        model.requests.clear()
        run()
        return sum(prompt_tokens(request.body) for request in model.requests)

    files = {f"flow/stage{number}.txt": module(number) for number in range(8)}
    pull = hub.open_pull(8, shop.commit(files))
    model.script("correctness", raises(concern()))
    # The change only grows, so no later full review would be cheaper than this one.
    full = sent(lambda: action(pull))
    again = 0
    for push in range(10):
        if push in (3, 7):
            rebase(shop, pull, {"report.py": FILLER * push})
        else:
            path = f"flow/stage{push % 8}.txt"
            files[path] = files[path].replace("retries=70,", f"retries={push},") + module(push + 10)[:1000]
            pull.push(shop.commit({path: files[path]}))
            model.script("correctness", raises(concern(title=f"Wording {push}")))
            model.script("verifier", rules(ruling(1, duplicate_of="c2"), ruling(2)))
        again += sent(lambda: action(pull))

    assert (len(pull.review_comments), len(pull.reviews), len(pull.comments)) == (1, 1, 1)
    print(f"re-reviews sent {again / (10 * full):.0%} of the tokens")
    assert again <= 0.3 * 10 * full


@pytest.mark.thorough
def test_a_dismissed_concern_does_not_cover_for_a_graver_one_on_its_line(action, model, hub, pull, shop):
    model.script("correctness", raises(concern(severity="important", title="Slow", body="It walks the list twice.")))
    action(pull)
    hub.people["bob"], pull.resolved[pull.review_comments[0]["id"]] = "write", "bob"
    pull.push(shop.commit({"checkout.py": "from cart import average\n\naverage([])\n"}))
    model.script("correctness", raises(concern()))

    assert action(pull).titles == [concern()["title"]] and len(pull.review_comments) == 2


@pytest.mark.thorough
def test_a_new_defect_beside_an_open_concern_does_not_take_its_place(action, model, reviewed, shop):
    reviewed.push(shop.commit({"cart.py": BUGGY_CART.replace("len(items)\n", "len(items)\n    items.clear()\n")}))
    quote = "items.clear()\n    return total(items) / count"
    model.script("correctness", raises(concern(quote=quote, title="Wiped", body="The caller loses its list.")))

    assert sorted(action(reviewed).titles) == [concern()["title"], "Wiped"] and len(reviewed.review_comments) == 2


@pytest.mark.thorough
def test_a_concern_goes_with_its_file(action, model, pull, shop):
    pull.push(shop.commit({"rates.py": "RATE = 1 / 0\n"}))
    model.script("correctness", raises(concern(path="rates.py", quote="RATE = 1 / 0", line=1)))
    action(pull)
    pull.push(shop.commit({"rates.py": None}))
    model.script("verifier", *[rules(ruling(1, "refuted", note="The file is gone, so nothing can be quoted."))] * 2)

    assert action(pull).titles == [] and "Fixed as of" in pull.review_comments[0]["body"]


@pytest.mark.thorough
def test_a_second_opinion_is_not_called_a_fix(action, model, reviewed, shop):
    reviewed.push(shop.commit({"cart.py": f"{BUGGY_CART}RATE = 1\n"}))
    model.script(
        "verifier", rules(ruling(1, "pre-existing", evidence=[{**MENDED_LINE, "quote": "count = len(items)"}]))
    )

    assert action(reviewed).titles == action(reviewed).titles == []
    assert "Withdrawn" in reviewed.review_comments[0]["body"] and "Fixed" not in reviewed.hub.posted_text()


def test_a_check_that_could_not_look_has_seen_no_fix(action, hub, shop):
    renamed = CART.replace("def average", "def mean")
    pull = hub.open_pull(8, shop.commit({"cart.py": renamed}))
    titles = action(pull, model="none").titles
    pull.push(shop.commit({"cart.py": f"{renamed}def broken(:\n"}))

    assert titles[0] in action(pull, model="none").titles and "Fixed" not in hub.posted_text()


@pytest.mark.thorough
@pytest.mark.parametrize("other", [{}, {"notes.txt": "x\n"}], ids=["alone", "among others"])
def test_a_concern_in_a_file_that_is_now_ignored_is_neither_fixed_nor_sent(action, model, reviewed, shop, other):
    on_main(shop, {".decisis/config.yml": "ignore: [cart.py]\n"})
    reviewed.push(shop.commit({"cart.py": BUGGY_CART.replace("count", "PRIVATE"), **other}))

    assert action(reviewed).titles == [] and "Fixed" not in reviewed.hub.posted_text()
    assert not any("PRIVATE" in request.text for request in model.requests)


@pytest.mark.thorough
def test_concerns_too_many_for_the_summarys_marker_keep_their_words(action, model, pull, shop):
    bodies = [random.Random(n).randbytes(700).hex(" ", 4) for n in range(20)]
    model.script("correctness", raises(*(concern(title=f"T{n:02}", body=body) for n, body in enumerate(bodies))))
    action(pull, max_comments="15")
    pull.push(shop.commit({"notes.txt": "x\n"}))

    assert [found["body"] for found in action(pull, max_comments="15").json["concerns"]] == bodies


@pytest.mark.thorough
@pytest.mark.parametrize("push", [None, {"notes.txt": "x\n"}], ids=["same commit", "later push"])
def test_a_file_that_the_base_brings_back_into_review_is_read(action, model, pull, shop, push):
    pull.push(shop.commit({"uv.lock": "UNREAD = 1\n"}))
    assert "1 file was left out (lock file: 1). To have one read, mark it" in action(pull).summary
    on_main(shop, {".gitattributes": "uv.lock -linguist-generated -linguist-vendored\n"})
    if push:
        pull.push(shop.commit(push))

    assert "left out" not in action(pull).summary and "UNREAD" in diff_shown(model)
