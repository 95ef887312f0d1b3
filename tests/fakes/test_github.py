import pytest
import requests
from github import Auth, Github, GithubException

from tests.fakes.github import FakeGitHub
from tests.fakes.github_http import Request
from tests.fakes.github_schemas import SCHEMAS, schema_problems

PULL = "/repos/acme/shop/pulls/7"
LINES = "".join(f"line {number}\n" for number in range(1, 41))
QUERY = """query($name: String!, $n: Int = 7) {
  me: viewer { login }
  repository(owner: "acme", name: $name) { isPrivate pullRequest(number: $n) {
    closingIssuesReferences(first: 5) { nodes { number title body repository { nameWithOwner isPrivate } } }
    commits(last: 1) { nodes { commit { oid statusCheckRollup { contexts(first: 100) { nodes {
      __typename ... on CheckRun { name status conclusion title summary }
      ... on StatusContext { context state description } } } } } } } } } }"""


@pytest.fixture
def fake(repo):
    with FakeGitHub(repo.path) as fake:
        yield fake


@pytest.fixture
def pull(repo, fake):
    """Changes lines 5 and 30 of a.py, so its hunks are lines 2-8 and 27-33. Main has moved on since."""
    repo.commit({"a.py": LINES, "old name.py": "kept\n"})
    repo.git("switch", "-qc", "topic")
    edited = LINES.replace("line 5\n", "five\n").replace("line 30\n", "thirty\n")
    head = repo.commit({"a.py": edited, "old name.py": None, "né.py": "kept\n", "logo.png": b"\0\1"})
    repo.git("switch", "-q", "main")
    repo.commit({"later.py": "x\n"})
    repo.git("switch", "-q", "topic")
    return fake.open_pull(7, head)


@pytest.fixture
def client(fake, pull):
    pauses = {"seconds_between_requests": None, "seconds_between_writes": None}
    with Github(auth=Auth.Token(fake.token), base_url=fake.url, retry=None, lazy=True, **pauses) as client:
        yield client


@pytest.fixture
def remote(client):
    return client.get_repo("acme/shop").get_pull(7)


def review(client, *comments, **fields):
    comments = [{"path": "a.py", "body": "Note", "line": 5, "side": "RIGHT"} | c for c in comments]
    body = {"event": "COMMENT", "body": "Summary", "comments": comments} | fields
    body = {key: value for key, value in body.items() if value is not None}
    return client.requester.requestJsonAndCheck("POST", f"{PULL}/reviews", input=body)[1]


def refusal(action, *args, **kwargs):
    with pytest.raises(GithubException) as caught:
        action(*args, **kwargs)
    return caught.value


def test_a_pull_request_is_derived_from_git(repo, pull, client, remote):
    files = {file.filename: file for file in remote.get_files()}
    comparison = client.get_repo("acme/shop").compare(remote.base.sha, remote.head.sha)

    assert list(files) == ["a.py", "logo.png", "né.py"]
    assert files["a.py"].patch.startswith("@@ -2,7 +2,7 @@") and files["a.py"].changes == 4
    assert (files["logo.png"].patch, files["né.py"].previous_filename) == (None, "old name.py")
    assert comparison.merge_base_commit.sha == repo.git("rev-parse", "main~")
    assert repo.git("rev-parse", "refs/pull/7/head") == pull.event()["pull_request"]["head"]["sha"]
    assert remote.base.repo.clone_url == repo.path.as_uri()


def test_lists_are_paginated(fake, pull, client, remote):
    for number in range(101):
        pull.comment("bob", str(number))
    assert [comment.body for comment in remote.get_issue_comments()] == [str(n) for n in range(101)]
    assert [len(r.response) for r in fake.requests if r.path.endswith("comments")] == [30, 30, 30, 11]
    client.requester.requestJsonAndCheck("GET", fake.requests[-1].path, {"per_page": 500})
    assert len(fake.requests[-1].response) == 100


def test_identity_permissions_and_unknown_things(fake, client, remote):
    assert refusal(lambda: client.get_user().login).status == 403
    fake.login = "carol"
    assert client.get_user().login == "carol"
    assert refusal(lambda: client.get_repo("acme/other").get_pull(7).title).status == 404
    assert refusal(lambda: client.get_repo("acme/shop").get_pull(8).title).status == 404
    fake.permissions["pull-requests"] = "read"
    assert refusal(review, client).headers["x-accepted-github-permissions"] == "pull_requests=write"
    assert fake.violations == []
    assert refusal(list, remote.get_commits()).status == 404
    assert fake.violations == [f"no route for GET {PULL}/commits"]
    fake.token = "another"
    assert refusal(review, client).status == 401


def test_one_bad_comment_refuses_the_whole_review(fake, pull, client, remote):
    for reason, comment in [
        ("Line could not", {"line": 9}),
        ("Line could not", {"line": 4, "side": "LEFT"}),
        ("Line could not", {"side": "UP"}),
        ("Line could not", {"path": "logo.png", "line": 1}),
        ("Path could not", {"path": "later.py"}),
        ("Path could not", {"path": "old name.py"}),
        ("same hunk", {"start_line": 5, "start_side": "RIGHT", "line": 30}),
        ("must precede", {"start_line": 5, "start_side": "RIGHT"}),
        ("not defined", {"subject_type": "file"}),
        ("too long", {"body": "x" * 65_537}),
    ]:
        refused = refusal(review, client, {}, comment)
        assert refused.status == 422 and reason in refused.data["errors"][0]
    for fields in [{"body": ""}, {"body": "x" * 65_537}, {"event": "PRAISE"}, {"commit_id": pull.base_sha}]:
        assert refusal(review, client, **fields).status == 422
    assert refusal(remote.create_issue_comment, "x" * 65_537).status == 422
    assert fake.posted_text() == ""


