"""The docs say what the code does."""

import json
import re

import jsonschema
import pytest
import typer.main
import yaml

from decisis.cli import app
from decisis.config import Config
from tests.manual import ROOT, SCHEMA, config_schema, table

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]


def commands(command=None, name="decisis"):
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        return {name: {flag for option in command.params for flag in option.opts if flag.startswith("--")}}
    return {k: v for word, each in command.commands.items() for k, v in commands(each, f"{name} {word}").items()}


def test_every_setting_is_listed_with_its_default():
    listed = {key: default.strip("`") for key, (default, _) in table("configuration.md", "Key").items()}

    assert listed == {key: "" if value in ((), {}) else json.dumps(value).strip('"') for key, value in Config()}


def test_every_input_and_output_of_the_action_is_listed():
    action = yaml.safe_load((ROOT / "action.yml").read_text())

    assert table("reference.md", "Input").keys() == action["inputs"].keys()
    assert table("reference.md", "Output").keys() == action["outputs"].keys()


def test_every_input_and_secret_of_the_workflow_is_listed():
    call = yaml.load((ROOT / ".github/workflows/decisis-jobs.yml").read_text(), yaml.BaseLoader)["on"]["workflow_call"]

    assert table("github.md", "Under `with:`").keys() == call["inputs"].keys()
    assert all(f"`{secret}`" in (ROOT / "docs/github.md").read_text() for secret in call["secrets"])


def test_every_command_is_listed_with_its_flags():
    rows = table("reference.md", "Command")
    listed = {re.sub(r" [\[A-Z].*", "", name): set(re.findall(r"`(--[\w-]+)", row[-1])) for name, row in rows.items()}

    assert listed == {name.removesuffix(" run"): flags for name, flags in commands().items()}


def test_the_schema_is_current_and_judges_as_decisis_does():
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
    example = (ROOT / "docs/configuration.md").read_text().split("```yaml")[1].split("```")[0]

    assert SCHEMA.read_text() == config_schema()
    assert validator.is_valid(yaml.safe_load(example)) and validator.is_valid({"ignore": "docs/"})
    assert not any(map(validator.is_valid, ({"ignroe": []}, {"effort": "huge"}, {"roles": {"critic": {}}})))


def test_every_page_that_a_message_names_exists():
    sources = [ROOT / "action.yml", *(ROOT / "src").rglob("*.py")]
    named = {page for source in sources for page in re.findall(r"[Ss]ee [^\n]*?(docs/[\w-]+\.md)", source.read_text())}

    assert named and all((ROOT / page).exists() for page in named), named


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_paths_lead_somewhere(page):
    text = re.sub(r"(?s)```.*?```", "", page.read_text())
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text)):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.+)", target.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor
    for path in re.findall(r"`(\w+/\w+\.py)`", text):
        assert (ROOT / "src/decisis" / path).exists() or (ROOT / path).exists(), path
