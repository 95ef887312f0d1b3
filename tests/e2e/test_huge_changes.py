"""Changes that no single panel can read."""

import json
import re
import threading

import pytest

from tests.fakes.anthropic import billed, call, error, slow, stop
from tests.shop import agreeable, concern, on_main, raises


def source(name, lines):
    return "".join(f"let {name}_{n} = compute({n}, limit, options)\n" for n in range(lines))


def diffs(model, role="contract"):
    return [request.text.split('kind="diff">')[1].split("</data")[0] for request in model.of(role)]


def unread(report):
    return {file["path"]: file["reason"] for file in report["files"] if file["status"] == "unreviewed"}


@pytest.mark.thorough
def test_160_files_and_19000_lines_are_read_whole_in_concurrent_parts(action, model, hub, shop):
    files = {f"area{n % 16}/file{n}.swift": source(f"v{n}", 119) for n in range(160)}
    pull = hub.open_pull(8, shop.commit(files | {"auth/login.swift": "let open = true\n"}))
    together = threading.Barrier(2, timeout=20)
    model.script("correctness", *[lambda request: (together.wait(), raises(concern()))[1]] * 2)

    result = action(pull)

    parts = diffs(model)
    assert (result.outputs["outcome"], len(result.titles), len(pull.review_comments)) == ("complete", 1, 1)
    assert len(set(re.findall(r"let v\d+_\d+ ", "".join(parts)))) == 160 * 119 and len(hub.requests) <= 8
    assert all(sum(f"=== area{n}/" in part for part in parts) == 1 for n in range(16))
    first = next(request.text for request in model.of("contract") if "this is part 1/" in request.text)
    assert "let open = true" in first and all(path in first for path in files)


def test_more_files_than_github_would_list_lose_nothing(action, model, hub, shop):
    pull = hub.open_pull(8, shop.commit({f"d/f{n}.txt": f"line {n}\n" for n in range(320)}))
    model.script("correctness", raises(concern(path="d/f99.txt", quote="line 99", line=1)))

    report = action(pull).json

    assert sum(file["status"] == "reviewed" for file in report["files"]) == 321
    assert pull.review_comments[0]["path"] == "d/f99.txt"


@pytest.mark.thorough
def test_one_long_file_is_spread_over_parts(review, model, shop):
    shop.commit({"long.swift": source("v", 5000)})

    assert review().json["outcome"] == "complete"
    assert len(diffs(model)) > 1 and sum(part.count("compute(") for part in diffs(model)) == 5000


FIXTURE = json.dumps([{"id": n, "name": f"row {n}"} for n in range(32_000)])


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("tests/rows.json", FIXTURE, "lines are too long"),
        ("app.min.js", ("a(b,c);" * 4_000 + "\n") * 30, "lines are too long"),
        ("api.gen.swift", source("v", 20_000), "diff is too large"),
    ],
    ids=["one line", "a bundle", "many lines"],
)
def test_a_file_that_cannot_fit_is_named_and_costs_nothing_now_or_later(action, model, hub, shop, path, content, cause):
    pull = hub.open_pull(8, shop.commit({path: content}))

    first = action(pull).json
    pull.push(shop.commit({"more.py": "LIMIT = 1\n"}))
    second = action(pull).json

    for report in (first, second):
        assert (report["outcome"], report["over_budget"], list(unread(report))) == ("partial", False, [path])
        assert cause in unread(report)[path] and "`ignore`" in unread(report)[path]
        assert "budget" not in " ".join(report["reasons"])
    assert [re.findall(r"=== (\S+)", diff) for diff in diffs(model)] == [["cart.py"], ["more.py"]]


@pytest.mark.thorough
def test_removing_a_file_that_cannot_fit_is_a_small_change(review, model, repo):
    repo.commit({"gone.json": FIXTURE, "emptied.json": FIXTURE[::-1]})
    repo.write({"gone.json": None, "emptied.json": "[]"})

    assert review().json["outcome"] == "complete"
    assert len(diffs(model)[0]) < 50_000 and "gone.json (deleted" in diffs(model)[0]


def test_a_bulky_file_does_not_take_the_budget_from_small_ones(review, model, shop):
    shop.commit({"auth/api.swift": source("v", 8_000), "docs/guide.md": "Read me.\n"})
    model.default = billed(5000, raises())

    assert list(unread(review("--budget-usd", "1").json)) == ["auth/api.swift"]


@pytest.mark.thorough
def test_what_the_budget_cuts_is_named_and_read_next_time(action, model, hub, shop):
    pull = hub.open_pull(8, shop.commit({f"part{n}.swift": source(f"v{n}", 600) for n in range(6)}))
    model.default = billed(5000, raises())

    first = action(pull, budget_usd="1").json
    model.requests.clear()
    second = action(pull).json

    assert (first["outcome"], first["over_budget"]) == ("partial", True) and first["usage"]["cost_usd"] <= 1
    assert unread(first) and all("budget_usd" in reason for reason in unread(first).values())
    assert all(f"=== {path}" in "".join(diffs(model)) for path in unread(first))
    assert second["outcome"] == "complete" and "=== cart.py" not in "".join(diffs(model))