def test_anchors_follow_the_diff_of_the_named_commit(repo, pull, client, remote):
    first = pull.head_sha
    pull.push(repo.commit({"a.py": LINES + "more\n"}))
    assert refusal(review, client, {}).status == 422
    review(client, {"side": "LEFT"}, {"start_line": 2, "start_side": "RIGHT", "line": 8}, commit_id=first)
    assert [(c.side, c.line) for c in remote.get_review_comments()] == [("LEFT", 5), ("RIGHT", 8)]


def test_a_review_without_an_event_stays_pending_and_blocks_the_next(fake, client, remote):
    review(client, {}, event=None)
    assert "one pending review" in refusal(review, client).data["errors"][0]
    [pending] = remote.get_reviews()
    pending.delete()
    review(client)
    assert fake.posted_text() == "Summary"


def test_faults(fake, pull, client):
    seen = []
    fake.before("POST", "/reviews$", lambda request: seen.append(len(pull.reviews)))
    fake.fail("POST", "/reviews$", 429, headers={"retry-after": "2"})
    fake.fail("POST", "/reviews$", None, applied=True)
    assert refusal(review, client).headers["retry-after"] == "2"
    with pytest.raises(requests.ConnectionError):
        review(client)
    review(client)
    assert (seen, [write.status for write in fake.writes]) == ([0, 0, 1], [429, None, 200])


def test_graphql_projects_the_graph_and_nulls_what_a_scope_hides(fake, pull, client):
    pull.issues.append((3, "Bug", "It breaks"))
    pull.checks.append(("tests", "failure", "1 failed", "test_a"))
    pull.statuses.append(("deploy", "success", "Done"))
    data = client.requester.graphql_query(QUERY, {"name": "shop"})[1]["data"]
    found = data["repository"]["pullRequest"]
    check, status = found["commits"]["nodes"][0]["commit"]["statusCheckRollup"]["contexts"]["nodes"]
    assert data["me"] == {"login": "github-actions[bot]"}
    assert found["closingIssuesReferences"]["nodes"][0]["title"] == "Bug"
    assert (check["conclusion"], status["state"], "name" in status) == ("FAILURE", "SUCCESS", False)

    del fake.permissions["issues"]
    partial = refusal(client.requester.graphql_query, QUERY, {"name": "shop"}).data
    assert partial["data"]["repository"]["pullRequest"] == found | {"closingIssuesReferences": None}
    assert [error["type"] for error in partial["errors"]] == ["FORBIDDEN"]


def test_graphql_refuses_bad_queries(fake, client):
    edits = [("(last: 1)", ""), ("first: 5", "first: 101"), ("login", "age"), ("$n)", "$m)"), ("}", "")]
    for old, new in edits:
        refused = refusal(client.requester.graphql_query, QUERY.replace(old, new), {"name": "shop"})
        assert "data" not in refused.data
    assert len(fake.violations) == len(edits)


@pytest.mark.skipif(SCHEMAS is None, reason="GITHUB_SCHEMAS_DIR is not set")
def test_every_route_matches_the_published_schemas(fake, pull, client, remote):
    fake.login, pull.fork = "carol", True
    shop = client.get_repo("acme/shop")
    assert client.get_user().login and shop.default_branch and remote.head.repo.fork
    assert shop.compare("main", "topic").status == "diverged"
    review(client, {}, {"start_line": 4, "start_side": "RIGHT"})
    review(client, event=None)
    list(remote.get_reviews())[-1].delete()
    remote.create_issue_comment("One").edit("Two")
    assert all(map(list, (remote.get_files(), remote.get_review_comments(), remote.get_issue_comments())))
    client.requester.graphql_query(QUERY, {"name": "shop"})
    assert schema_problems(fake.requests) == fake.violations == []


@pytest.mark.skipif(SCHEMAS is None, reason="GITHUB_SCHEMAS_DIR is not set")
def test_bad_traffic_fails_the_published_schemas():
    for reason, request in [
        ("no such route", Request("PUT", PULL)),
        ("pull_number", Request("GET", "/repos/acme/shop/pulls/seven")),
        ("unknown query", Request("GET", f"{PULL}/files", {"size": "1"})),
        ("per_page", Request("GET", f"{PULL}/files", {"per_page": "many"})),
        ("body.event", Request("POST", f"{PULL}/reviews", body={"event": "PRAISE"})),
        ("required", Request("POST", "/repos/acme/shop/issues/7/comments", body={})),
        ("colour", Request("GET", PULL, status=200, response={"head": {"colour": "red"}})),
        ("response.number", Request("GET", PULL, status=200, response={"number": "7"})),
        ("undocumented", Request("POST", f"{PULL}/reviews", status=201)),
        ("age", Request("POST", "/graphql", body={"query": "{ viewer { age } }"})),
        ("$name", Request("POST", "/graphql", body={"query": QUERY, "variables": {"name": 1}})),
    ]:
        [problem] = schema_problems([request])
        assert reason in problem
