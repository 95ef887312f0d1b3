import os

import pytest

from tests.repo import Repo

KEPT_VARIABLES = ("PATH", "LANG", "TMPDIR", "LD_LIBRARY_PATH", "PYTEST_CURRENT_TEST")
NOWHERE = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def sealed_environment(monkeypatch, tmp_path):
    """No credential, model variable or git setting of the machine reaches a test."""
    for name in list(os.environ):
        if name not in KEPT_VARIABLES:
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    variables = {
        "HOME": str(tmp_path / "home"),
        "ANTHROPIC_BASE_URL": NOWHERE,
        "GITHUB_API_URL": NOWHERE,
        "GITHUB_GRAPHQL_URL": f"{NOWHERE}/graphql",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(tmp_path.parent),
        "GIT_AUTHOR_NAME": "Test",
        "GIT_AUTHOR_EMAIL": "test@example.invalid",
        "GIT_COMMITTER_NAME": "Test",
        "GIT_COMMITTER_EMAIL": "test@example.invalid",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def repo(tmp_path, sealed_environment):
    repo = Repo.create(tmp_path / "shop")
    yield repo
    repo.close()
