"""Each request of a full review fails in turn, in each way. Then the review is run again."""

import itertools
import random

import pytest

from tests.fakes.anthropic import broken, call, error
from tests.shop import agreeable, concern, raises

FAR = concern(quote='open("receipt.txt")', line=74, title="The receipt file is never closed", body="FAR-BODY")
TITLES = {concern()["title"], FAR["title"]}
ALWAYS = 99

GITHUB_REQUESTS = [
    ("GET", "/pulls/7$"),
    ("GET", "/issues/7/comments$"),
    ("GET", "/pulls/7/comments$"),
    ("POST", "/graphql$"),
    ("POST", "/reviews$"),
    ("POST", "/issues/7/comments$"),
]
GITHUB_FAULTS = {
    "502": {"status": 502},
    "502 after the effect": {"status": 502, "applied": True},
    "dropped after the effect": {"status": None, "applied": True},
    "rate limit": {"status": 429, "headers": {"retry-after": "0"}},
    "long rate limit": {"status": 403, "headers": {"retry-after": "3000"}},
}
MODEL_REQUESTS = [("correctness", 0), ("correctness", 1), ("performance", 0), ("contract", 0), ("verifier", 0)]
MODEL_FAULTS = {
    "500": error(500, "api_error", "Internal"),
    "rate limit": error(429, "rate_limit_error", "Slow down", headers={"retry-after": "0"}),
    "dropped": broken("dropped"),
    "overloaded midway": broken("overloaded"),
}


def schedules():
    """Every single fault, passing and lasting, and seeded pairs that also strike the recovery."""
    on_github = itertools.product(["github"], GITHUB_REQUESTS, GITHUB_FAULTS, (1, ALWAYS))
    on_model = itertools.product(["model"], MODEL_REQUESTS, MODEL_FAULTS, (1, ALWAYS))
    single = [*on_github, *on_model]
    choice = random.Random(5).choice
    lookups = [("github", ("GET", path), "502", ALWAYS) for path in ("/reviews$", "/user$")]
    return [*((fault,) for fault in single), *((choice(single), choice(single + lookups * 20)) for _ in range(100))]


SCHEDULES = schedules()


def answer(request):
    if request.role == "correctness":
        return raises(concern()) if request.results else call("read", path="cart.py")
    return raises(FAR) if request.role == "contract" else agreeable(request)


def failing(faults):
    left = {(where, kind): times for _, where, kind, times in faults}

    def step(request):
        for (where, kind), times in left.items():
            if times and where == (request.role, int(bool(request.results))):
                left[where, kind] -= 1
                return MODEL_FAULTS[kind]
        return answer(request)

    return step


@pytest.fixture
def run(action, pull):
    """In one checkout, which the first run leaves with the commits."""
    env = action.prepare("pull_request", pull.event())
    return lambda: action.run(env)


def test_the_schedules_cover_every_request_of_a_review(run, model, hub, pull):
    model.default = answer
    pull.comment("alice", "Ready.")

    run()

    assert len(SCHEDULES) >= 200 and len(hub.requests) == len(GITHUB_REQUESTS) + 1  # Threads are listed twice.
    assert all(any(hub.matches(request, *route) for request in hub.requests) for route in GITHUB_REQUESTS)
    assert sorted((r.role, int(bool(r.results))) for r in model.requests) == sorted(MODEL_REQUESTS)


@pytest.mark.parametrize("batch", [0, *(pytest.param(n, marks=pytest.mark.thorough) for n in range(1, 40))])
def test_no_fault_gives_a_false_all_clear_a_duplicate_or_a_loss(run, model, hub, pull, batch):
    for schedule in SCHEDULES[batch::40]:
        for posts in (pull.comments, pull.reviews, pull.review_comments):
            posts.clear()
        pull.comment("alice", "Ready.")  # Without any comment, the run would not ask for them.
        for _, route, kind, times in (fault for fault in schedule if fault[0] == "github"):
            hub.fail(*route, times=times, **GITHUB_FAULTS[kind])
        model.default = failing([fault for fault in schedule if fault[0] == "model"])

        first = run()

        assert "no concerns" not in first.said + hub.posted_text(), schedule
        assert first.code != 0 or (set(first.titles) == TITLES and len(pull.comments) == 2), schedule

        hub.heal()
        model.default = answer
        second = run()

        assert (second.code, sorted(second.titles)) == (0, sorted(TITLES)), schedule
        assert (len(pull.comments), len(pull.reviews), len(pull.review_comments)) == (2, 1, 1), schedule
        assert "Review complete: 2" in pull.comments[1]["body"] and "FAR-BODY" in pull.comments[1]["body"], schedule
