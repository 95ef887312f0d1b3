"""The bot's branches under GitHub's rules and mishaps: signatures, the right to open pull requests, failed pushes."""

import re
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from decisis.environment import Environment
from decisis.git.clone import find_clone
from decisis.git.commits import Draft
from decisis.git.remote import Remote
from decisis.github.address import connect
from decisis.github.bot_pulls import BotPull, open_bot_pull, ready_comment
from tests.drivers import Job
from tests.fakes.anthropic import call
from tests.fakes.enterprise import FakeEnterprise
from tests.fakes.github_git import is_signed, require_signatures
from tests.fix.test_fix import GUARD, finding, patch
from tests.shop import concern, on_main, raises
from tests.team import NAIVE, RULE, SKILL, Team, module, pupil

BRANCH = "decisis/learn-pr-1"
MEMORY = ".decisis/MEMORY.md"
thorough = pytest.mark.thorough


def form_in(text):
    """The path and the fields of the link to GitHub's form."""
    url = urlsplit(re.search(r"\[Open the pull request\]\((\S+?)\)", text)[1])
    return url.path, dict(parse_qsl(url.query))


def git_data_requests(hub):
    return [request for request in hub.requests if "/git/" in request.path]


@pytest.fixture
def remote(team, tmp_path):
    team.repo.git("clone", "-q", "--branch=main", team.repo.path.as_uri(), str(tmp_path / "clone"))
    with closing(find_clone(tmp_path / "clone")) as git:
        yield Remote(git, "origin", None, "")


def offer(remote, hub, commit, body="Why"):
    wanted = BotPull(branch="decisis/x", base="main", title="Tidy (a & b)", body=body, commit=commit)
    return wanted, open_bot_pull(wanted, remote, connect(Environment.read(), hub.slug), "https://example.invalid/a/b")


@pytest.fixture
def server(repo, monkeypatch):
    """A private repository whose git is served over HTTP."""
    for setting in ("http.receivepack", "uploadpack.allowFilter"):
        repo.git("config", setting, "true")
    with FakeEnterprise(repo.path) as fake:
        monkeypatch.setenv("GITHUB_API_URL", f"{fake.url}/api/v3")
        monkeypatch.delenv("GITHUB_GRAPHQL_URL")
        monkeypatch.setenv("GITHUB_TOKEN", fake.token)
        fake.permissions["contents"] = "write"
        yield fake
    assert fake.violations == []


def run_over_http(job, server, event, payload, *clone_options):
    """Runs a job in a checkout that keeps no credentials."""
    env = job.prepare(event, payload)
    work = env["GITHUB_WORKSPACE"] = env["GITHUB_WORKSPACE"].with_name("checkout")
    origin = server.origin
    origin.git("clone", "-q", "--depth=1", "--branch=main", *clone_options, origin.path.as_uri(), str(work))
    origin.git("-C", str(work), "remote", "set-url", "origin", server.repository()["clone_url"])
    return job.run(env)


# Signatures


def test_a_signed_commit_keeps_modes_links_deletions_and_bytes(team, hub, remote):
    team.land({"run.sh": "old\n", "link": Path("README.md")})
    team.repo.git("update-index", "--chmod=+x", "run.sh")
    team.repo.git("commit", "-qm", "Make it executable")
    team.repo.git("push", "-qf", ".", "HEAD:main")
    require_signatures(hub)
    with Draft(remote.git, remote.fetch_branch("main")) as draft:
        for path, text in {"run.sh": "new\r\n", "billing/rates.py": None, "日本/empty": ""}.items():
            draft.put(path, text)
        draft.put_bytes("link", b"run.sh", "120000")
        draft.put_bytes("latin.py", b"# caf\xe9\n", "100644")
        commit = draft.commit("Tidy")

    offer(remote, hub, commit)

    assert is_signed(hub, "decisis/x") and team.repo.git("ls-tree", "decisis/x", "run.sh").startswith("100755")
    assert team.repo.git("rev-parse", "decisis/x^{tree}") == remote.git.text("rev-parse", f"{commit}^{{tree}}")


@pytest.mark.parametrize(("login", "contents"), [("maria", "write"), ("github-actions[bot]", "read")])
def test_where_github_signs_nothing_git_pushes_the_plain_commit(team, hub, remote, login, contents):
    hub.login, hub.permissions["contents"] = login, contents
    commit = remote.commit(team.main, {"a.md": "A"}, "Add")

    offer(remote, hub, commit)

    assert team.bot_pulls[0].head_sha == commit


def test_a_branch_that_moves_while_the_commit_is_signed_is_not_overwritten(team, hub, remote):
    hub.before("POST", "/git/commits$", lambda _: team.repo.git("branch", "decisis/x", "main"))

    _, opened = offer(remote, hub, remote.commit(team.main, {"a.md": "A"}, "Add"))

    assert (opened.state, team.repo.git("rev-parse", "decisis/x")) == ("overtaken", team.main)


