"""Every way to reach a model, and GitHub Enterprise Server."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, nullcontext
from pathlib import Path

import pytest
import yaml

from decisis.config import Config, load_config
from decisis.environment import Bedrock, Environment, Vertex, is_regional
from decisis.errors import UsageError
from decisis.github.address import repository_slug
from decisis.llm.catalog import price_of
from decisis.llm.client import Client
from decisis.llm.messages import (
    AccessError,
    BusyError,
    ModelError,
    PromptTooLongError,
    Request,
    ToolSpec,
    TransientModelError,
)
from decisis.models import Usage
from tests.drivers import Job
from tests.fakes.anthropic import broken, call, error, say
from tests.fakes.anthropic_access import FakeFederation, FakeGateway
from tests.fakes.anthropic_clouds import FakeBedrock, FakeVertex
from tests.fakes.enterprise import FakeEnterprise
from tests.shop import agreeable, concern, raises

ROOT = Path(__file__).parents[2]
FAKES = {"bedrock": FakeBedrock, "vertex": FakeVertex, "gateway": FakeGateway, "keyless": FakeFederation}


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """A cloud's SDK has other hosts to fall back on. None of them can be reached from here."""
    resolve, others = socket.getaddrinfo, []

    def guarded(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            others.append(host)
            raise socket.gaierror
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert others == []


@pytest.fixture
def host(monkeypatch, tmp_path):
    """Starts the named fake, and sets what its users would set."""

    def start(name, **changes):
        fake = stack.enter_context(FAKES[name]())
        stack.callback(lambda: fake.violations and pytest.fail(str(fake.violations)))
        fake.default, fake.prefill_s = agreeable, 0
        variables = fake.sign_in(tmp_path) if name == "vertex" else fake.variables
        provider = {"DECISIS_PROVIDER": name} if name in ("bedrock", "vertex") else {}
        for variable, value in (variables | provider | changes).items():
            monkeypatch.setenv(variable, value)
        # The SDK keeps AWS sessions, and so their credentials, for as long as the process lives.
        if auth := sys.modules.get("anthropic._cloud_clients.aws._auth"):
            auth._get_session.cache_clear()
        return fake

    with ExitStack() as stack:
        yield start


def ask(turns=1, **settings):
    """What each of a few requests gives, a reply's stop reason or an error."""
    env, config = Environment.read(), Config(**settings)
    env.check()
    claude = Client(env, config, env.redactor())
    tools = (ToolSpec("submit_concerns", "Submits.", Usage, strict=True),)
    request = Request(config.model, "low", tools, ("Review.",), "The change.", "Go.", max_tokens=100)

    async def one():
        try:
            return (await claude.reply(request)).stop_reason
        except ModelError as failure:
            return failure

    async def every():
        try:
            return [await one() for _ in range(turns)]
        finally:
            await claude.close()

    return asyncio.run(every())


@pytest.mark.parametrize("name", FAKES)
def test_a_whole_review_runs_and_is_cached_and_priced(name, host, review, shop):
    fake = host(name)
    fake.script("correctness", call("read", path="cart.py"), raises(concern()))

    result = review()

    assert (result.json["outcome"], result.titles) == ("complete", [concern()["title"]])
    first, second = (request.usage for request in fake.of("correctness"))
    assert second["cache_read_input_tokens"] == first["cache_read_input_tokens"] + first["cache_creation_input_tokens"]
    usage = Usage(**result.json["usage"])
    assert usage.cost_usd == pytest.approx(price_of("claude-sonnet-5-6", {}).cost(usage))


@pytest.mark.parametrize(
    ("name", "who"),
    [("bedrock", "on Bedrock"), ("vertex", "on Vertex"), ("gateway", "AUTH_TOKEN"), ("keyless", "workload identity")],
)
def test_doctor_tries_the_way_that_was_chosen(name, who, host, decisis, tmp_path):
    fake = host(name)
    fake.default = say("Hi")

    assert f"{who} may use claude-sonnet-5-6" in decisis("doctor", "-C", tmp_path).out
    assert all(request.body["max_tokens"] == 1 for request in fake.requests)


def test_bedrock_takes_its_own_model_ids_and_an_api_key(host):
    arn = "arn:aws:bedrock:eu-west-1:1234:inference-profile/eu.anthropic.claude-opus-5-6"
    fake = host("bedrock", AWS_BEARER_TOKEN_BEDROCK="", AWS_PROFILE="", ANTHROPIC_API_KEY="dummy-unused-key")
    assert ask() + ask(model=arn) == ["tool_use"] * 2
    assert fake.model_ids == {"global.anthropic.claude-sonnet-5-6", arn}
    assert "dummy-unused-key" not in str([request.headers.items() for request in fake.requests])

    host("bedrock", AWS_BEARER_TOKEN_BEDROCK=fake.key, AWS_SECRET_ACCESS_KEY="wrong")
    assert ask() == ["tool_use"]
    assert "identifier is invalid). Check that AWS_REGION" in str(*ask(model="anthropic.claude-opus-5-6"))


@pytest.mark.parametrize("name", ["bedrock", "vertex"])
def test_a_clouds_failures_are_told_apart(name, host):
    fake = host(name)
    passing = [broken("overloaded"), broken("dropped"), broken("html"), error(429, "", "Slow down")]
    too_long = "Input is too long for requested model." if name == "bedrock" else "Prompt is too long"
    fake.script(None, *passing, error(400, "", too_long), error(403, "", "Not for you"))

    failures = ask(6)

    assert [type(f) for f in failures if not isinstance(f, TransientModelError)] == [PromptTooLongError, AccessError]
    assert isinstance(failures[0], BusyError)
    assert "(403: Not for you)" in str(failures[-1]) and "ANTHROPIC_API_KEY" not in str(failures)
    assert "strict_tools" in str(*ask(strict_tools=True))
    fake.allows_strict = True
    assert ask(strict_tools=True) == ["tool_use"] and fake.requests[-1].body["tools"][0]["strict"]


@pytest.mark.parametrize(
    ("access", "model", "dollars"),
    [
        (Bedrock(), "claude-sonnet-5-6", 2),
        (Bedrock(), "global.anthropic.claude-opus-5-6", 4),
        (Bedrock(), "eu.anthropic.claude-opus-5-6", 4.4),
        (Vertex("acme-ci", "global"), "claude-sonnet-5-6", 2),
        (Vertex("acme-ci", "europe-west1"), "claude-haiku-5-5", 0.55),
    ],
)
def test_a_regional_endpoint_costs_a_tenth_more(access, model, dollars):
    assert price_of(model, {}, is_regional=is_regional(access, model)).uncached(200_000) / 0.25 == pytest.approx(
        dollars
    )


def test_credentials_that_are_refused_are_neither_retried_nor_shown(host, tmp_path, monkeypatch):
    fake = host("bedrock", AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="", AWS_SESSION_TOKEN="")
    profile = f"aws_access_key_id={fake.key_id}\naws_secret_access_key=wrong\naws_session_token={fake.session}"
    (tmp_path / "credentials").write_text(f"[default]\n{profile}")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    failures = ask()
    host("vertex").account_is_disabled = True
    failures += ask()
    host("keyless", DECISIS_PROVIDER="", ANTHROPIC_FEDERATION_RULE_ID="fdrl_other")
    failures += ask()
    host("gateway", ANTHROPIC_AUTH_TOKEN="dummy-wrong-token")
    failures += ask()

    remedies = ("AWS credentials", "GOOGLE_APPLICATION_CREDENTIALS", "FEDERATION_RULE_ID", "ANTHROPIC_AUTH_TOKEN")
    for failure, remedy in zip(failures, remedies, strict=True):
        assert type(failure) is AccessError and remedy in str(failure) and "dummy" not in str(failure)


def test_workload_identity_outlasts_outages_and_one_revoked_token(host):
    fake = host("keyless")
    fake.outages = ["/idtoken", "/v1/oauth/token"]
    fake.revoked = {"dummy-access-0"}

    *failures, reply, again = ask(5)

    assert list(map(type, failures)) == [TransientModelError] * 3 and reply == again == "tool_use"
    assert len(fake.granted) == 2 and "dummy-access" not in str(failures)
    fake.revoked = {"dummy-access-2", "dummy-access-3"}
    assert list(map(type, ask(2))) == [TransientModelError, AccessError]


def test_an_identity_token_can_come_from_a_file(host, tmp_path):
    fake = host("keyless", ANTHROPIC_IDENTITY_TOKEN_FILE=str(tmp_path / "token"), ACTIONS_ID_TOKEN_REQUEST_URL="")
    assert type(*ask()) is AccessError
    (tmp_path / "token").write_text(fake.issue())
    assert ask() == ["tool_use"]


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({"DECISIS_PROVIDER": "azure"}, "anthropic, bedrock, vertex"),
        ({"DECISIS_PROVIDER": "Bedrock", "AWS_BEARER_TOKEN_BEDROCK": "dummy-token"}, "AWS_REGION"),
        ({"DECISIS_PROVIDER": "vertex", "CLOUD_ML_REGION": "global"}, "ANTHROPIC_VERTEX_PROJECT_ID"),
        ({"DECISIS_PROVIDER": "vertex", "ANTHROPIC_VERTEX_PROJECT_ID": "acme-ci"}, "CLOUD_ML_REGION"),
        ({"ANTHROPIC_FEDERATION_RULE_ID": "fdrl_shop"}, "id-token: write"),
        ({"ANTHROPIC_FEDERATION_RULE_ID": "fdrl_shop", "ANTHROPIC_IDENTITY_TOKEN": "x"}, "ANTHROPIC_ORGANIZATION_ID"),
    ],
)
def test_half_a_setup_names_what_is_missing(variables, remedy, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    with pytest.raises(UsageError, match=remedy):
        ask()


def test_a_missing_extra_is_named(host, monkeypatch):
    host("bedrock")
    monkeypatch.setitem(sys.modules, "botocore.exceptions", None)

    with pytest.raises(UsageError, match=r"decisis\[bedrock\]"):
        ask()


def test_a_fork_cannot_spend_with_the_runners_own_identity(host, action, hub, shop):
    fake = host("bedrock", DECISIS_PROVIDER="", AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="", AWS_SESSION_TOKEN="")
    profile = f"aws_access_key_id={fake.key_id}\naws_secret_access_key={fake.secret}\naws_session_token={fake.session}"
    (Path.home() / ".aws").mkdir()
    (Path.home() / ".aws/credentials").write_text(f"[default]\n{profile}")

    result = action(hub.open_pull(8, shop.head, fork=True), provider="bedrock")

    assert (result.code, result.outputs["mode"], fake.requests, hub.writes) == (0, "static", [], [])
    assert action(hub.open_pull(9, shop.head), provider="bedrock").outputs["outcome"] == "complete" and fake.requests


@pytest.mark.parametrize(("key", "said"), [("provider", "DECISIS_PROVIDER"), ("anthropic_base_url", "unknown key")])
def test_no_file_in_the_repository_chooses_the_endpoint(repo, key, said):
    with pytest.raises(UsageError, match=said):
        load_config(repo.open(), repo.commit({".decisis/config.yml": f"{key}: bedrock"}), Config(), Environment.read())


@pytest.mark.parametrize(
    ("variables", "files"),
    [({}, ""), ({"INPUT_PROVIDER": "Bedrock"}, "bedrock"), ({"DECISIS_PROVIDER": "vertex"}, "vertex")],
)
def test_the_action_installs_only_the_chosen_clouds_sdk(variables, files, tmp_path):
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1]["run"]
    env = os.environ | variables | {"RUNNER_TEMP": str(tmp_path)}
    spy = 'uv() { [ "$1" = venv ] || { echo "$@"; exit; }; }\n'

    words = subprocess.check_output(["bash", "-ec", spy + script], env=env, text=True).split()

    pins = [word for word in words if word.endswith(".txt")]
    assert pins == ["requirements.txt", *(f"requirements-{name}.txt" for name in files.split())]
    assert "--require-hashes" in words and not any("://" in (ROOT / name).read_text() for name in pins)


