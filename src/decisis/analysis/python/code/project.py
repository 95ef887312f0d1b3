"""Reads what a Python project declares in pyproject.toml, setup.cfg and setup.py."""

import ast
import configparser
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from decisis.analysis.python.code.syntax import last_name, parse, string

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")

# All three formats are flattened to pairs of a dotted key and one value, such as ("project.name", "shop").
# A list gives a pair for each item, and a table or a call gives one with an empty value.
Setting = tuple[str, str]

# These match whole keys, in lower case and with `_` for `-`. The keys of a setup.py start with `py`.
_BUILD = r"build_system|metadata|py\.(.*\.)?setup"
_PACKAGE = rf"project|tool\.poetry|{_BUILD}"
_PUBLISH_SWITCH = r"tool\.poetry\.package_mode|tool\.uv\.package"
_NAME = r"(project|tool\.poetry|metadata|py|py\.(.*\.)?(setup|dict))\.name"
_MODULES = r".*\.py_modules"
_SOURCE_FOLDER = r".*\.(where|from|python_source|module_root|package_dir\.?)|py\..*\bfind_\w*packages"
_EXTENSION = r"py\..*extension(\.name)?|.*\.module_name"
_REQUIREMENT = re.compile(r"(?:dependencies|install_requires)\b(.*)")  # Poetry names each one in the rest of the key.
_ENTRY_POINT = re.compile(r"(?:^|=)\s*([\w.]+):(\w+)")


@dataclass(frozen=True, slots=True)
class PythonProject:
    is_distributed: bool
    is_built: bool  # It says how to build it. Without that, `[project]` may only list an application's dependencies.
    configures_setuptools: bool
    source_folders: frozenset[str]  # Relative to the project's folder.
    modules: frozenset[str]  # Its own name, and the top-level single files that it ships.
    extensions: frozenset[str]  # Modules that its build compiles.
    entry_points: tuple[tuple[str, str], ...]  # Each is a module and a name in it.
    requirements: frozenset[str]
    words: frozenset[str]  # Every word of its keys and values, in lower case.

    def mentions(self, name: str) -> bool:
        return name.lower() in self.words


def read_project(files: Mapping[str, str]) -> tuple[PythonProject | None, dict[str, str]]:
    """Reads the texts of one folder's PROJECT_FILES.

    Returns the project, or None when the files only configure tools, and the cause for each that cannot be parsed.
    """
    settings: list[Setting] = []
    errors = {}
    for name, text in files.items():
        try:
            settings += list(_settings(name, text))
        except (ValueError, SyntaxError, configparser.Error, RecursionError, MemoryError) as error:
            errors[name] = " ".join(str(error).replace("<unknown>, ", "").split())[:200].rstrip(".")
    return _project(settings, uses_django="django" in files.get("manage.py", "").lower()), errors


def identifiers(text: str) -> frozenset[str]:
    """The words of a text as import names: `My-Lib` gives `my_lib`."""
    return frozenset(re.findall(r"\w+", text.lower().replace("-", "_")))


def _project(settings: list[Setting], *, uses_django: bool) -> PythonProject | None:
    keyed = [(key.lower().replace("-", "_"), value) for key, value in settings]

    def values(keys: str) -> list[str]:
        return [value for key, value in keyed if re.fullmatch(keys, key)]

    is_site = uses_django and not values(_BUILD)
    is_private = "False" in values(_PUBLISH_SWITCH) or any("private :: do not upload" in v.lower() for _, v in keyed)
    if not (is_site or is_private or values(_PACKAGE)):
        return None
    required = (f"{found[1]} {value}" for key, value in keyed if (found := _REQUIREMENT.search(key)))
    text = " ".join(map(" ".join, settings))
    return PythonProject(
        is_distributed=not is_site and not is_private,
        is_built=bool(values(_BUILD)),
        configures_setuptools=bool(values(r"tool\.setuptools\w*")),
        source_folders=frozenset(folder.removeprefix("./").strip("/") for folder in values(_SOURCE_FOLDER) if folder),
        modules=identifiers(" ".join(values(_MODULES) + values(_NAME))),
        extensions=frozenset(filter(None, values(_EXTENSION))),
        entry_points=tuple(dict.fromkeys(found for _, value in keyed for found in _ENTRY_POINT.findall(value))),
        requirements=identifiers(" ".join(required)),
        words=identifiers(text).union(re.findall(r"\w+", text.lower())),
    )


def _settings(name: str, text: str) -> Iterator[Setting]:
    if name == "pyproject.toml":
        for key, value in tomllib.loads(text).items():
            yield from toml_settings(key, value)
    elif name == "setup.cfg":
        yield from cfg_settings(text)
    elif name == "setup.py":
        yield from _script_settings("py", parse(text))


def toml_settings(key: str, value: object) -> Iterator[Setting]:
    if isinstance(value, dict):
        yield key, ""
        for name, item in value.items():
            yield from toml_settings(f"{key}.{name}", item)
    elif isinstance(value, list):
        for item in value:
            yield from toml_settings(key, item)
    else:
        yield key, str(value)


def cfg_settings(text: str) -> Iterator[Setting]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=["#"])
    parser.read_string(text, "setup.cfg")
    for section in parser.sections():
        yield section, ""
        for option, value in parser.items(section):
            for line in value.splitlines():
                if option == "package_dir":  # Each line is `package = folder`, and `= src` stands for all packages.
                    package, _, folder = line.partition("=")
                    yield f"{section}.{option}.{package.strip()}", folder.strip()
                else:
                    yield f"{section}.{option}", line


def _script_settings(key: str, node: ast.AST) -> Iterator[Setting]:
    """The strings of a setup.py, which is never run. A key is made of the variables, calls and keywords around one."""
    inner = [(key, child) for child in ast.iter_child_nodes(node)]
    match node:
        case ast.Constant(str(value)):
            yield key, value
        case ast.Name(word) | ast.Attribute(attr=word) | ast.alias(word) | ast.ImportFrom(str(word)):
            yield "", word  # It has no key, and counts only as a mention.
        case (
            ast.keyword(str(name), item)
            | ast.Assign([ast.Name(name) | ast.Subscript(slice=ast.Constant(str(name)))], item)
            | ast.AnnAssign(ast.Name(name), _, ast.expr() as item)
        ):
            inner = [(f"{key}.{name}", item)]
        case ast.Dict(names, items):
            inner = [(f"{key}.{string(name) or ''}", item) for name, item in zip(names, items, strict=True)]
        case ast.Call(function, arguments, keywords):
            call = f"{key}.{last_name(function)}"
            yield call, ""
            # Only the first argument says what the call is about, as in `Extension("shop.fast", ["fast.c"])`.
            inner = [(call, part) for part in (*arguments[:1], *keywords)]
            inner += [(key, function), *((f"{call}.more", part) for part in arguments[1:])]
    for child_key, child in inner:
        yield from _script_settings(child_key, child)
