import pytest

from decisis.review.answers import RaisedConcern
from decisis.review.locate import Place, find_quote
from decisis.review.suggest import prepare_suggestion
from tests.shop import concern

GO = "func f() {\n\tif ok {\n\t\tx := 1\n\t\tuse(x)\n\t}\n}"
PYTHON = "def f(a):\n    if a:\n        b = 1\n    return b"


def prepare(text, quote, suggestion, path="file.txt", **more):
    lines = text.split("\n")
    [span] = find_quote(quote, lines)
    raised = RaisedConcern(**concern(quote=quote, suggestion=suggestion, **more))
    return prepare_suggestion(raised, Place(path, "head", span, False, lines))


@pytest.mark.parametrize(
    ("text", "quote", "suggestion", "applied"),
    [
        (GO, "x := 1", "\t\tx := 2\n", "\t\tx := 2"),
        (GO, "x := 1", "    x := 2", "\t\tx := 2"),
        (GO, "x := 1", "x := 2\ny := 3", "\t\tx := 2\n\t\ty := 3"),
        (PYTHON, "if a:\n    b = 1", "if not a:\n    b = 2", "    if not a:\n        b = 2"),
        (PYTHON, "    return b", "    b += 1\n    return b", "    b += 1\n    return b"),
    ],
)
def test_a_clear_replacement_gets_the_files_indentation(text, quote, suggestion, applied):
    assert prepare(text, quote, suggestion) == (applied, True)


@pytest.mark.parametrize(
    ("text", "quote", "suggestion"),
    [
        (GO, "x := 1", "if y {\n    x := 2\n}"),
        (PYTHON, "        b = 1", "    b = 1"),
        (PYTHON, "        b = 1", "def f(a):\n    if a:\n        b = 2\n    return b"),
        (GO, "x := 1", "\t\tx := 2\n\t\tuse(x)"),
        (GO, "use(x)", "\t\tx := 1\n\t\tuse(y)"),
        (GO, ":= 1", ":= 2"),
        ("set A=1\r\nset B=2\r", "set A=1", "set A=2"),
        ("# caf\ufffd", "# caf\ufffd", "# cafe"),
    ],
)
def test_a_doubtful_replacement_is_shown_but_cannot_be_committed(text, quote, suggestion):
    shown, committable = prepare(text, quote, suggestion)

    assert shown and not committable


def test_a_replacement_that_breaks_python_cannot_be_committed():
    assert prepare(PYTHON, "    if a:", "    if a", path="f.py") == ("    if a", False)


@pytest.mark.parametrize("suggestion", [None, "", " \n", "x := 1", "\t\tx := 1\n", "    x := 1"])
def test_an_empty_or_unchanged_replacement_is_none(suggestion):
    assert prepare(GO, "x := 1", suggestion) == (None, False)


def test_deleting_lines_is_an_explicit_choice():
    assert prepare(GO, "use(x)", None, delete_lines=True) == ("", True)
