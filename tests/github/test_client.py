"""How requests to GitHub fail, are retried and are explained. `responses` stands in for the network."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
import responses

from decisis.errors import RefusedPullError, RejectedReviewError
from decisis.github import client
from decisis.github.api import GitHub
from decisis.github.client import (
    ForbiddenError,
    GitHubClient,
    GitHubError,
    MovedError,
    NotFoundError,
    RateLimitError,
    UnavailableError,
)
from decisis.github.models import as_comment, as_pull

SERVER = "https://127.0.0.1:443"  # PyGithub always spells out the port.
API = f"{SERVER}/api/v3"
GRAPHQL = f"{SERVER}/api/graphql"
REPO = f"{API}/repos/acme/shop"
REAL_BACKOFF = client._BACKOFF

ME = {"login": "reviewer"}
BODY = "<!-- decisis:test 1 -->\nText"
POST = {"id": 5, "user": ME, "body": BODY}
INLINE = as_comment(POST | {"path": "cart.py", "line": 3}, is_own=True)
BRANCH = {"ref": "main", "sha": "a" * 40, "repo": {"full_name": "acme/shop"}}
PULL_JSON = {"number": 7, "title": "Change", "state": "open", "base": BRANCH, "head": BRANCH}
PULL = as_pull(PULL_JSON)

# Each write that must not happen twice: the call, the URL that it posts to, and the URL that lists the result.
WRITES = {
    "review": (lambda github: github.post_review(PULL, BODY, []), "pulls/7/reviews", "pulls/7/reviews"),
    "comment": (lambda github: github.put_comment(7, BODY, None), "issues/7/comments", "issues/7/comments"),
    "reply": (lambda github: github.answer(7, INLINE, BODY), "pulls/7/comments/5/replies", "pulls/7/comments"),
}


def connect(token="dummy", api=API, graphql=None):
    return GitHub(GitHubClient(token, api, graphql), "acme/shop")


def graphql_errors(*errors):
    return {"data": None, "errors": [{"type": kind, "message": message} for kind, message in errors]}


def methods(server):
    return [call.request.method for call in server.calls if not call.request.url.endswith("/user")]


@pytest.fixture
def server():
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        mock.get(f"{API}/user", json=ME)
        yield mock


@pytest.fixture
def github(server):
    return connect()


@pytest.fixture(autouse=True)
def pauses(monkeypatch, no_backoff):
    """Records the real pauses, and moves the clock on instead of sleeping."""
    slept = []
    monkeypatch.setattr(client, "_BACKOFF", REAL_BACKOFF)
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(slept))
    return slept


@pytest.mark.parametrize(
    ("status", "headers", "kind", "remedy"),
    [
        (401, {}, GitHubError, "Set GITHUB_TOKEN or GH_TOKEN"),
        (403, {}, ForbiddenError, "`pull-requests: read`"),
        (403, {"X-Accepted-GitHub-Permissions": "contents=read"}, ForbiddenError, "`contents: read`"),
        (404, {}, NotFoundError, "Check the repository and the number"),
    ],
)
def test_a_refusal_names_cause_and_remedy_and_is_not_retried(server, github, status, headers, kind, remedy):
    server.get(f"{REPO}/pulls/7", status=status, headers=headers, json={"message": "The cause."})

    with pytest.raises(kind, match=rf"\({status}: The cause\)\. .*{remedy}"):
        github.get(7)
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("answer", "said", "attempts"),
    [
        ({"body": "<html>"}, "not JSON. Check GITHUB_API_URL", 1),
        ({"body": '{"number": 7, "ti'}, "broke off", 4),
        ({"body": ""}, "broke off", 4),
        ({"body": requests.ReadTimeout()}, "could not be reached", 4),
        ({"body": "<html>", "status": 502}, "502: no details", 4),
        ({"json": ["odd"], "status": 400}, "400: no details", 1),
    ],
)
def test_an_unreadable_answer_is_explained_and_retried_if_that_may_help(server, github, answer, said, attempts):
    server.get(f"{REPO}/pulls/7", **answer)

    with pytest.raises(GitHubError, match=said):
        github.get(7)
    assert len(server.calls) == attempts


def test_a_web_page_is_not_taken_for_a_successful_write(server, github):
    server.post(f"{REPO}/issues/7/comments", body="<html>Sign in</html>")

    with pytest.raises(GitHubError, match="not JSON"):
        github.put_comment(7, BODY, None)


def test_only_the_page_that_failed_is_fetched_again(server, github, pauses):
    second = f"{API}/repositories/1/issues/7/comments?page=2"
    server.get(f"{REPO}/issues/7/comments", json=[{"id": 1, "body": "a"}], headers={"Link": f'<{second}>; rel="next"'})
    server.get(second, status=503)
    server.get(second, json=[{"id": 2, "body": "b"}])

    assert [comment.body for comment in github.conversation(7)] == ["a", "b"]
    assert (len(server.calls), pauses) == (3, [0.5])


def test_a_link_to_another_server_is_read_from_the_configured_api(server, github):
    link = '<https://localhost:8443/repositories/1/issues/7/comments?page=2>; rel="next"'
    server.get(f"{REPO}/issues/7/comments", json=[{"id": 1, "body": "a"}], headers={"Link": link})
    server.get(f"{API}/repositories/1/issues/7/comments?page=2", json=[{"id": 2, "body": "b"}])

    assert len(github.conversation(7)) == 2


def test_listed_items_are_not_fetched_one_by_one(server, github):
    server.get(f"{REPO}/pulls", json=[PULL_JSON | {"url": f"{REPO}/pulls/7"}])
    server.get(f"{REPO}/issues/7/comments", json=[{"id": 1, "body": "a", "url": f"{REPO}/issues/comments/1"}])

    assert github.find_pull("topic") == PULL and len(github.conversation(7)) == 1
    assert len(server.calls) == 2


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("failure", [{"status": 502}, {"body": requests.ConnectionError()}])
def test_a_post_that_github_shows_late_is_not_repeated(server, github, pauses, write, failure):
    call, target, listing = WRITES[write]
    server.post(f"{REPO}/{target}", **failure)
    server.add_callback("GET", f"{REPO}/{listing}", lambda _: (200, {}, json.dumps([POST] * (sum(pauses) > 2))))

    call(github)

    assert methods(server) == ["POST", "GET"]


@pytest.mark.parametrize("write", WRITES)
def test_a_failing_post_is_looked_for_after_each_growing_pause(server, github, pauses, write):
    call, target, listing = WRITES[write]
    server.post(f"{REPO}/{target}", status=502)
    server.get(f"{REPO}/{listing}", json=[POST | {"user": {"login": "impostor"}}])

    with pytest.raises(UnavailableError):
        call(github)
    assert (methods(server), pauses) == (["POST", "GET"] * 4, [3, 6, 12, 24])


def test_a_post_is_not_repeated_while_it_cannot_be_looked_for(server, github):
    server.post(f"{REPO}/issues/7/comments", status=502)
    server.get(f"{REPO}/issues/7/comments", status=502)

    with pytest.raises(UnavailableError):
        github.put_comment(7, BODY, None)
    assert methods(server).count("POST") == 1


def test_a_harmless_post_is_simply_repeated(server, github):
    server.post(f"{REPO}/check-runs", status=502)
    server.post(f"{REPO}/check-runs", status=201, json={"id": 1})

    github.finish_check(PULL.head, "success", "Title", "Summary")

    assert methods(server) == ["POST", "POST"]


def test_refused_reviews_and_pull_requests_have_their_own_types(server, github):
    invalid = {"message": "Unprocessable Entity", "errors": ["Line could not be resolved"]}
    forbidden = {"message": "GitHub Actions is not permitted to create or approve pull requests."}
    server.post(f"{REPO}/pulls/7/reviews", status=422, json=invalid)
    server.post(f"{REPO}/pulls", status=403, json=forbidden)

    with pytest.raises(RejectedReviewError, match="Line could not be resolved"):
        github.post_review(PULL, BODY, [])
    with pytest.raises(RefusedPullError, match="settings"):
        github.open_pull("topic", "main", "Title", "Body")


@pytest.mark.parametrize(
    ("answer", "pause"),
    [
        ({"status": 429, "headers": {"Retry-After": "20"}}, 20),
        ({"status": 403, "json": {"message": "You have exceeded a secondary rate limit."}}, 60),
    ],
)
def test_a_short_rate_limit_is_waited_out(server, github, pauses, answer, pause):
    server.get(f"{REPO}/pulls/7", **answer)
    server.get(f"{REPO}/pulls/7", json=PULL_JSON)

    assert (github.get(7), pauses) == (PULL, [pause])


def test_after_a_long_rate_limit_nothing_is_sent_until_the_reset(server, github, pauses):
    used_up = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 1800)}
    server.get(f"{REPO}/pulls/7", status=403, headers=used_up, json={"message": "API rate limit exceeded"})
    server.get(f"{REPO}/pulls/7", json=PULL_JSON)

    for call in (lambda: github.get(7), lambda: github.put_comment(7, BODY, None), lambda: github.conversation(7)):
        with pytest.raises(RateLimitError, match="Run again in 31 minutes"):
            call()
    assert (len(server.calls), pauses) == (1, [])

    time.sleep(1790)
    with pytest.raises(RateLimitError):
        github.get(7)
    time.sleep(10)
    assert github.get(7) == PULL


def test_a_graphql_rate_limit_stops_graphql_requests_and_no_others(server, github):
    server.post(GRAPHQL, json=graphql_errors(("RATE_LIMITED", "Used up")), headers={"Retry-After": "1800"})
    server.get(f"{REPO}/issues/7/comments", json=[])

    with pytest.raises(RateLimitError):
        github.threads(7)
    notes, [notice] = github.background(PULL)

    assert (notes, "rate limit" in notice, len(server.calls)) == ([], True, 1)
    assert github.conversation(7) == []


@pytest.mark.parametrize(
    ("answer", "said", "unsaid"),
    [
        ({"json": graphql_errors(("FORBIDDEN", "Resource not accessible"))}, "`issues: read`", "Run again"),
        ({"json": graphql_errors((None, "The query timed out."))}, "(The query timed out)", "token"),
        ({"status": 502}, "502", "token"),
    ],
)
def test_missing_background_is_blamed_on_permissions_only_if_one_is_missing(server, github, answer, said, unsaid):
    server.post(GRAPHQL, **answer)

    _, (notice,) = github.background(PULL)

    assert said in notice and unsaid not in notice


def test_the_data_beside_a_graphql_error_is_used(server, github):
    issue = {"number": 3, "title": "Crash", "body": "Text", "repository": {"isPrivate": False, "nameWithOwner": "a/b"}}
    data = {"repository": {"pullRequest": {"closingIssuesReferences": {"nodes": [issue]}, "commits": None}}}
    server.post(GRAPHQL, json=graphql_errors(("FORBIDDEN", "No"), ("FORBIDDEN", "No")) | {"data": data})

    notes, (notice,) = github.background(PULL)

    assert len(notes) == 1 and notice.count("The token needs") == 1


def test_threads_that_cannot_be_read_are_an_error_with_githubs_cause(server, github):
    server.post(GRAPHQL, json=graphql_errors(("NOT_FOUND", "Could not resolve to a PullRequest.")))

    with pytest.raises(GitHubError, match="Could not resolve to a PullRequest"):
        github.threads(7)


def test_an_outage_is_not_taken_for_an_answer_about_an_account(server, github):
    server.replace("GET", f"{API}/user", status=502)
    server.get(f"{REPO}/collaborators/alice/permission", status=502)

    for call in (lambda: github.login, lambda: github.can_write("alice")):
        with pytest.raises(UnavailableError):
            call()


def test_a_renamed_repository_is_followed_with_the_token_and_the_body(server, github):
    renamed = f"{API}/repositories/1/pulls/comments/5"
    server.patch(f"{REPO}/pulls/comments/5", status=301, headers={"Location": renamed})
    server.patch(renamed, json=POST)

    github.edit_inline(INLINE, "New")

    sent = server.calls[-1].request
    assert (sent.url, sent.headers["Authorization"], sent.body) == (renamed, "token dummy", '{"body": "New"}')


@pytest.mark.parametrize("status", [301, 302, 307])
@pytest.mark.parametrize("location", [f"{SERVER}/elsewhere", "https://localhost:443/api/v3/x"])
def test_a_redirect_that_leaves_the_api_is_not_followed(server, github, status, location):
    server.post(f"{REPO}/issues/7/comments", status=status, headers={"Location": location})

    with pytest.raises(MovedError, match="has moved"):
        github.put_comment(7, BODY, None)
    assert len(server.calls) == 1


def test_a_redirect_loop_ends(server, github):
    server.get(f"{REPO}/pulls/7", status=301, headers={"Location": f"{REPO}/pulls/7"})

    with pytest.raises(MovedError):
        github.get(7)
    assert len(server.calls) == 2


@pytest.mark.parametrize(("token", "sent"), [("dummy", "token dummy"), (None, None)])
def test_no_password_from_netrc_is_sent(server, token, sent):
    (Path.home() / ".netrc").write_text("default login alice password dummy-password\n")

    assert connect(token).login == "reviewer"
    assert server.calls[0].request.headers.get("Authorization") == sent


@pytest.mark.parametrize(
    ("api", "configured", "used"),
    [
        ("https://127.0.0.1", None, f"{SERVER}/graphql"),
        ("https://127.0.0.1/api/v3", None, GRAPHQL),
        ("http://[::1]:8080", None, "http://[::1]:8080/graphql"),
        (API, "http://localhost:8080/query", "http://localhost:8080/query"),
    ],
)
def test_graphql_is_beside_the_rest_api_unless_it_is_configured(server, api, configured, used):
    server.post(used, json={"data": {"viewer": ME}})

    assert GitHubClient("dummy", api, configured).query("{ viewer { login } }") == ({"viewer": ME}, [])


@pytest.mark.parametrize(
    ("urls", "setting"),
    [
        ({"api": "https://127.0.0.1:port"}, "GITHUB_API_URL"),
        ({"api": "https:///api"}, "GITHUB_API_URL"),
        ({"graphql": "https://127.0.0.1:port/graphql"}, "GITHUB_GRAPHQL_URL"),
    ],
)
def test_a_malformed_url_names_its_setting(server, urls, setting):
    with pytest.raises(GitHubError, match=setting):
        connect(**urls).threads(7)


def test_threads_that_share_a_client_each_get_their_own_answer(server, github):
    numbers = range(1, 41)
    for number in numbers:
        server.get(f"{REPO}/pulls/{number}", json=PULL_JSON | {"number": number})
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert [pull.number for pull in pool.map(github.get, numbers)] == list(numbers)
    finally:
        sys.setswitchinterval(interval)
