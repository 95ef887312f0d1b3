import json

import pytest

from decisis.text.notebooks import LINE_BREAK, cell_lines, source_lines

OUTPUT = {"data": {"cells": [{"source": ["not code"]}], "x": float("nan"), "text": "\ud83d \u2028 }"}}
CELL = {"cell_type": "code", "outputs": [OUTPUT], "source": ["é = 1\n", "print(", '"}")']}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("indent", [1, "\t"])
def test_source_stands_at_its_line_of_the_file(line_end, indent):
    lines = json.dumps({"cells": [CELL], "metadata": {"source": "no"}}, indent=indent).split("\n")
    first = next(number for number, line in enumerate(lines, 1) if "= 1" in line)

    assert source_lines(line_end.join(lines)) == [(4, "# %% [code]"), (first, "é = 1"), (first + 1, 'print("}")')]


def test_format_3_keeps_its_code_in_worksheets():
    text = '{"worksheets": [{"cells": [\n{"input": "a\\nb",\n"cell_type": "code"}]}]}'

    assert cell_lines(text) == {2: f"a{LINE_BREAK}b", 3: "# %% [code]"}


@pytest.mark.parametrize("text", ["", "[]", '"a"', '{"cells": 1}', '{"cells": [1, {"source": [null]}]}'])
def test_json_of_another_shape_has_no_cells(text):
    assert source_lines(text) == []


@pytest.mark.parametrize("text", ["{", '{"cells": [{"outputs": [,]}]}', "<<<<<<< HEAD\n{}", "[" * 5_000 + "]" * 5_000])
def test_what_is_not_json_is_told_apart(text):
    assert source_lines(text) is None