@thorough
@pytest.mark.parametrize(("learn", "branch"), [("pr", BRANCH), ("commit", "main")])
def test_a_lesson_arrives_where_every_branch_demands_signatures(team, hub, learn, branch):
    require_signatures(hub)

    result = team.learn(team.corrected(), learn=learn)

    assert result.code == 0 and RULE in team.show(branch, SKILL)
    assert is_signed(hub, branch) and is_signed(hub, "decisis/ledger") and len(git_data_requests(hub)) <= 13


@thorough
def test_the_ledger_skips_ci_and_costs_no_request_unless_a_rule_demands_it(team, hub):
    require_signatures(hub, "main")

    team.learn(team.corrected())

    assert is_signed(hub, BRANCH) and len(git_data_requests(hub)) == 2
    assert all("[skip ci]" in subject for subject in team.repo.git("log", "--format=%s", "decisis/ledger").split("\n"))
    assert "skip" not in team.repo.git("log", "-1", "--format=%B", BRANCH)


@thorough
@pytest.mark.parametrize("last_writer", ["decisis", "the released decisis", "a person who amends"])
def test_an_outdated_branch_is_rebuilt_and_signed_only_if_it_is_the_bots_own(team, hub, monkeypatch, last_writer):
    team.learn(team.corrected())
    team.repo.git("checkout", "-q", "--detach", BRANCH)
    with monkeypatch.context() as environment:
        if last_writer == "the released decisis":
            environment.setenv("GIT_COMMITTER_EMAIL", "decisis@decisis.invalid")
            team.repo.git("commit", "-q", "--amend", "-m", "Add the skill aware-timestamps")
        elif last_writer == "a person who amends":
            team.repo.write({SKILL: "mine"})
            team.repo.git("commit", "-qa", "--amend", "--no-edit")
    team.repo.git("branch", "-f", BRANCH)
    before = team.repo.git("rev-parse", BRANCH)
    team.land({MEMORY: "Changed meanwhile\n"})

    team.sweep()

    if last_writer == "a person who amends":
        assert team.repo.git("rev-parse", BRANCH) == before
    else:
        assert team.repo.git("rev-parse", f"{BRANCH}^") == team.main and is_signed(hub, BRANCH)


@thorough
def test_a_persons_token_is_told_of_the_signature_rule_before_it_pays(team, hub, model):
    hub.login = "maria"
    require_signatures(hub)

    result = team.learn(team.corrected())

    assert (result.code, model.requests) == (3, [])
    assert "must have verified signatures" in result.summary and "contents: write" not in result.summary


# Where Actions may not open pull requests


@thorough
def test_the_merged_pull_request_gets_one_link_to_the_ready_branch(team, hub):
    hub.actions_may_open_pulls = False
    pull = team.corrected()

    result = team.learn(pull)

    assert (result.code, result.outputs["outcome"], team.sweep().code) == (0, "complete", 0)
    [comment] = pull.comments
    path, fields = form_in(comment["body"])
    assert path == f"/acme/shop/compare/main...{BRANCH}" and fields["quick_pull"] == "1"
    assert fields["title"] == "Add the skill aware-timestamps" and "| pass |" in fields["body"]
    assert fields["body"] in comment["body"]
    pull.comments.clear()
    assert (team.sweep().code, pull.comments) == (0, [])


@thorough
def test_a_link_that_could_not_be_posted_fails_nothing_and_comes_with_the_next_run(team, hub):
    hub.actions_may_open_pulls = False
    hub.fail("POST", "/issues/1/comments$", 403)
    pull = team.corrected()

    result = team.learn(pull)

    assert (result.code, pull.comments) == (0, []) and f"/compare/main...{BRANCH}?quick_pull=1" in result.summary
    assert (team.sweep().code, len(pull.comments)) == (0, 1)


def test_a_text_too_long_for_the_link_stays_whole_in_the_comment(team, hub, remote):
    hub.actions_may_open_pulls = False
    body = "\n\n".join(f"{number}: {'証拠' * 100}" for number in range(50))

    wanted, opened = offer(remote, hub, remote.commit(team.main, {"a.md": "A"}, "Add"), body)

    comment = ready_comment(wanted, opened.url)
    _, fields = form_in(comment)
    assert len(opened.url) < 8_000 and body in comment
    assert fields["title"] == "Tidy (a & b)" and fields["body"].startswith("0: 証拠")


@thorough
def test_remember_answers_with_the_link_and_no_second_comment(team, hub, action, model):
    hub.actions_may_open_pulls = False
    model.script("scribe", call("submit_filing", form="skill", name="stamps", lens="correctness", paths=[]))
    pull = team.open({"billing/a.py": module(NAIVE)})

    result = action.on(*pull.comment_event(pull.comment("maria", f"/decisis remember {RULE}")))
    team.sweep()

    [_, answer] = pull.comments
    assert result.code == 0 and form_in(answer["body"])[1]["title"] == "Add the skill stamps"


