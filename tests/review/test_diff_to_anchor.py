"""From a diff to a comment's anchor, on random changes, against real git and the fake GitHub's own reading of it."""

import random

import pytest

from decisis.github.publish import find_anchor
from decisis.llm.tools import Toolbox
from decisis.review.diff_text import diff_text
from decisis.review.locate import Locator
from decisis.review.reviewers import ReviewerAnswer
from tests.fakes.github_origin import Origin
from tests.fakes.github_reviews import _places
from tests.shop import concern

NAMES = ["a", "é ü", "x b/y", 'q"\t', "-rf", ":(top)*", "[a]?", "new\nline", "back\\slash", "日本/語"]
LINES = [
    *(b"", b" ", b"}", b"\tsame", b"-- a/f", b"++ b/f", b"@@ -1 +1 @@", b"\\ No newline at end of file"),
    *(b"diff --git a/f b/f", b"form\x0cfeed", b"lone\rreturn", "café".encode(), "a\u2028b\x85c".encode()),
]


def some_lines(dice, most):
    return [dice.choice([dice.choice(LINES), b"line %d" % dice.randrange(10**6)]) for _ in range(dice.randint(0, most))]


def saved(dice, lines, start, end):
    return start + end.join(lines) + dice.choice([end, end, b""])


def random_change(dice):
    before, after = {}, {}
    for number in range(30):
        old = some_lines(dice, 50)
        new = list(old)
        for _ in range(dice.randint(1, 4)):
            at = dice.randint(0, len(new))
            new[at : at + dice.randint(0, 3)] = some_lines(dice, 3)
        form = dice.choice([b"", b"", b"\xef\xbb\xbf"]), dice.choice([b"\n", b"\n", b"\r\n"])
        path = f"{dice.choice(NAMES)}{number}"
        kind = dice.choice(["modified", "modified", "modified", "added", "deleted", "renamed"])
        if kind != "added":
            before[path], after[path] = saved(dice, old, *form), None
        if kind != "deleted":
            after[f"moved/{path}" if kind == "renamed" else path] = saved(dice, new, *form)
    return before, after


@pytest.mark.parametrize("seed", range(4))
def test_every_changed_row_that_a_model_quotes_is_anchored_on_that_very_line(repo, seed):
    before, after = random_change(random.Random(seed))
    base, head = repo.commit(before), repo.commit(after)
    patches = {entry["filename"]: entry.get("patch", "").split("\n") for entry in Origin(repo.path).files(base, head)}
    workspace = repo.open()
    change = workspace.change(base, head)
    locator = Locator(Toolbox(workspace, change, lambda path: False, {}), change, str)
    anchored = 0

    assert [file.path for file in change.files] == list(patches)
    for file in change.files:
        patch, places = patches[file.path], _places(patches[file.path])
        rows = [row.split("\t", 1) for row in diff_text(file).split("\n") if row[0] in "+-"]
        if len(rows) < sum(row[:1] in "+-" for row in patch if row):  # Git also marks a line that only lost its end.
            assert file.notes
            continue
        assert [label for label, _ in rows] == [
            f"{patch[row][0]}{line}" for (_, line), (_, row) in places.items() if patch[row][0] != " "
        ]
        for label, quote in (row for row in rows if row[1].strip()):
            sheet = ReviewerAnswer("correctness", locator, (), ())
            sheet.receive({"concerns": [concern(path=file.path, quote=quote, line=int(label[1:]))]})
            [placed] = sheet.concerns
            anchor = find_anchor(placed, file.git_hunks)
            if label[0] == "-" and anchor and anchor.side == "head":
                assert placed.start_line in file.added or placed.start_line == int(label[1:])  # The same code is back.
            elif label[0] == "+" or placed.base_lines:
                assert (anchor.side, anchor.start) == ("head" if label[0] == "+" else "base", int(label[1:]))
            if anchor:
                _, row = places["RIGHT" if anchor.side == "head" else "LEFT", anchor.end]
                assert anchor.path == file.path and " ".join(quote.split()) in " ".join(patch[row][1:].split())
                anchored += 1
            else:
                assert label[0] == "-" and quote.strip() in placed.code
    assert anchored > 150
