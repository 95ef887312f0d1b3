"""Builds the page of a run or of the skill library, as one HTML file that loads nothing from elsewhere."""

import base64
import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from importlib.resources import files
from typing import Literal

from decisis.knowledge.entries import OUTCOMES, Entry
from decisis.knowledge.stats import SkillStats, skill_stats, trend
from decisis.models import Skill


def build_page(kind: Literal["run", "library"], data: object) -> str:
    """Embeds the data as JSON. The scripts insert it only as text, so it cannot inject markup."""
    style, script = _asset("page.css"), _asset("dom.js") + _asset(f"{kind}.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"
    )
    payload = json.dumps(data).replace("<", r"\u003c")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="referrer" content="no-referrer"><link rel="icon" href="data:,">\n'
        f"<title>decisis</title><style>{style}</style></head><body>\n"
        f'<script type="application/json" id="data">{payload}</script>\n<script>{script}</script></body></html>\n'
    )


def library_facts(skills: Iterable[Skill], entries: Sequence[Entry]) -> dict[str, object]:
    """The data for the library page: each skill with its stats, and how many comments were fixed each month."""
    records = skill_stats(entries)
    months: dict[str, list[bool]] = {}
    for entry in sorted(entries, key=lambda entry: entry.merged_at):
        for signal in entry.signals:
            if signal.kind in OUTCOMES and entry.merged_at:
                months.setdefault(entry.merged_at[:7], []).append(signal.kind == "fixed")
    return {
        "skills": [asdict(skill) | asdict(records.get(skill.name, SkillStats())) for skill in skills],
        "months": [{"month": month, "fixed": sum(fixed), "posted": len(fixed)} for month, fixed in months.items()],
        "trend": trend(entries),
    }


def _asset(name: str) -> str:
    return (files("decisis.view") / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
