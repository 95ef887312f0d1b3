"""Reviewers see a file's text and its real edits, whatever its encoding, line ends or layout."""

import base64
import codecs
import json
import random

import pytest

from tests.proposals import answers, changed_rows, comments, diff, on, sent, statuses

LINES = "".join(f"value_{n} = {n}  # é\n" for n in range(1, 401))
EDITED = LINES.replace("= 200 ", "= -200 ")
THE_EDIT = ["-200\tvalue_200 = 200  # é", "+200\tvalue_200 = -200  # é"]


def crlf(text):
    return text.replace("\n", "\r\n")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("codec", "word"),
    [("utf-16", "Größe 合計"), ("utf-32", "Größe"), ("cp1252", "café à 5 €"), ("shift_jis", "合計を表示する")],
)
def test_other_encodings_are_read_searched_and_quoted_and_get_no_suggestion_to_click(propose, model, codec, word):
    text = "$total = 9\n$share = $total / {}  # " + word + "\n"
    line = f"$share = $total / 0  # {word}"
    tools = [("read", {"path": "pay.ps1"}), ("grep", {"pattern": f"/ 0.*{word}"}), ("grep", {"pattern": r"^\$share"})]
    raised = on("pay.ps1", line, 2, suggestion="$share = $total / 3")

    pull, result = propose(*({"pay.ps1": text.format(n).encode(codec)} for n in (2, 0)), raised, tools=tools)

    [found] = result.json["concerns"]
    assert (result.code, statuses(result), changed_rows(model)[1:]) == (0, {"pay.ps1": "reviewed"}, [f"+2\t{line}"])
    assert all(line in answer for answer in answers(model))
    assert (found["start_line"], found["committable"]) == (2, False)
    posted = "".join(post["body"] for post in (*pull.comments, *pull.review_comments))
    assert raised["title"] in posted and "```suggestion" not in posted


def test_a_suggestion_cannot_drop_a_byte_order_mark(propose):
    raised = [on("a.ps1", f"${name} = 2", line, suggestion=f"${name} = 3") for line, name in enumerate("ab", 1)]

    pull, _ = propose({}, {"a.ps1": "$a = 2\n$b = 2\n".encode("utf-8-sig")}, *raised)

    assert ["```suggestion" in comments(pull)["a.ps1", n, n] for n in (1, 2)] == [False, True]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("before", "after", "sentence"),
    [
        (crlf(LINES), EDITED, "The line ends changed from CRLF to LF."),
        (LINES, crlf(EDITED), "The line ends changed from LF to CRLF."),
        (LINES.replace("\n", "\r\n", 9), EDITED.replace("\n", "\r\n", 99), "between CRLF and LF on 90 lines."),
        (LINES, EDITED.encode("utf-8-sig"), "The encoding changed from UTF-8 to UTF-8 with a BOM."),
        (LINES.encode("cp1252"), EDITED, "The encoding changed from Windows-1252 (a guess) to UTF-8."),
        (codecs.BOM_UTF16_BE + LINES.encode("utf-16-be"), EDITED, "The encoding changed from UTF-16 with a BOM to"),
        (LINES.replace("\n", "  \n").replace("200  # é  ", "200  # é"), EDITED, "On 399 lines only indentation or"),
    ],
    ids=["to LF", "to CRLF", "mixed", "BOM", "from Windows-1252", "from UTF-16", "trailing spaces"],
)
def test_a_change_of_format_is_one_sentence_beside_the_real_edit(propose, model, before, after, sentence):
    pull, result = propose({"a.py": before}, {"a.py": after}, on("a.py", "value_200 = -200", 200))

    assert changed_rows(model) == THE_EDIT and sentence in diff(model)
    assert result.json["concerns"][0]["start_line"] == 200 and not result.json["notices"]
    assert list(comments(pull)) == ([] if "UTF-16" in sentence else [("a.py", 200, 200)])


def test_a_change_of_nothing_but_line_ends_is_told_and_takes_a_comment(propose, model):
    script = "#!/bin/sh\nrun\n"

    pull, result = propose({"run.sh": script}, {"run.sh": crlf(script)}, on("run.sh", "#!/bin/sh", 1))

    assert statuses(result) == {"run.sh": "reviewed"} and not changed_rows(model)
    assert "from LF to CRLF" in diff(model) and list(comments(pull)) == [("run.sh", 1, 1)]


