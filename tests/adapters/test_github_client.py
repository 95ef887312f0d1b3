import pytest

from decisis.github.client import GitHubClient, GitHubError
from tests.fakes.loopback import Loopback


class Server(Loopback):
    def __init__(self):
        super().__init__()
        self.answers = {}  # By path: the status, the body and the headers.

    def serve(self, http):
        self.requests.append((http.path, http.headers["authorization"], http.json()))
        http.answer(*self.answers.get(http.path, (200, {"data": {}})))


@pytest.fixture
def server():
    with Server() as server:
        yield server


def test_a_renamed_repository_is_followed_with_the_token_and_the_body(server):
    server.answers["/old"] = (301, {}, {"location": f"{server.url}/new"})

    GitHubClient("dummy", server.url, None).update("PATCH", "/old", {"body": "text"})

    assert server.requests[-1] == ("/new", "token dummy", {"body": "text"})


@pytest.mark.parametrize("status", [301, 307])
def test_a_redirect_that_leaves_the_api_is_not_followed(server, status):
    server.answers["/api/v3/old"] = (status, {}, {"location": f"{server.url}/elsewhere"})

    with pytest.raises(GitHubError, match="has moved"):
        GitHubClient("dummy", f"{server.url}/api/v3", None).get("/old")
    assert len(server.requests) == 1


@pytest.mark.parametrize(("token", "sent"), [("dummy", "token dummy"), (None, None)])
def test_no_password_from_netrc_is_sent(server, tmp_path, token, sent):
    (tmp_path / "home" / ".netrc").write_text("default login alice password dummy-password\n")

    GitHubClient(token, server.url, None).get("/user")

    assert server.requests == [("/user", sent, None)]


@pytest.mark.parametrize(("api", "graphql"), [("", "/graphql"), ("/api/v3", "/api/graphql")])
def test_graphql_is_found_beside_the_rest_api(server, api, graphql):
    GitHubClient("dummy", server.url + api, None).query("{}")

    assert server.requests[0][0] == graphql


@pytest.mark.parametrize(
    ("status", "body", "said", "attempts"),
    [(200, b"<html>", "not JSON", 1), (200, b'{"login": "al', "broke off", 4), (502, b"<html>", "502: no details", 4)],
)
def test_an_answer_that_is_not_json_is_explained_and_retried_if_that_may_help(server, status, body, said, attempts):
    server.answers["/user"] = (status, body)

    with pytest.raises(GitHubError, match=said):
        GitHubClient("dummy", server.url, None).get("/user")
    assert len(server.requests) == attempts
