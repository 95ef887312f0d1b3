import pytest
from hypothesis import given
from hypothesis import strategies as st

from decisis.knowledge.skill_file import parse_skill
from decisis.text.globs import ignore_file_matcher, path_keys, path_matcher, pattern_key, split_patterns


@pytest.mark.parametrize(
    ("patterns", "inside", "outside"),
    [
        (["*.{js,ts}"], "src/a.ts", "a.py"),
        (["*.{js, ts}"], "a.ts", "a.py"),
        (["{src/{a,b},lib}/"], "src/b/x.py", "src/c/x.py"),
        (["./{a,b}.py"], "b.py", "src/b.py"),
        (["docs/**", "!*.{py,sh}"], "docs/a.md", "docs/a.sh"),
        (["{{ cookiecutter.name }}/"], "{{ cookiecutter.name }}/a.py", "cookiecutter.name/a.py"),
        ([r"\{a,b}"], "{a,b}", "a"),
    ],
)
def test_braces_give_alternatives(patterns, inside, outside):
    matches = path_matcher(patterns)

    assert matches(inside) and not matches(outside)


@pytest.mark.parametrize(
    ("patterns", "cause"),
    [
        (["*.{js,ts"], "not closed"),
        (["{a,b}" * 30], "more than 1,000"),
        (["{a," * 2_000 + "}" * 2_000], "more than 1,000"),
        (["a{1..600}", "b{1..600}"], "more than 1,000"),
        (["{,}"], "not a valid"),
    ],
)
def test_broken_or_explosive_braces_are_refused(patterns, cause):
    with pytest.raises(ValueError, match=cause):
        path_matcher(patterns)


def test_commas_inside_braces_and_sets_do_not_split():
    assert split_patterns("docs/, *.{js, ts}\n{a,{b,c}}/,x[1,2].py") == [
        "docs/",
        "*.{js,ts}",
        "{a,{b,c}}/",
        "x[1,2].py",
    ]


def test_a_skills_paths_may_have_braces():
    text = '---\nmetadata:\n  decisis-lens: contract\n  decisis-paths: "{api,web}/** *.{js, ts},jobs/"\n---\nText.'

    assert parse_skill("skills/a/SKILL.md", text).paths == ("{api,web}/**", "*.{js,ts}", "jobs/")


@pytest.mark.parametrize(
    ("pattern", "key"),
    [("src/{a,b}/*.py", "/src"), ("{a,b}/*.py", ".py"), ("{a/x,b}/conf", "conf"), ("*.{js,ts}", "*")],
)
def test_the_index_key_is_what_all_choices_share(pattern, key):
    assert pattern_key(pattern) == key


PARTS = ["a", "b", "*", "**", "*.py", "{a,b}", "{a/b,b}", "*.{py,js}", "{a,b}.py", "{a,*}"]


@given(
    st.sampled_from(["", "/", "./"]),
    st.lists(st.sampled_from(PARTS), min_size=1, max_size=3).map("/".join),
    st.lists(st.sampled_from(["a", "b", "a.py", "b.js"]), min_size=1, max_size=4).map("/".join),
)
def test_the_index_never_hides_a_pattern_that_matches(start, pattern, path):
    if path_matcher([start + pattern])(path):
        assert pattern_key(start + pattern) in path_keys(path)


def test_an_ignore_file_is_read_as_its_own_tool_reads_it():
    text = "# Built\r\n\r\n[a-\r\ndist/\r\n*.{js,map}\r\n"

    assert ignore_file_matcher(text)("dist/a.py")
    assert not ignore_file_matcher(text)("a.js")
    assert ignore_file_matcher(text, braces=True)("a.js")