@pytest.mark.thorough
def test_an_app_reviews_on_enterprise_server_and_knows_its_own_comments(decisis, model, shop, tmp_path, monkeypatch):
    with FakeEnterprise(shop.path) as server:
        server.login = "shop-reviewer[bot]"
        monkeypatch.setenv("GITHUB_API_URL", f"{server.url}/api/v3")
        monkeypatch.delenv("GITHUB_GRAPHQL_URL")
        pull = server.open_pull(7, shop.head)
        pull.issues.append((3, "Crash on checkout", "ISSUE-TEXT"))
        model.script("correctness", raises(concern()))
        address = f"{server.url}/acme/shop/pull/7"

        first = decisis("review", "--pr", address, "--post", "--format", "json", GITHUB_TOKEN=server.token)
        again = Job(decisis, server, shop, tmp_path)(pull, github_token=server.token)

    assert (first.json["outcome"], again.outputs["outcome"], server.violations) == ("complete", "skipped", [])
    assert "/git-upload-pack" in server.git_requests and "ISSUE-TEXT" in model.requests[0].text
    assert (len(pull.review_comments), len(pull.comments)) == (1, 1)
    assert f"{server.url}/acme/shop/" in server.posted_text() and "github.com" not in server.posted_text()


def test_doctor_reads_a_workflow_that_passes_no_key(decisis, shop):
    job = "jobs: {a: {permissions: {pull-requests: write}, steps: [{uses: acme/decisis@v1, %s}]}}"
    shop.write({".github/workflows/cloud.yml": job % "with: {provider: vertex}"})
    shop.write({".github/workflows/keyless.yml": job % "env: {ANTHROPIC_FEDERATION_RULE_ID: fdrl_shop}"})

    said = decisis("doctor", "-C", shop.path).out

    assert "workflow: .github/workflows/cloud.yml" in said and "keyless.yml cannot prove its identity" in said


@pytest.mark.parametrize(
    ("url", "is_refused"),
    [
        ("git@git.example.invalid:acme/shop.git", True),
        ("https://me@git.example.invalid:8443/acme/shop", True),
        ("git@github.com-work:acme/shop.git", False),
        ("ssh://git@ssh.github.com:443/acme/shop.git", False),
    ],
)
def test_a_clone_of_another_server_is_not_looked_up_on_github_com(repo, url, is_refused):
    repo.git("remote", "add", "origin", url)

    with pytest.raises(UsageError, match="GITHUB_API_URL") if is_refused else nullcontext():
        assert repository_slug(repo.path, Environment({}, {})) == "acme/shop"
