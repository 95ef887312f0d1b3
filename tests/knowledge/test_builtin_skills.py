import re
from collections import Counter
from pathlib import Path

import pytest
import skills_ref
import yaml

from decisis.text.documents import split_front_matter

FOLDERS = sorted(path for path in (Path(__file__).parents[2] / "skills").iterdir() if path.is_dir())
each_skill = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def read(folder):
    header, body = split_front_matter((folder / "SKILL.md").read_text(encoding="utf-8"))
    return yaml.safe_load(header), body


def test_each_lens_has_its_skills():
    lenses = Counter(read(folder)[0]["metadata"]["decisis-lens"] for folder in FOLDERS)

    assert lenses == {"correctness": 6, "performance": 4, "contract": 4}


@each_skill
def test_skill_follows_the_agent_skills_format(folder):
    assert skills_ref.validate(folder) == []
    # The validator turns nested metadata into strings without complaint.
    assert all(isinstance(value, str) for value in read(folder)[0]["metadata"].values())


@each_skill
def test_skill_is_short_and_says_when_to_stay_silent(folder):
    _, body = read(folder)

    assert 150 <= len(body.split()) <= 300
    assert "Do not flag" in body


@each_skill
def test_skill_makes_no_coding_agent_act(folder):
    fields, body = read(folder)

    assert "allowed-tools" not in fields
    assert not re.search(r"!`|```!|@\S", fields["description"] + body)
