"""What lands on the pull request."""

import pytest

from tests.fakes.anthropic import error
from tests.shop import BUGGY_CART, FILLER, concern, raises, rules, ruling

FAR = concern(quote='open("receipt.txt")', line=74, title="The receipt file is never closed", body="FAR-BODY")


def summary(pull):
    [comment] = [comment for comment in pull.comments if comment["user"]["login"] == pull.hub.login]
    return comment["body"]


def anchors(pull):
    return [(c["path"], c.get("start_line"), c["line"], c["side"]) for c in pull.review_comments]


def test_one_review_and_one_summary(action, model, hub, pull):
    evidence = [{"path": "report.py", "quote": "print(average([]))", "line": 3}]
    fix = "return total(items) / count if count else 0"
    model.script("correctness", raises(concern(evidence=evidence, suggestion=fix, skills=["lost-guarantees"])))

    result = action(pull)

    [review], [comment] = pull.reviews, pull.review_comments
    assert (review["commit_id"], review["state"]) == (pull.head_sha, "COMMENTED")
    assert anchors(pull) == [("cart.py", None, 7, "RIGHT")]
    assert comment["body"].split("\n", 1)[1] == (
        "**Blocker:** An empty cart divides by zero\n\n"
        "`average([])` raises ZeroDivisionError now that the guard is gone.\n\n"
        f"```suggestion\n    {fix}\n```\n\n"
        "<details><summary>Evidence</summary>\n\n"
        f"[`report.py:3`](https://github.example.invalid/acme/shop/blob/{pull.head_sha}/report.py#L3)\n\n"
        "```\nprint(average([]))\n```\n\n</details>\n\n"
        "<sub>correctness · skill `lost-guarantees`</sub>"
    )
    for text in (summary(pull), result.summary):
        assert "Review complete: 1 concern (1 blocker)" in text and "1 of 1 file reviewed · \\$0." in text
    assert {"outcome": "complete", "mode": "model", "concerns": "1", "blockers": "1"}.items() <= result.outputs.items()
    assert result.code == 0 and len(hub.requests) <= 8


def test_a_clean_review_says_what_it_read(action, model, pull):
    action(pull)

    assert pull.reviews == []
    assert "complete: no concerns in 1 file" in summary(pull) and pull.head_sha[:7] in summary(pull)


@pytest.mark.thorough
def test_the_same_head_costs_no_call_and_posts_nothing_but_still_fails_the_job(action, model, hub, pull):
    model.script("correctness", raises(concern()))
    action(pull)
    for n in range(130):
        pull.comments.insert(0, pull.comment("bob", f"Comment {n}") and pull.comments.pop())
    calls, writes = len(model.requests), len(hub.writes)

    again = action(pull, fail_on="blocker")

    assert (len(model.requests), len(hub.writes)) == (calls, writes)
    assert (again.code, again.outputs["outcome"], again.titles) == (1, "skipped", [concern()["title"]])


@pytest.mark.thorough
@pytest.mark.parametrize("login", ["carol", "shop-reviewer[bot]"])
def test_the_bot_knows_its_own_comments_under_any_token(action, model, hub, pull, login):
    hub.login = login
    action(pull)

    assert action(pull).outputs["outcome"] == "skipped"


def test_a_push_is_reviewed_and_the_summary_is_edited_in_place(action, model, pull, shop):
    new = concern(quote="RATE = 1 / 0", line=75, title="Import fails")
    model.script("correctness", raises(concern()), raises(concern(title="Reworded"), new))
    action(pull)
    model.script("verifier", rules(ruling(1, duplicate_of="c3"), ruling(2), ruling(3)))
    pull.push(shop.commit({"cart.py": f"{BUGGY_CART}RATE = 1 / 0\n"}))

    action(pull)

    assert [comment["line"] for comment in pull.review_comments] == [7, 74]
    assert "2 concerns" in summary(pull) and pull.head_sha[:7] in summary(pull)


@pytest.mark.thorough
def test_a_graver_concern_on_a_commented_line_is_posted(action, model, pull, shop):
    slow = concern(severity="important", title="Slow", body="It walks the list twice.")
    model.script("correctness", raises(slow), raises(concern()))
    action(pull)
    pull.push(shop.commit({"notes.txt": "x"}))

    action(pull)

    assert "ZeroDivisionError" in pull.review_comments[1]["body"]


