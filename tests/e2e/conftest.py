import pytest

from tests.fakes.anthropic import calls
from tests.shop import concern, raises


@pytest.fixture
def propose(repo, hub, model, action):
    """Reviews a pull request from `before` to `after`, in which one reviewer first uses tools, then raises concerns."""

    def run(before, after, *concerns, tools=()):
        repo.commit(before)
        repo.git("checkout", "-q", "-b", "topic")
        pull = hub.open_pull(7, repo.commit(after))
        model.script("correctness", *([calls(*tools)] if tools else []), raises(*concerns))
        return pull, action(pull)

    return run


@pytest.fixture
def reviewed(action, model, pull):
    """With one open concern."""
    model.script("correctness", raises(concern()))
    action(pull)
    model.requests.clear()
    return pull


@pytest.fixture
def say(action, hub, pull):
    """A maintainer comments, and the Action runs."""
    hub.people["bob"] = "write"

    def say(body, to=None, login="bob", on=pull, **inputs):
        comment = on.reply(login, to, body) if to else on.comment(login, body)
        say.last = comment
        return action.on(*on.comment_event(comment), **inputs)

    return say


@pytest.fixture
def thread(action, model, pull):
    model.script("correctness", raises(concern()))
    action(pull)
    return pull.review_comments[0]
