import pytest

from decisis.llm.tools import Toolbox, ToolError

FILES = {
    "cart.py": "class Cart:\n    def total(self):\n        return 1\n",
    "bill.py": "def total():\n    return 2\n",
    "Tax.java": "class Tax {\n  public int rate(String land) {\n    return 19;\n  }\n}\n",
    "long.py": "".join(f"def work_{n}():\n    return '{'x' * 200}'\n" for n in range(200)),
    "secret/a.py": "def total():\n    return 'hidden'\n",
}


@pytest.fixture
def history(repo):
    edit = {"bill.py": "def total():\n    return 3\n", "secret/a.py": "def total():\n    return 'hidden too'\n"}
    return repo.commit(FILES), repo.commit(edit), repo.commit({"later.py": "x = 1\n"})


@pytest.fixture
def use(repo, history):
    opened = repo.open()
    toolbox = Toolbox(opened, opened.change(*history[:2]), lambda path: path.startswith("secret/"), {})

    def run(tool_name, arguments):
        [tool] = (tool for tool in toolbox.tools if tool.spec.name == tool_name)
        return tool.run(tool.spec.input.model_validate(arguments))

    return run


def test_a_definition_is_read_by_name_owner_path_and_side(use):
    every = use("read_definition", {"name": "total"})

    assert "return 1" in every and "return 3" in every and "hidden" not in every
    assert "bill.py" not in use("read_definition", {"name": "Cart.total"})
    assert use("read_definition", {"name": "total", "path": "bill.py", "side": "base"}).endswith("return 2")
    assert "3\t    return 19;" in use("read_definition", {"name": "Tax.rate"})
    assert use("read_definition", {"name": "absent"}).startswith("Found no definition")


def test_grep_shows_lines_after_a_marked_match_and_skips_excluded_paths(use):
    found = use("grep", {"pattern": "def total", "after": 1, "exclude": ["bill.py"]})

    assert found == "cart.py\n>2\t    def total(self):\n3\t        return 1"


def test_a_commit_is_shown_without_ignored_files_and_never_a_later_one(use, history):
    shown = use("show_commit", {"commit": history[1][:10]})

    assert "-    return 2\n+    return 3" in shown and "secret" not in shown
    with pytest.raises(ToolError, match="not a commit in the head's history"):
        use("show_commit", {"commit": history[2]})


def test_a_long_file_without_a_range_gives_its_start_and_an_outline(use):
    start = use("read", {"path": "long.py"})

    assert "1\tdef work_0" in start and "399-400 work_199" in start and len(start) < 12_000
    assert "399\tdef work_199" in use("read", {"path": "long.py", "end_line": 400})