@pytest.mark.thorough
def test_the_budget_holds_over_all_parts_when_every_reply_runs_to_its_limit(review, model, five_parts):
    model.default = billed(128_000, call("glob", pattern="*"))

    report = review().json

    assert report["outcome"] == "partial" and 2.5 < report["usage"]["cost_usd"] <= 5


@pytest.fixture
def five_parts(shop):
    shop.commit({f"part{n}.swift": source(f"v{n}", 2500) for n in range(5)})


def turn(request):
    return len(request.body["messages"]) // 2


def finds_a_defect(request):
    name = re.search(r"=== part(\d)\.swift", request.text)[1]
    place = {"path": f"part{name}.swift", "quote": f"let v{name}_7 = compute(7,", "line": 8}
    return raises(concern(**place, title=f"Part {name} is wrong"))


def reads_until_told(request):
    if request.role == "verifier":
        return agreeable(request)
    if "A limit is near" not in request.text:
        return billed(2000, call("glob", pattern="*"))
    return billed(7000, finds_a_defect(request)) if request.body["max_tokens"] >= 7000 else stop("max_tokens")


@pytest.mark.thorough
def test_the_default_settings_read_five_parts_at_once(review, model, five_parts):
    together = threading.Barrier(5, timeout=60)

    def reads_once(request):
        if request.role == "contract" and not turn(request):
            return call("glob", pattern="*")
        if request.role == "contract":
            together.wait()
        return raises()

    model.default = reads_once

    assert review().json["outcome"] == "complete"


@pytest.mark.thorough
def test_parts_that_use_up_the_budget_together_all_get_to_answer_and_are_verified(review, model, five_parts):
    model.default = reads_until_told

    result = review()

    assert result.json["over_budget"] and 3 < result.json["usage"]["cost_usd"] <= 5
    assert sorted(result.titles) == [f"Part {n} is wrong" for n in range(5)]
    assert {concern["verdict"] for concern in result.json["concerns"]} == {"confirmed"}


@pytest.mark.thorough
def test_where_nothing_is_cached_the_money_goes_to_the_first_parts(review, model, five_parts, monkeypatch):
    monkeypatch.setattr("tests.fakes.prompt_cache.PromptCache.store", lambda *_: None)
    model.default = reads_until_told

    result = review()

    assert result.json["over_budget"] and result.json["usage"]["cost_usd"] <= 5
    assert {"Part 0 is wrong", "Part 1 is wrong", "Part 2 is wrong"} <= set(result.titles)


@pytest.mark.thorough
def test_a_dear_verifier_takes_no_more_than_its_quarter_from_cheap_reviewers(review, model, shop):
    on_main(shop, {".decisis/config.yml": "model: claude-haiku-5-5\nroles: {verifier: {model: claude-fable-5-2}}\n"})
    shop.commit({"long.swift": source("v", 2500)})
    model.default = lambda request: raises() if turn(request) == 3 else call("glob", pattern="*")

    assert review("--budget-usd", "1").json["outcome"] == "complete"


@pytest.mark.thorough
def test_parts_that_wait_for_money_until_the_time_is_up_are_named_so(review, model, five_parts):
    model.default = slow(60, raises())

    report = review("--timeout-s", "3").json

    assert "timeout_s" in unread(report)["part4.swift"]


def test_what_the_time_limit_cuts_is_named(review, model, shop):
    shop.commit({f"part{n}.swift": source(f"v{n}", 2500) for n in range(2)})
    model.default = slow(60, raises())

    report = review("--timeout-s", "1", DECISIS_CONCURRENCY=3).json

    assert "timeout_s" in unread(report)["part1.swift"] and report["outcome"] in ("partial", "failed")


@pytest.mark.thorough
def test_a_rate_limit_slows_all_parts_and_loses_none(review, model, shop):
    shop.commit({f"part{n}.swift": source(f"v{n}", 2500) for n in range(3)})
    refused = []

    def two_at_a_time(request):
        if sum(other.ended is None for other in model.requests) <= 2:
            return slow(0.1, raises())
        refused.append(request)
        return error(429, "rate_limit_error", "Slow down", headers={"retry-after": "0"})

    model.default = two_at_a_time

    assert review("--budget-usd", "20").json["outcome"] == "complete"
    assert 0 < len(refused) <= 15


@pytest.mark.thorough
def test_a_part_that_one_reviewer_failed_is_read_next_time(action, model, hub, shop, monkeypatch):
    monkeypatch.setattr("decisis.review.schedule.CHUNK_TOKENS", 2000)
    pull = hub.open_pull(8, shop.commit({f"{name}/f.swift": source(name, 100) for name in "ab"}))
    refusal = error(401, "authentication_error", "no")
    model.default = lambda request: refusal if request.role == "contract" and "=== b/" in request.text else raises()
    assert action(pull).outputs["outcome"] == "partial"
    [failed] = [diff for diff in diffs(model) if "=== b/" in diff]
    model.requests.clear()
    model.default = raises()

    assert action(pull).outputs["outcome"] == "complete" and "=== a/" not in failed and diffs(model) == [failed]
