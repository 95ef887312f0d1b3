from pathlib import Path

import pytest

from decisis.git.process import Git, GitError
from decisis.git.remote import Remote, basic_credential
from tests.fakes.loopback import Loopback

LINES = "".join(f"line {n}\n" for n in range(1, 31))


def changed(repo, before, after):
    base = repo.commit(before)
    return {file.path: file for file in repo.open().change(base, repo.commit(after)).files}


@pytest.mark.parametrize("path", ["x b/y.py", 'quo"te\t.py', "é.py", "-rf", ":(glob)*"])
def test_any_path_keeps_its_name_and_lines(repo, path):
    file = changed(repo, {path: "a\n\f\nb\rc\nd"}, {path: "a\n\f\nb\rc\nD"})[path]

    assert (file.added, file.removed) == ({4}, {4})
    assert [match.path for match in repo.open().grep(repo.git("rev-parse", "HEAD"), "^D")] == [path]


def test_renames_links_and_binaries_are_told_apart(repo):
    after = {"old.py": None, "lib/new.py": LINES.replace("line 9", "nine"), "link": Path("lib"), "a.bin": b"\0"}

    files = changed(repo, {"old.py": LINES}, after)

    moved = files["lib/new.py"]
    assert (moved.status, moved.base_path, moved.added) == ("renamed", "old.py", {9})
    assert (files["link"].content, files["a.bin"].content) == ("symlink", "binary")


def test_the_users_git_settings_cannot_alter_a_change(repo, monkeypatch):
    base, head = repo.commit({"a.py": f"\n{LINES}"}), repo.commit({"a.py": f"\n{LINES}".replace("line 2\n", "two\n")})
    plain = repo.open().change(base, head), repo.open().grep(head, "two")
    settings = "diff.noprefix=true color.ui=always diff.context=9 diff.suppressBlankEmpty=true grep.column=true"
    for setting in (*settings.split(), "core.bigFileThreshold=1", "grep.patternType=fixed"):
        repo.git("config", *setting.split("="))
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")

    assert (repo.open().change(base, head), repo.open().grep(head, "tw.")) == plain


class GitServer(Loopback):
    def serve(self, http):
        self.requests.append(http.headers.get_all("authorization"))
        http.answer(404, {}, {})


def test_the_token_goes_once_and_only_to_githubs_own_server(repo):
    with GitServer() as github, GitServer() as mirror:
        repo.git("config", f"http.{github.url}/.extraheader", "Authorization: basic left-by-checkout")
        for server in (github, mirror):
            with pytest.raises(GitError):
                Remote(Git(repo.path), f"{server.url}/a/b", "dummy-token", f"{github.url}/a/b.git").tip("main")

    assert (github.requests, mirror.requests) == ([[f"basic {basic_credential('dummy-token')}"]], [None])


def test_a_partial_clone_sends_the_token_to_no_other_server(repo):
    with GitServer() as github, GitServer() as mirror:
        for name, server in (("mirror", mirror), ("origin", github)):
            repo.git("config", f"remote.{name}.url", f"{server.url}/a/b")
            repo.git("config", f"remote.{name}.promisor", "true")
        git = Remote(repo.open().git, "origin", "dummy-token", f"{github.url}/a/b.git").git

        assert git.blob("1" * 40) is None

    assert [f"basic {basic_credential('dummy-token')}"] in github.requests
    assert mirror.requests and not any(mirror.requests)