@pytest.mark.thorough
@pytest.mark.parametrize("before", [{}, {"a.sh": LINES}], ids=["a new file", "an edited file"])
def test_a_later_push_of_nothing_but_line_ends_is_told(propose, action, model, repo, before):
    pull, _ = propose(before, {"a.sh": EDITED})

    pull.push(repo.commit({"a.sh": crlf(EDITED)}))
    action(pull)

    assert "from LF to CRLF" in diff(model) and not changed_rows(model)


def test_reindenting_is_passed_over_only_where_it_means_nothing(propose, model):
    script = "function f() {\n" + "".join(f"  step({n});\n" for n in range(60)) + "  return `\n  text`;\n}\n"
    python = "if ready:\n" + "".join(f"    step({n})\n" for n in range(60))
    after = {
        "a.js": script.replace("  ", "\t").replace("(30)", "(-30)"),
        "b.py": python.replace("    ", "", 60).replace("step", "  step", 1),
    }

    propose({"a.js": script, "b.py": python}, after)

    rows = changed_rows(model)
    assert [row.split("\t")[0] for row in rows[:6]] == ["-32", "+32", "-62", "-63", "+62", "+63"]
    assert len(rows) == 6 + 2 * 60


@pytest.mark.thorough
@pytest.mark.parametrize("indent", [2, None], ids=["indented anew", "on one line"])
def test_a_notebook_that_was_saved_anew_shows_only_its_edit(propose, model, indent):
    def notebook(source, indent):
        return json.dumps({"cells": [{"cell_type": "code", "source": source}], "nbformat": 4}, indent=indent)

    before = dict.fromkeys(("a.ipynb", "b.ipynb"), notebook(LINES.splitlines(keepends=True), 1))
    after = {"a.ipynb": notebook(EDITED, indent), "b.ipynb": notebook(LINES, indent)}
    line = 5 if indent else 1

    pull, result = propose(before, after, on("a.ipynb", "value_200 = -200", line))

    assert changed_rows(model) == ["-205\tvalue_200 = 200  # é", f"+{line}\tvalue_200 = -200  # é"]
    assert statuses(result)["b.ipynb"] == "only outputs or metadata changed"
    assert list(comments(pull)) == [("a.ipynb", line, line)]


@pytest.mark.thorough
def test_small_edits_in_a_very_long_line_are_all_shown_and_the_rest_is_not(propose, model):
    rows = json.dumps([{"id": n, "price": n * 7} for n in range(40_000)])
    edited = rows.replace('"price": 63}', '"price": -63}').replace('{"id": 20000, "price": 140000}, ', "")
    edited = edited.replace('"id": 39990', '"id": "last"')

    pull, result = propose({"rows.json": rows}, {"rows.json": edited}, on("rows.json", '{"id": "last"', 1))

    old, new = changed_rows(model)
    assert statuses(result) == {"rows.json": "reviewed"} and len(old + new) < 4_000
    assert '"price": -63}' in new and '"id": "last"' in new and '"id": 20000' in old and '"id": 20000' not in new
    assert list(comments(pull)) == [("rows.json", 1, 1)]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("path", "opening", "closing"),
    [
        ("a.js", "const s = `${x ? `", "` : ``}`;"),
        ("a.js", "/`/.test(x); y = `", "`;"),
        ("a.cc", 'auto s = R"(" ', ')";'),
    ],
    ids=["nested template", "after a regex", "raw string"],
)
def test_reindenting_hides_no_edit_inside_a_string(propose, model, path, opening, closing):
    def source(indent, child):
        header = "void f() {" if path.endswith(".cc") else "function f() {"
        steps = (f"{indent}step({n});" for n in range(60))
        return "\n".join([header, *steps, opening, "parent:", child, closing, "}\n"])

    propose({path: source("  ", "  child: 1")}, {path: source("\t", "child: 1")})

    assert changed_rows(model) == ["-64\t  child: 1", "+64\tchild: 1"]


def test_a_single_stray_carriage_return_is_named_by_its_line(propose, model):
    propose({"a.sh": LINES}, {"a.sh": LINES.replace("12  # é\n", "12  # é\r\n", 1)})

    assert "Only these lines end in CRLF: 12." in diff(model)


def test_no_part_of_a_secret_is_sent_because_the_diff_cuts_off_what_gives_it_away(propose, model):
    rows = [base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(25)]
    key = "\n".join(["-----BEGIN PRIVATE KEY-----", *rows, "-----END PRIVATE KEY-----"])

    def files(user):
        return {"ci.env": json.dumps({"private_key": key, "user": user}), "key.txt": f"{key}\nuser = {user}\n"}

    propose(files("ann"), files("bea"))

    assert "bea" in diff(model) and not any(row[:12] in sent(model) or row[-12:] in sent(model) for row in rows)
