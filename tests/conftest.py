import os

import pytest

from tests.drivers import Command, Job
from tests.fakes.anthropic import FakeAnthropic
from tests.fakes.github import FakeGitHub
from tests.fakes.github_schemas import SCHEMAS, schema_problems
from tests.repo import Repo
from tests.shop import BUGGY_CART, CART, REPORT, agreeable
from tests.team import Team, pupil

KEPT_VARIABLES = ("PATH", "LANG", "TMPDIR", "LD_LIBRARY_PATH", "PYTEST_CURRENT_TEST")
NOWHERE = "http://127.0.0.1:9"


def pytest_addoption(parser):
    parser.addoption("--sequences", default="", help="FIRST:LAST, the seeds of the stateful test's sequences")


@pytest.fixture(autouse=True)
def sealed_environment(monkeypatch, tmp_path):
    """No credential, model variable or git setting of the machine reaches a test."""
    for name in list(os.environ):
        if name not in KEPT_VARIABLES:
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    # Starting processes is most of the suite's time, and git would start one for housekeeping after each write.
    (tmp_path / "home/.gitconfig").write_text("[maintenance]\nauto = false\n[receive]\nautogc = false\n")
    variables = {
        "HOME": str(tmp_path / "home"),
        "ANTHROPIC_BASE_URL": NOWHERE,
        "ANTHROPIC_BEDROCK_BASE_URL": NOWHERE,
        "ANTHROPIC_VERTEX_BASE_URL": NOWHERE,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "GITHUB_API_URL": NOWHERE,
        "GITHUB_GRAPHQL_URL": f"{NOWHERE}/graphql",
        "SSL_CERT_DIR": str(tmp_path / "home"),  # No test speaks TLS, and loading every certificate is slow.
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TEMPLATE_DIR": "",
        "GIT_TEST_FSYNC": "0",
        "GIT_CEILING_DIRECTORIES": str(tmp_path.parent),
        "GIT_AUTHOR_NAME": "Test",
        "GIT_AUTHOR_EMAIL": "test@example.invalid",
        "GIT_COMMITTER_NAME": "Test",
        "GIT_COMMITTER_EMAIL": "test@example.invalid",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    for module in ("llm.conversation", "github.client", "git.remote"):
        monkeypatch.setattr(f"decisis.{module}._BACKOFF", lambda state: 0)


@pytest.fixture
def repo(tmp_path, sealed_environment):
    repo = Repo.create(tmp_path / "shop")
    yield repo
    repo.close()


@pytest.fixture
def shop(repo):
    """`topic` is checked out, and has one commit that takes the guard out of `average`."""
    repo.base = repo.commit({"cart.py": CART, "report.py": REPORT}, "Start")
    repo.git("checkout", "-q", "-b", "topic")
    repo.head = repo.commit({"cart.py": BUGGY_CART}, "Simplify average")
    return repo


@pytest.fixture
def model(monkeypatch, sealed_environment):
    with FakeAnthropic() as fake:
        fake.default = agreeable
        fake.prefill_s = 0.01
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", fake.key)
        yield fake
    assert fake.violations == []


@pytest.fixture
def hub(repo, monkeypatch):
    with FakeGitHub(repo.path) as fake:
        monkeypatch.setenv("GITHUB_API_URL", fake.url)
        monkeypatch.setenv("GITHUB_GRAPHQL_URL", f"{fake.url}/graphql")
        monkeypatch.setenv("GITHUB_TOKEN", fake.token)
        yield fake
    assert fake.violations == []
    assert not SCHEMAS or schema_problems(fake.requests) == []


@pytest.fixture
def pull(shop, hub):
    return hub.open_pull(7, shop.head, title="Simplify average")


@pytest.fixture
def decisis(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Command(capsys, monkeypatch)


@pytest.fixture
def review(decisis, repo):
    """Runs `decisis review --format json` in the repository."""
    return lambda *args, **env: decisis("review", "-C", repo.path, "--format", "json", *args, **env)


@pytest.fixture
def action(decisis, hub, repo, tmp_path):
    return Job(decisis, hub, repo, tmp_path)


@pytest.fixture
def team(repo, hub, action, model):
    model.default = pupil
    return Team(repo, hub, action)
