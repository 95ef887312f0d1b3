"""Parses one skill: a SKILL.md, or a flat `<name>.md` in the skills folder."""

import difflib
import re
from pathlib import PurePosixPath
from typing import Any

from decisis.models import LENSES, SEVERITIES, Lens, Severity, Skill
from decisis.text.documents import parse_mapping, split_front_matter
from decisis.text.globs import path_matcher, split_outside_braces

MAX_SKILL_CHARACTERS = 30_000
_KEYS = ("decisis_lens", "decisis_paths", "decisis_source", "decisis_severity")
_FLAT_KEYS = {"tags", "use_count", "success_rate"}
_FLAT_KEY = re.compile(rf"^[ \t]*(?:{'|'.join(_FLAT_KEYS)})[ \t]*:", re.I | re.M)
# Finds a `decisis-` key however it is written: nested, in a list, in quotes, or misspelt.
_DECISIS_KEY = re.compile(
    r"""(?:^(?:[^\S\n]|-)*|[{,] *|^metadata: *)["']?"""
    r"""(?:decisis[-_.][\w-]+|de[cs]\w+[-_ ]lens|decisis:\s+lens)["']?\s*[:=]""",
    re.I | re.M,
)
_NAME = re.compile(r"\w[\w .-]{0,63}")


def parse_skill(path: str, text: str, *, built_in: bool = False) -> Skill | None:
    """Returns None if this is not a review skill, such as a coding agent's. Raises ValueError for a damaged one."""
    front, body = split_front_matter(text)
    file = PurePosixPath(path)
    flat = file.name.lower() != "skill.md"
    if not front and file.stem.lower() != "readme" and re.search(r"^\s*decisis[-_]lens:", text[:2000], re.I | re.M):
        raise ValueError("its front matter must stand between two lines of `---`")
    if not (_DECISIS_KEY.search(front) or (flat and _FLAT_KEY.search(front))):
        return None
    fields = _normalised_keys(parse_mapping(front))
    metadata = _normalised_keys(fields.get("metadata"))
    _reject_stray_keys(fields, metadata)
    if "decisis_lens" not in metadata and not (flat and _FLAT_KEYS & fields.keys()):
        if _DECISIS_KEY.search(front):
            raise ValueError(f"it needs a line such as `decisis-lens: {LENSES[0]}`, indented under `metadata:`")
        return None
    if not body:
        raise ValueError("it has no text below the front matter")
    if len(text) > MAX_SKILL_CHARACTERS:
        raise ValueError(f"it is longer than {MAX_SKILL_CHARACTERS:,} characters")
    name = str(fields.get("name") or (file.stem if flat else file.parent.name)).strip()
    if not _NAME.fullmatch(name):
        raise ValueError("its `name` must be up to 64 letters, digits and hyphens")
    tags = _items(fields.get("tags"))
    paths = tuple(_items(metadata.get("decisis_paths")))
    path_matcher(paths)  # This raises ValueError for a malformed pattern.
    return Skill(
        name=name,
        description=" ".join(str(fields.get("description") or ", ".join(tags)).split()),
        body=body,
        lenses=_lenses(metadata, tags),
        paths=paths,
        source=_source(metadata.get("decisis_source", "")),
        file=None if built_in else path,
        severity=_severity(metadata),
    )


def is_meant_for_review(text: str) -> bool:
    """Whether the front matter marks this as a review skill, even if the skill is too damaged to load."""
    front = split_front_matter(text)[0]
    return bool(_DECISIS_KEY.search(front) or re.search(r"(?m)^(use_count|success_rate) *:", front))


def _reject_stray_keys(fields: dict[str, Any], metadata: dict[str, Any]) -> None:
    """Raises ValueError for a `decisis-` key that is misplaced or misspelt."""
    for keys in (fields, *(_normalised_keys(value) for key, value in fields.items() if key != "metadata")):
        if stray := next((key for key in _KEYS if key in keys), None):
            raise ValueError(f"`{stray.replace('_', '-')}` must be indented under `metadata`")
    for key in metadata.keys() - set(_KEYS):
        if nearest := difflib.get_close_matches(key, _KEYS, n=1, cutoff=0.88):
            raise ValueError(f"`{key}` is unknown; did you mean `{nearest[0]}`?".replace("_", "-"))


def _normalised_keys(mapping: Any) -> dict[str, Any]:
    items = mapping.items() if isinstance(mapping, dict) else ()
    return {key.lower().replace("-", "_"): value for key, value in items}


def _items(value: Any) -> list[str]:
    """The items of a list, or of a string that separates them by commas or white space."""
    if isinstance(value, list):
        return [str(item) for item in value]
    return split_outside_braces(re.sub(r"\s", " ", str(value or "")), ", ")


def _source(value: Any) -> str | None:
    return (
        " ".join(word for item in (value if isinstance(value, list) else [value]) for word in str(item).split()) or None
    )


def _severity(metadata: dict[str, Any]) -> Severity | None:
    written = str(metadata.get("decisis_severity", "")).strip()
    found = next((severity for severity in SEVERITIES if severity == written.lower()), None)
    if written and not found:
        raise ValueError(f"`decisis-severity` is `{written[:40]}`, but must be one of {', '.join(SEVERITIES)}")
    return found


def _lenses(metadata: dict[str, Any], tags: list[str]) -> tuple[Lens, ...]:
    if "decisis_lens" not in metadata:
        return tuple(lens for lens in LENSES if lens in map(str.lower, tags)) or LENSES
    named = {item.lower() for item in _items(metadata["decisis_lens"])}
    if not named or not named <= set(LENSES):
        raise ValueError(f"`decisis-lens` must be one of {', '.join(LENSES)}")
    return tuple(lens for lens in LENSES if lens in named)
