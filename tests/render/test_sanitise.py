import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from decisis.render import formats, sanitise

PIECES = [
    *"`\\*_[]()<>!#@/|~&- \n\r",
    *("```", "~~~", "\n\n", "    ", "@team", "#12", "GH-12", "&#64;team", "<b>", "<!--", "suggestion", "1. ", "word"),
    *("https://example.invalid/1", "www.example.invalid", "![a](b)", "[a]: b"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@settings(derandomize=True, max_examples=600, deadline=None, database=None)
@given(texts)
def test_no_text_comes_out_live(text):
    for markdown in (sanitise.prose(text), f"**Title:** {sanitise.inline(text)}", f"See {sanitise.code_span(text)}"):
        *blocks, _, last, _ = READER.parse(f"{markdown}\n\nEND")
        assert last.content == "END"
        assert not [t for t in blocks if t.type in ("html_block", "heading_open") or t.info == "suggestion"]
        for token in (child for block in blocks for child in block.children or ()):
            assert token.type not in ("html_inline", "link_open", "image")
            assert token.type != "text" or not re.search(r"@\w|#\d|GH-\d|https://\w|www\.\w", token.content)


def test_ordinary_prose_and_code_stay_as_written():
    text = "Calling `a[0] < @b` is **wrong** for snake_case input.\n\n- one\n\n```python\n@property\n```"

    assert sanitise.prose(text) == text


@pytest.mark.parametrize("code", ["```sh\nls\n```", "`````", "~~~"])
def test_a_fence_outlasts_the_fences_inside_it(code):
    [token] = READER.parse(sanitise.code_block(code, "suggestion"))

    assert (token.info, token.content) == ("suggestion", f"{code}\n")


def test_a_workflow_command_cannot_be_broken_out_of():
    command = formats.command("error", "50%\n::stop::##[x]", file="a,b:c\n.py")

    assert command == "::error file=a%2Cb%3Ac%0A.py::50%25%0A::stop::## [x]"
