import pytest

from decisis.analysis.run import run_checks


@pytest.fixture
def check(repo):
    """Runs the checks on a change from `before` to `after`, which holds only what differs."""

    def run(before, after, ignored=()):
        base, head = repo.commit(before), repo.commit(after)
        workspace = repo.open()
        return run_checks(workspace.change(base, head), workspace, lambda path: path in ignored)

    return run
