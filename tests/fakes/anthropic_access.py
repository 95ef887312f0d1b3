"""The Claude API behind a gateway, and behind workload identity."""

from urllib.parse import parse_qsl, urlsplit

from tests.fakes.anthropic import FakeAnthropic
from tests.fakes.anthropic_steps import ApiError, require


class FakeGateway(FakeAnthropic):
    """Serves messages alone, under a path, to a bearer token with a header of its own."""

    team_key = "dummy-team-key-8888"

    @property
    def variables(self):
        return {
            "ANTHROPIC_BASE_URL": f"{self.url}/llm/anthropic/",
            "ANTHROPIC_AUTH_TOKEN": self.key,
            "ANTHROPIC_CUSTOM_HEADERS": f"X-Team: shop\nX-Team-Key: {self.team_key}",
        }

    def _is_message(self, route):
        return route == "POST /llm/anthropic/v1/messages"

    def _admit(self, http):
        if http.command == "GET":
            raise ApiError("no such route", 404, "not_found_error", violation=False)
        sent = (http.headers["authorization"], http.headers["x-team-key"])
        if sent != (f"Bearer {self.key}", self.team_key):
            raise ApiError(f"unknown caller {sent}", 401, "authentication_error", violation=False)


class FakeFederation(FakeAnthropic):
    """Also the runner's OIDC issuer. Each of its tokens can be exchanged once."""

    runner_token = "dummy-runner-token-9999"

    def __init__(self):
        super().__init__()
        self.unused = set()
        self.issued = []
        self.granted = []
        self.revoked = set()
        self.outages = []  # Paths that answer 503, once for each mention.

    @property
    def variables(self):
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_FEDERATION_RULE_ID": "fdrl_shop",
            "ANTHROPIC_ORGANIZATION_ID": "acme",
            "ANTHROPIC_SERVICE_ACCOUNT_ID": "svac_review",
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/idtoken?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": self.runner_token,
        }

    def issue(self):
        self.issued.append(f"dummy-identity-{len(self.issued)}")
        self.unused.add(self.issued[-1])
        return self.issued[-1]

    def serve(self, http):
        url = urlsplit(http.path)
        if url.path in self.outages:
            self.outages.remove(url.path)
            http.answer(503, {"error": "unavailable"})
        elif url.path == "/idtoken":
            assert dict(parse_qsl(url.query)) == {"api-version": "2.0", "audience": "https://api.anthropic.com"}
            assert http.headers["authorization"] == f"Bearer {self.runner_token}"
            http.answer(200, {"value": self.issue()})
        elif url.path == "/v1/oauth/token":
            self._exchange(http, http.json())
        else:
            super().serve(http)

    def _exchange(self, http, body):
        assert body["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        ids = tuple(body.get(f"{name}_id") for name in ("federation_rule", "organization", "service_account"))
        if body["assertion"] not in self.unused or ids != ("fdrl_shop", "acme", "svac_review"):
            http.answer(401, {"error": "invalid_grant", "error_description": f"No rule admits {body['assertion']}"})
            return
        self.unused.remove(body["assertion"])
        self.granted.append(f"dummy-access-{len(self.granted)}")
        http.answer(200, {"access_token": self.granted[-1], "token_type": "Bearer", "expires_in": 600})

    def _admit(self, http):
        token = http.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in self.granted or token in self.revoked:
            raise ApiError(f"invalid token {token}", 401, "authentication_error", violation=token not in self.granted)
        require("oauth-" in http.headers.get("anthropic-beta", ""), "an OAuth token needs its beta header")
