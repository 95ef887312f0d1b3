from pathlib import Path

import pytest

from decisis.git.tree import Tree
from decisis.knowledge.decisions import load_decisions

LOG = ".decisis/DECISIONS.md"


@pytest.fixture
def load(repo):
    def load(files):
        commit = repo.commit(files)
        decisions, notices = load_decisions(Tree(repo.open(), commit))
        assert notices == []
        return decisions

    return load


def ids(decisions):
    return [decision.id for decision in decisions]


@pytest.mark.parametrize(
    "log",
    [
        "# Decisions\n\nAppend only.\n\n## D-001: Cents\nNo floats.\n\n## D-002: UTC\nNo zones.",
        "\ufeff### D-001 \u2014 Cents\r\nNo floats.\r\n# d002 - UTC\r\nNo zones.",
        "## [D-001] Cents\n### Why\nNo floats.\n## 2025-01-02 D\u2013002. UTC\nNo zones.",
        "- **D-001**: Cents\n  No floats.\n- D-002 UTC\n  - No zones.",
        "1. D-001: Cents\n   No floats.\n\n## D-002: UTC\nNo zones.",
        "**D-001: Cents**\nNo floats.\nD-002: UTC\nNo zones.",
        "| ID | Decision | Why |\n|-|-|-|\n| D-001 | Cents | No floats. |\n| D-002 | UTC | No zones. |",
        "- [D-002](#b)\n\n## D-001: Cents\nNo floats.\n## D-002: UTC\n- D-001: fine\n\nNo zones.",
    ],
)
def test_entries_load_however_they_are_written(load, log):
    first, second = load({LOG: log})

    assert [(entry.id, entry.title) for entry in (first, second)] == [("D-001", "Cents"), ("D-002", "UTC")]
    assert "No floats." in first.text and "No zones." not in first.text
    assert "No zones." in second.text and "\r" not in second.text


def test_examples_in_fences_and_comments_are_not_entries(load):
    log = "<!--\n## D-000: Title\n-->\n## D-001: Form\n```\n## D-002: Title\nStatus: superseded\n```"

    assert ids(load({LOG: log})) == ["D-001"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Old", "Supersedes D-001."),
        ("Old", "- **Supersedes:** [D-009](#d-009), and `D-1`"),
        ("Old", "This replaces D-001 because it was slow."),
        ("Old (superseded)", ""),
        ("Old \u2014 superseded by D-002", ""),
        ("~~Old~~", ""),
        ("Old\n**Status:** Superseded", ""),
        ("Old\n> Superseded by D-002", ""),
    ],
)
def test_a_superseded_entry_is_left_out(load, old, new):
    assert ids(load({LOG: f"## D-001: {old}\n\n## D-002: New\n{new}"})) == ["D-002"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Deprecated APIs stay for a year", "D-001 still holds."),
        ("Old\nRejected: a queue.\nSuperseded by: none", "Supersedes: none. See D-001."),
        ("Old\nSuperseded builds are cancelled.", "This does not supersede D-001."),
        ("Old\nStatus: partly superseded by D-002", "Partially supersedes D-001."),
        ("Old", "Supersedes D-001 in part."),
        ("Old", "Supersedes D-0010."),
        ("API v1: deprecated\nIts client was\nsuperseded by the SDK.", ""),
        ("Old", "Status: proposed\nSupersedes D-001."),
    ],
)
def test_words_that_only_resemble_retirement_retire_nothing(load, old, new):
    assert ids(load({LOG: f"## D-001: {old}\n\n## D-002: New\n{new}"})) == ["D-001", "D-002"]


def test_table_columns_retire_rows(load):
    rows = ["ID|Title|Status|Supersedes", "-|-|-|-", "D-1|A|active|", "D-2|B|superseded|", "D-3|C|active|D-1"]

    assert ids(load({LOG: "\n".join(f"|{row}|" for row in rows)})) == ["D-3"]


