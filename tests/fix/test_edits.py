from pathlib import Path

import pytest

from decisis.config import Config
from decisis.fix.edits import FileEdit, RefusedEditError, apply_edits, rule_files
from decisis.text.decoding import decode

FILES = {"a.py": b"\xef\xbb\xbf# caf\xe9\r\nx = 1\r\ny = 2\r\nx = 1", "lib/b.py": b""}
TREE = {**dict.fromkeys(FILES, "file"), "link": "symlink", "kit": "submodule"}
CONFIG = Config(skills_dir="Team/skills", ignore=("secret/",))


def edited(path, old="", new="new"):
    return apply_edits([FileEdit(path=path, old=old, new=new)], TREE, FILES.get, CONFIG)


@pytest.mark.parametrize(
    "path",
    [
        *("../x", "/tmp/x", "lib/../../x", "lib\\x", "", "lib", "link", "link/x", "kit/x", "a.py/x", "secret/x"),
        *(".git/config", ".GitHub/workflows/ci.yml", ".decisis/config.yml", "team/skills/s/SKILL.md", "action.yml"),
        *("lib/AGENTS.md", ".claude/settings.json", ".gitattributes", "docs/adr/0001-x.md", "plot.ipynb"),
    ],
)
def test_only_plain_files_outside_the_rules_can_be_written(path):
    with pytest.raises(RefusedEditError):
        edited(path)


def test_every_byte_outside_the_edit_stays():
    assert edited("./a.py", "x = 1\ny = 2", "y = 2\nz = 3") == {
        "a.py": FILES["a.py"].replace(b"x = 1\r\ny = 2", b"y = 2\r\nz = 3")
    }


@pytest.mark.parametrize(
    ("path", "old", "new", "why"),
    [
        ("a.py", "x = 1", "", "2 times"),
        ("a.py", "", "all new", "0 times"),
        ("c.py", "x", "", "no file"),
        ("a.py", "y = 2", "y = '[redacted]'", "hidden value"),
    ],
)
def test_an_edit_must_say_exactly_what_it_replaces(path, old, new, why):
    with pytest.raises(RefusedEditError, match=why):
        edited(path, old, new)


def test_a_file_with_mixed_line_ends_can_be_edited_in_either_part():
    edits = [FileEdit(path="m", old="a\nb", new="A\nB"), FileEdit(path="m", old="c\nd", new="C\nD")]

    assert apply_edits(edits, {"m": "file"}, lambda _: b"a\r\nb\r\nc\nd\n", CONFIG) == {"m": b"A\r\nB\r\nC\nD\n"}


@pytest.mark.parametrize("codec", ["utf-8-sig", "cp1252", "shift_jis", "cp1251"])
def test_an_edit_keeps_the_files_encoding(codec):
    word = {"shift_jis": "表示する", "cp1251": "сумма"}.get(codec, "café")
    before = f"# {word}\nx = 1  # {word}\n".encode(codec)
    seen = decode(before).text.split("\n")[1]
    edit = FileEdit(path="m", old=seen, new=seen.replace("1", "2"))

    assert apply_edits([edit], {"m": "file"}, lambda _: before, CONFIG) == {"m": before.replace(b"= 1", b"= 2")}


@pytest.mark.parametrize(
    ("before", "old", "new"),
    [
        ("x = 1\n".encode("utf-16"), "x = 1", "x = 2"),
        ("x = 1\n".encode("utf-16-le"), "1", "22"),
        ("x = 1  # café\n".encode("cp1252"), "x = 1", "x = '→'"),
        ("x = 1  # 表示する\n".encode("shift_jis"), "\\", "/"),
    ],
    ids=["UTF-16", "UTF-16 without a BOM", "a character of another encoding", "half of a character"],
)
def test_an_edit_that_would_corrupt_the_encoding_is_refused(before, old, new):
    with pytest.raises(RefusedEditError):
        apply_edits([FileEdit(path="m", old=old, new=new)], {"m": "file"}, lambda _: before, CONFIG)


def test_rules_under_other_names_are_protected_too(repo):
    hidden = {"notes/bot.md": "See @style.md", "notes/style.md": "Be kind.", "kit/s/SKILL.md": "Flag it."}
    hidden["docs/decision-records/0001-cents.md"] = "# Cents\n"
    links = {"CLAUDE.md": Path("notes/bot.md"), "Team/skills": Path("../kit")}
    commit = repo.commit(hidden | links | {"notes/other.md": "Free."})

    rules = rule_files(repo.open(), commit, CONFIG)

    assert rules >= set(hidden) and "notes/other.md" not in rules
    with pytest.raises(RefusedEditError, match="rules"):
        apply_edits([FileEdit(path="notes/style.md", old="", new="x")], TREE, FILES.get, CONFIG, rules)
