import pytest

from tests.evals.lab import Lab, matching
from tests.shop import BUGGY_CART, CART, REPORT


@pytest.fixture
def lab(decisis, repo, tmp_path, monkeypatch):
    """A repository with a harmless change, a bug, and the bug's fix. It is found as acme/shop behind a symlink."""
    monkeypatch.setenv("GITHUB_SERVER_URL", (tmp_path / "server").as_uri())
    lab = Lab(decisis, repo, tmp_path)
    lab.start = repo.commit({"cart.py": CART}, "Start")
    lab.base = repo.commit({"report.py": REPORT}, "Add a report")
    lab.head = repo.commit({"cart.py": BUGGY_CART}, "Simplify average")
    lab.fix = repo.commit({"cart.py": f"{CART}# HINDSIGHT\n"}, "Fix the crash on an empty cart\n\nHINDSIGHT")
    (lab.repos / "acme").mkdir(parents=True)
    (lab.repos / "acme" / "shop").symlink_to(repo.path)
    return lab


@pytest.fixture
def model(model):
    model.default = matching
    model.prefill_s = 0
    return model