# Pushes that fail


@thorough
@pytest.mark.parametrize("other", ["decisis", "decisis/ledger/old"])
def test_a_branch_in_the_way_is_named_before_anything_is_paid(team, action, model, other):
    team.repo.git("branch", other, "main")
    pull = team.corrected()

    learned = team.learn(pull)
    action.on(*pull.comment_event(pull.comment("maria", f"/decisis remember {RULE}")))

    assert (learned.code, model.requests) == (3, []) and "contents: write" not in learned.said
    assert all(f"a branch named `{other}` exists" in text for text in (learned.summary, pull.comments[-1]["body"]))


@thorough
def test_a_push_that_fails_after_spending_still_reports_the_cost(team, hub, model):
    model.script("learner", lambda request: (require_signatures(hub), pupil(request))[1])
    hub.login = "maria"

    result = team.learn(team.corrected())

    assert (result.code, result.json["usage"]["requests"]) == (3, 2) and float(result.outputs["cost-usd"]) > 0


@thorough
@pytest.mark.parametrize(
    ("path", "status", "times", "said"),
    [
        ("/git-receive-pack$", None, 1, "Learning complete"),
        ("service=git-receive-pack", None, 2, "Learning complete"),
        ("service=git-upload-pack", 502, 1, "Learning complete"),
        ("/git-receive-pack$", None, 99, "Check the network"),
        ("service=git-receive-pack", 403, 99, "contents: write"),
    ],
)
def test_a_broken_connection_is_retried_and_told_from_a_refusal(
    repo, server, decisis, model, tmp_path, path, status, times, said
):
    model.default = pupil
    team = Team(repo, server, Job(decisis, server, repo, tmp_path))
    server.fail_git(path, status, times)

    result = run_over_http(team.action, server, "push", team.merge(team.corrected()))

    assert said in result.summary and ("contents: write" in result.summary) == (status == 403)
    assert (len(team.bot_pulls), bool(model.requests)) == ((0, False) if times == 99 else (1, True))


@thorough
@pytest.mark.parametrize("path", ["/pulls/comments$", "/pulls$", "/permission$"])
def test_a_rate_limit_during_history_gives_one_message_and_no_further_request(team, hub, decisis, remote, path):
    team.learn(team.corrected("billing/open.py"))
    for name in "abc":
        team.merge(team.corrected(f"billing/{name}.py"))
    hub.fail("GET", path, 403, times=99, headers={"retry-after": "3000"})

    result = decisis("learn", "-C", remote.git.folder, "--history", "9", GITHUB_REPOSITORY=hub.slug)

    assert (result.code, result.said.count("rate limit")) == (3, 1)
    assert hub.matches(hub.requests[-1], "GET", path) and len(team.bot_pulls) == 1


# Checkouts that lack files


@pytest.mark.parametrize("kind", ["--no-checkout", pytest.param("--sparse", marks=thorough)])
def test_a_partial_checkout_of_a_private_repository_is_reviewed_and_fixed(shop, server, decisis, model, tmp_path, kind):
    many = {f"lib/m{number}.py": f"N = {number}\n" for number in range(40)}
    on_main(shop, many | {".decisis/config.yml": "test_command: test -f lib/m7.py\nfix_attempts: 1\n"})
    shop.git("merge", "-q", "--no-edit", "main")
    pull = server.open_pull(7, shop.git("rev-parse", "HEAD"))
    pull.branch, server.people["bob"] = "topic", "write"
    require_signatures(server)
    model.script("correctness", call("grep", pattern="N = 33"), raises(concern()))
    model.script("fixer 1", patch(GUARD))
    model.script("inspector", finding(True))
    job, options = Job(decisis, server, shop, tmp_path), ("--filter=blob:none", kind)

    reviewed = run_over_http(job, server, "pull_request", pull.event(), *options)

    assert (reviewed.code, reviewed.titles) == (0, [concern()["title"]])
    assert "lib/m33.py" in model.of("correctness")[1].results[0]["content"] and len(server.git_requests) < 40

    fixed = run_over_http(job, server, *pull.comment_event(pull.comment("bob", "/decisis fix")), *options)

    [offered] = [other for other in server.pulls.values() if other is not pull]
    assert fixed.code == 0 and is_signed(server, offered.branch)
    assert [file["filename"] for file in offered.files()] == ["cart.py"]


@thorough
def test_a_lesson_is_learned_in_a_sparse_checkout_of_a_private_repository(repo, server, decisis, model, tmp_path):
    model.default = pupil
    team = Team(repo, server, Job(decisis, server, repo, tmp_path))

    result = run_over_http(team.action, server, "push", team.merge(team.corrected()), "--filter=blob:none", "--sparse")

    assert result.code == 0 and sorted(file["filename"] for file in team.bot_pulls[0].files()) == [SKILL, MEMORY]