def test_a_log_without_ids_is_cited_by_section_or_by_name(load):
    sections = load({"decisions.md": "# Decisions\n## Use Postgres\nYes.\n### Why\nJoins.\n## No ORM\nSQL."})
    [whole] = load({"decisions.md": "# Decisions\n- Use Postgres\n- No ORM"})

    assert ids(sections) == ["decisions.md#use-postgres", "decisions.md#no-orm"]
    assert sections[0].text.endswith("Joins.")
    assert (whole.id, whole.text.count("\n")) == ("decisions.md", 2)


def test_an_entry_appended_without_an_id_is_kept(load):
    assert ids(load({LOG: "## D-001: A\n## No ORM\nSQL."})) == ["D-001", f"{LOG}#no-orm"]


def test_the_first_id_in_a_log_hides_no_entry_above_it(load):
    log = "# Decisions\n## Format\nStart with an id such as D-001.\n## No ORM\nSQL.\n## D-001: A"

    assert ids(load({LOG: log})) == [f"{LOG}#no-orm", "D-001"]


def test_ids_are_unique_and_an_entry_supersedes_within_its_own_file(load):
    files = {
        LOG: "## D-001: A\n## D-002: B\n## D-002: C",
        "DECISIONS.md": "## D-001: D\n## D-002: E\nSupersedes D-001.",
    }

    assert ids(load(files)) == ["D-001", "D-002", f"{LOG}#D-002", "DECISIONS.md#D-002"]


def test_a_linked_log_loads_once(load):
    assert ids(load({LOG: "## D-001: A", "DECISIONS.md": Path(LOG)})) == ["D-001"]


def test_numbered_records_load_from_the_usual_folders_and_from_adr_dir(load):
    found = load(
        {
            ".adr-dir": "./design/log/\r\n",
            "design/log/4-queue.md": "Use a queue.",
            "doc/adr/0001-use-a-template-engine.md": "# 1. Use a template engine\n\n## Status\n\nAccepted",
            "docs/adr/ADR-002-cents.md": "# ADR-002: Cents\n\n## Options\n\nRejected: floats",
            "docs/decisions/0003-utc.md": "---\nstatus: accepted\ntitle: 'UTC'\n---\nAlways.",
            "docs/decisions/0000-template.md": "# Title",
            "docs/decisions/README.md": "# Index",
            "docs/guide/0005-intro.md": "# Intro",
            "vendor/lib/docs/adr/0006-theirs.md": "# Theirs",
        }
    )

    assert sorted((entry.id, entry.title) for entry in found) == [
        ("ADR-0001", "Use a template engine"),
        ("ADR-0002", "Cents"),
        ("ADR-0003", "UTC"),
        ("ADR-0004", "queue"),
    ]


@pytest.mark.parametrize(
    "record",
    [
        "# 1. A\n\n## Status\n\nSuperceded by [2. B](0002-b.md)",
        "# 1. A\n\n## Status\n\nAccepted\n\nSuperseded by [2. B](0002-b.md)",
        "# 1. A\r\n\r\n## Status\r\n\r\n~~Accepted~~ Deprecated",
        '---\nstatus: "rejected"\n---\n# A',
        "# A\n\n* Status: deprecated\n* Date: 2024-01-01",
        "# A\n\n- **Status**: Superseded",
        "# A\n\n| Field | Value |\n|-|-|\n| Status | Rejected |",
        "A\n=\n\nStatus\n------\n\nRejected",
    ],
)
def test_retired_records_are_skipped_in_each_status_style(load, record):
    assert load({"docs/adr/0001-a.md": record}) == []


def test_the_log_can_supersede_a_record(load):
    files = {LOG: "## D-001: B\nSupersedes ADR-7.", "docs/adr/0007-a.md": "# A\nStatus: accepted"}

    assert ids(load(files)) == ["D-001"]


def test_an_unreadable_file_is_named_and_the_rest_still_load(repo):
    commit = repo.commit({LOG: "## D-001: A".encode("utf-16-le"), "docs/adr/0001-a.md": "# A"})

    decisions, [notice] = load_decisions(Tree(repo.open(), commit))

    assert ids(decisions) == ["ADR-0001"]
    assert notice.startswith(f"{LOG} was not read")
