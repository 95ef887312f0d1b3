"""What a project's packaging files declare. They are searched as text: `setup.py` is a program."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")

_PACKAGED = re.compile(r"^\[(project|build-system|tool\.poetry|metadata)\]|\bsetup\s*\(", re.MULTILINE)
_BUILT = re.compile(r"^\[(build-system|metadata)\]|\bsetup\s*\(", re.MULTILINE)
_WITHHELD = re.compile(
    r"Private :: Do Not Upload|^package-mode\s*=\s*false|^\[tool\.uv\](\n(?!\[).*)*?\npackage\s*=\s*false",
    re.MULTILINE | re.IGNORECASE,
)
_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")
_MODULES = re.compile(r"py[-_]modules\s*=\s*(\[[^\]]*|.*(?:\n[ \t]+.*)*)")
_SOURCE_FOLDER = re.compile(
    r"""(?:\b(?:where|from|python-source|package-dir|module-root)\s*=\s*\[?"""
    r"""|(?:""|'')\s*[:=]|packages\(|^[ \t]+=)"""
    r"""[ \t]*["']?([\w./-]+)""",
    re.MULTILINE,
)
_REQUIREMENTS = re.compile(
    r"(?:dependencies|install_requires)\s*=\s*(\[(?:[^\[\]]|\[[^\]]*\])*|.*(?:\n[ \t]+.*)*)"
    r"|dependencies\]((?:\n(?!\[).*)*)"
)


@dataclass(frozen=True, slots=True)
class Project:
    is_distributed: bool
    is_built: bool  # It says how. Without that, `[project]` may only list an application's dependencies.
    source_folders: frozenset[str]  # Relative to the project's folder.
    modules: frozenset[str]  # Top-level single files that it ships.
    requirements: frozenset[str]
    text: str

    def mentions(self, name: str) -> bool:
        return name.lower() in identifiers(self.text) or name in re.findall(r"\w+", self.text)


def read_project(files: Mapping[str, str]) -> Project | None:
    """From the texts of one folder's PROJECT_FILES; None when they only configure tools."""
    lines = (line for name, text in files.items() if name != "manage.py" for line in text.splitlines())
    text = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    is_site = "django" in files.get("manage.py", "").lower() and not _BUILT.search(text)
    if not is_site and not _PACKAGED.search(text) and not _WITHHELD.search(text):
        return None
    return Project(
        is_distributed=not is_site and not _WITHHELD.search(text),
        is_built=bool(_BUILT.search(text)),
        source_folders=frozenset(folder.removeprefix("./").strip("/") for folder in _SOURCE_FOLDER.findall(text)),
        modules=identifiers(" ".join(_MODULES.findall(text) + _NAME.findall(text)[:1])),
        requirements=identifiers(" ".join(map(" ".join, _REQUIREMENTS.findall(text)))),
        text=text,
    )


def identifiers(text: str) -> frozenset[str]:
    """Words as import names: `My-Lib` gives `my_lib`."""
    return frozenset(re.findall(r"\w+", text.lower().replace("-", "_")))