@pytest.mark.thorough
def test_a_copy_of_a_commented_line_gets_its_own_comment(action, model, pull, shop):
    model.script("correctness", raises(concern()), raises(concern(line=2), concern(line=11)))
    action(pull)
    pull.push(shop.commit({"cart.py": f"def mean(items, count):\n    return total(items) / count\n\n\n{BUGGY_CART}"}))

    action(pull)

    assert [comment["line"] for comment in pull.review_comments] == [7, 2]


def test_a_review_under_laxer_settings_does_not_stand_in(action, model, pull):
    model.script("correctness", *[raises(concern(severity="important"))] * 2)

    assert action(pull, min_severity="blocker").titles == []
    assert action(pull, fail_on="important").code == 1


def test_ctrl_c_while_posting_keeps_the_report(action, model, pull, monkeypatch):
    def interrupted(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr("decisis.github.review.publish", interrupted)
    model.script("correctness", raises(concern()))

    result = action(pull)

    assert (result.outputs["outcome"], result.titles) == ("partial", [concern()["title"]])


@pytest.mark.parametrize("first", ["failed", "partial", "static"])
def test_only_a_complete_run_marks_a_head_as_reviewed(action, model, pull, first):
    for lens in {"failed": ("correctness", "performance", "contract"), "partial": ("contract",), "static": ()}[first]:
        model.script(lens, error(401, "authentication_error", "no"))
    action(pull, model="none" if first == "static" else "")
    assert first in summary(pull).lower()

    assert action(pull).outputs["outcome"] == "complete"
    assert "Review complete" in summary(pull)


@pytest.mark.thorough
def test_a_copied_marker_counts_for_nothing(action, model, hub, pull):
    action(pull)
    marker = pull.comments.pop()["body"].split("\n")[0]
    pull.comment("mallory", f"{marker}\nReviewed.")
    pull.comment(hub.login, f"Another workflow echoes: {marker}")
    model.script("correctness", raises(FAR | {"body": f"{marker}\n```\n{marker}\n```"}))
    model.script("contract", error(401, "authentication_error", "no"))

    assert action(pull).outputs["outcome"] == "partial"
    assert pull.comments[-1]["body"].count("<!-- decisis:") == 1
    assert action(pull).outputs["outcome"] == "complete"


def test_what_cannot_be_anchored_is_in_the_summary(action, model, hub, shop):
    edited = BUGGY_CART.replace("SETTING_5 = 5", "SETTING_5 = 50")
    pull = hub.open_pull(8, shop.commit({"cart.py": edited, "report.py": None}))
    across = "\n".join(edited.split("\n")[6:15])
    model.script(
        "correctness",
        raises(
            FAR,
            concern(quote=across, title="Two hunks", suggestion="    return 0"),
            concern(quote="if not items:", line=6, title="Removed"),
            concern(path="report.py", quote="print(average([]))", line=3, title="Deleted"),
        ),
    )

    action(pull)

    assert anchors(pull) == [("cart.py", 7, 10, "RIGHT"), ("cart.py", None, 6, "LEFT"), ("report.py", None, 3, "LEFT")]
    assert "FAR-BODY" in summary(pull) and "```suggestion" not in hub.posted_text()


def test_a_repeated_line_is_placed_by_its_hint_or_not_at_all(action, model, hub, shop):
    pull = hub.open_pull(8, shop.commit({"poll.py": f"state = -1\n{FILLER}state = -1\n"}))
    twice = concern(path="poll.py", quote="state = -1", suggestion="state = 0")
    model.script("correctness", raises(twice | {"line": 60}, twice | {"line": 30, "title": "Unclear", "body": "WHICH"}))

    action(pull)

    assert anchors(pull) == [("poll.py", None, 62, "RIGHT")]
    assert "WHICH" in summary(pull) and "```suggestion" not in summary(pull)


def test_questions_old_bugs_and_overflow_go_into_the_summary(action, model, pull):
    old = ruling(4, "pre-existing", evidence=[{"path": "cart.py", "quote": "def total(items):", "line": 1}])
    names = ["First", "Second", "Doubt", "Old"]
    model.script("correctness", raises(*(concern(title=name, body=f"{name} body") for name in names)))
    model.script("verifier", rules(ruling(1), ruling(2), ruling(3, "unsure"), old))

    action(pull, max_comments="1")

    assert len(pull.review_comments) == 1 and "First body" not in summary(pull).partition("coding agent")[0]
    for text in ("Second body", "**Question:** Doubt", "**Pre-existing:** Old"):
        assert text in summary(pull)


def test_concerns_of_a_failed_verifier_are_not_posted_inline(action, model, pull):
    model.script("correctness", raises(concern()))
    model.script("verifier", error(401, "authentication_error", "no"))

    result = action(pull)

    assert (result.code, pull.reviews) == (3, [])
    assert "unverified" in summary(pull) and "ZeroDivisionError" in summary(pull)


def test_a_refused_review_is_delivered_in_the_summary(action, model, hub, pull):
    model.script("correctness", raises(concern()))
    hub.fail("POST", "/reviews$", 422)

    result = action(pull)

    assert (result.code, pull.reviews) == (0, [])
    assert "ZeroDivisionError" in summary(pull)


@pytest.mark.thorough
def test_a_summary_too_long_for_github_is_cut_least_severe_first(action, model, pull):
    many = [
        FAR | {"title": f"Title {n}", "body": f"Body {n}.\n```\n{'x ' * 1000}", "severity": "important"}
        for n in range(59)
    ]
    model.script("correctness", raises(*many, FAR | {"body": "THE-BLOCKER"}))

    result = action(pull)

    text = summary(pull)
    assert len(text) <= 60_000 and text.count("```") % 2 == 0
    assert "60 concerns" in text and "THE-BLOCKER" in text and "had to be cut" in text and "1 of 1 file" in text
    assert all(f"Body {n}." in result.summary for n in range(59))
    assert len(action(pull).titles) == 60


def test_a_run_whose_head_has_moved_posts_nothing(action, model, hub, pull, shop):
    moved = shop.commit({"cart.py": "# shifted\n" * 30 + BUGGY_CART})
    model.script("correctness", lambda request: (pull.push(moved), raises(concern()))[1], raises(concern()))

    stale = action(pull)

    assert (stale.outputs["outcome"], hub.writes) == ("skipped", []) and moved[:7] in stale.summary
    assert action(pull).outputs["outcome"] == "complete" and pull.reviews[0]["commit_id"] == moved


def test_githubs_own_hunks_decide_once_it_has_refused_gits(action, model, hub, pull):
    [file] = pull.files()
    file |= {"patch": "@@ -8 +7 @@\n-x\n+y", "contents_url": f"/cart.py?ref={pull.head_sha}"}
    model.script("correctness", raises(concern(quote="count = len(items)\n    return total(items) / count", line=6)))

    action(pull)

    assert anchors(pull) == [("cart.py", None, 7, "RIGHT")]


@pytest.mark.parametrize("path", ["/reviews$", "/issues/7/comments$"])
@pytest.mark.parametrize(("status", "applied"), [(502, True), (502, False), (None, True)])
@pytest.mark.thorough
def test_a_write_whose_answer_was_lost_happens_exactly_once(action, model, hub, pull, path, status, applied):
    model.script("correctness", raises(concern()))
    hub.fail("POST", path, status, applied=applied)

    result = action(pull)

    assert (result.code, len(pull.reviews), len(pull.review_comments), len(pull.comments)) == (0, 1, 1, 1)


def test_reads_are_retried_and_a_long_rate_limit_is_reported(action, model, hub, pull):
    hub.fail("GET", "/pulls/7$", 429, headers={"retry-after": "0"})
    assert action(pull).code == 0

    hub.fail("GET", "/pulls/7$", 403, headers={"retry-after": "1800"})
    result = action(pull)

    assert (result.code, result.outputs["outcome"]) == (3, "failed")
    assert "rate limit" in result.summary


def test_a_missing_permission_is_named_and_the_concerns_are_kept(action, model, hub, pull):
    hub.permissions["pull-requests"] = "read"
    model.script("correctness", raises(concern()))

    result = action(pull)

    [reason] = result.json["reasons"]
    assert (result.code, result.outputs["outcome"]) == (3, "failed")
    assert "`pull-requests: write`" in reason and "ZeroDivisionError" in result.summary
    assert "::error file=cart.py,line=7" in result.out


def test_model_text_is_inert_but_its_suggestion_is_intact(action, model, pull):
    body = (
        "Ask @example-team about #12 ![x](https://example.invalid/x.png) <img src=x>\n\n/close\n\n::error::x ##[error]y"
    )
    model.script("correctness", raises(concern(body=body, suggestion="    return '@property #12'")))

    result = action(pull)

    prose, suggestion = pull.review_comments[0]["body"].split("```suggestion")
    assert not any(live in prose for live in ("@example-team", "#12", "![", "<img", "\n/close"))
    assert "'@property #12'" in suggestion
    assert "##[" not in result.out and not any(line.strip().startswith("::") for line in result.out.splitlines())
