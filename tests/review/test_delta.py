"""What a push shows the reviewers, where equal lines could be taken for one another."""

import pytest

from decisis.models import LastReviewed
from decisis.review.delta import find_delta
from decisis.review.diff_text import diff_text

TWINS = "".join(f"def {name}():\n" + "    step()\n" * 3 + f"<{name}>" + "    rest()\n" * 12 for name in "abcd")


def source(**inserted):
    text = TWINS
    for name in "abcd":
        text = text.replace(f"<{name}>", inserted.get(name, ""))
    return {"f.py": text}


@pytest.fixture
def news(repo):
    def news(*trees):
        old_base, old_head, base, head = (repo.commit(tree) for tree in trees)
        workspace = repo.open()
        change, reading = workspace.change(base, head), LastReviewed(base=old_base, head=old_head, settings="")
        was_wanted = {file.path for file in workspace.change(old_base, old_head).files}
        return find_delta(change, change.files, reading, workspace, was_wanted)

    return news


def test_a_line_that_moves_between_equal_surroundings_is_news(news):
    assert news(source(), source(a="lock()\n"), source(), source(c="lock()\n")).shows("f.py", 37)


def test_a_line_is_news_though_the_base_and_the_patch_have_its_like(news):
    line = "lock()\n"

    found = news(source(), source(c=line), source(d=line), source(a=line, c=line, d=line))

    assert found.shows("f.py", 5) and not found.undone


def test_an_edit_that_is_taken_back_together_with_a_rename_is_news(news):
    guarded = {"f.py": None, "g.py": source(a="guard()\n")["f.py"]}

    assert "guard()" in news(source(), guarded, source() | {"g.py": None}, {"other.py": "x = 1\n"}).undone_text


def test_when_too_much_was_taken_back_to_be_shown_the_whole_change_is_news(news):
    long = {"g.py": "".join(f"VALUE_{n} = {n}\n" for n in range(1000))}

    found = news(source(), source(a="use(VALUE_999)\n") | long, source() | {"g.py": None}, source(a="use(VALUE_999)\n"))

    assert "use(VALUE_999)" in "".join(map(diff_text, found.files))
