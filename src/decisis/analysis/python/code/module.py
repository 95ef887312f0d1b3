"""What one Python module binds once it has been imported."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from decisis.analysis.python.code import dynamic
from decisis.analysis.python.code.deprecation import has_deprecation_comment, is_deprecated, mentions_deprecation
from decisis.analysis.python.code.syntax import (
    Definition,
    Function,
    Import,
    inner_statements,
    last_name,
    live_branches,
    parse,
    read_import,
    required_imports,
    string,
    strings,
    walk_lines,
    words,
)
from decisis.git.change import split_lines

# A "lazy" name is served by `__getattr__`. An "internal" one, such as a logger or a TypeVar, is not meant for users.
Kind = Literal["function", "class", "variable", "import", "lazy", "internal"]

_INTERNAL_CALLS = {"TypeVar", "ParamSpec", "TypeVarTuple", "getLogger", "get_logger", "getChild"}
_INTERNAL_NAMES = {"log", "logger", "type_checking", "mypy"}
_REBOUND = re.compile(r"\b(?:global|nonlocal) ([\w, ]+)")


@dataclass(frozen=True, slots=True)
class Binding:
    kind: Kind
    line: int
    deprecated: bool = False
    source: Import | None = None
    reexported: bool = False  # Written `import x as x`.


class Module:
    """Raises SyntaxError, ValueError, RecursionError or MemoryError for text that cannot be parsed."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = split_lines(text)
        self.tree = parse(text)
        self.bindings: dict[str, Binding] = {}
        self.deleted: set[str] = set()
        self.stars: list[Import] = []
        self.listed: set[str] | None = None  # What `__all__` is known to hold.
        self.getattr_hook: Function | None = None  # The module's `__getattr__`.
        self._literal_all_count = 0
        self._read(self.tree.body, conditional=False)
        self._served = dynamic.served_names(self.getattr_hook, self.tree) if self.getattr_hook else None
        if self.getattr_hook and self._served:
            warns = mentions_deprecation(self.getattr_hook)
            for name, line in self._served.items():
                self.bindings.setdefault(name, Binding("lazy", line, warns))
        self._assigned_attributes: dict[str, bool] = {}

    def lines_with(self, names: Iterable[str]) -> list[int]:
        # A pattern that starts with a literal is searched for many times faster.
        return self._lines_matching(rf"{name}\b(?<!\w{name})" for name in names if name and name in self.text)

    def assigns_attribute(self, name: str) -> bool:
        """Whether the module may set an attribute of this name, on whatever object."""
        if name not in self.text:
            return False
        if name not in self._assigned_attributes:
            lines = self._lines_matching((rf"\.{name}\b(?![(.])", f"{name}[\"']"))
            self._assigned_attributes[name] = dynamic.assigns_attribute(self.tree, name, lines)
        return self._assigned_attributes[name]

    @cached_property
    def imports(self) -> list[Import]:
        return list(required_imports(self.tree.body))

    @cached_property
    def rebound(self) -> set[str]:
        """Names that an inner function may assign."""
        lines = (line for line in self.lines if "global " in line or "nonlocal " in line)
        found = (_REBOUND.match(line.lstrip()) for line in lines)
        return {name.strip() for match in found if match for name in match[1].split(",")}

    def may_bind(self, name: str) -> bool:
        """Whether a name that is not among the bindings could be there all the same."""
        return self._is_open or name in self._assigned_indirectly

    @cached_property
    def has_literal_all(self) -> bool:
        nodes = walk_lines(self.tree, self.lines_with(["__all__"]))
        uses = sum(isinstance(node, ast.Name) and node.id == "__all__" for node in nodes)
        return uses == self._literal_all_count and ("__all__" in self.bindings) == (self.listed is not None)

    @cached_property
    def used(self) -> set[str]:
        return {n.id for n in ast.walk(self.tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}

    @cached_property
    def deprecated(self) -> bool:
        return is_deprecated(self.tree)

    @cached_property
    def alters_imports(self) -> bool:
        return dynamic.alters_imports(self.tree)

    @cached_property
    def _is_open(self) -> bool:
        return ("__getattr__" in self.bindings and self._served is None) or dynamic.binds_dynamically(self.tree)

    @cached_property
    def _assigned_indirectly(self) -> set[str]:
        names: set[str] = set()
        for node in ast.walk(self.tree):
            match node:
                case ast.Global(declared):
                    names.update(declared)
                case ast.NamedExpr(ast.Name(name)) | ast.MatchAs(name=str(name)):
                    names.add(name)
        return names | dynamic.registered_names(self.tree.body)

    def _lines_matching(self, patterns: Iterable[str]) -> list[int]:
        """The matching lines, numbered as Python does it: a lone CR also ends a line."""
        matches = (match for pattern in patterns for match in re.finditer(pattern, self.text))
        return sorted({bisect_right(self._line_starts, match.start()) for match in matches})

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))]

    def _read(self, body: Iterable[ast.stmt], *, conditional: bool) -> None:
        for node in body:
            if isinstance(node, Definition):
                self._define(node)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._import(node)
            elif isinstance(node, ast.Delete):
                self._delete(node, conditional)
            elif isinstance(node, ast.If):
                self._read(node.orelse if _is_main_guard(node) else live_branches(node), conditional=True)
            else:
                self._list(node)
                self._assign(node)
                self._read(inner_statements(node), conditional=True)

    def _bind(self, name: str, binding: Binding) -> None:
        """Keeps the first binding of a name, because later ones are fallbacks, overloads or wrappers."""
        first = self.bindings.setdefault(name, binding)
        if binding.deprecated or has_deprecation_comment(self.lines, binding.line):
            self.bindings[name] = replace(first, deprecated=True)

    def _define(self, node: Definition) -> None:
        kind: Kind = "class" if isinstance(node, ast.ClassDef) else "function"
        self._bind(node.name, Binding(kind, node.lineno, is_deprecated(node)))
        if node.name == "__getattr__" and isinstance(node, Function):
            self.getattr_hook = node

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            source = read_import(node, alias)
            if alias.name == "*":
                self.stars.append(source)
            else:
                binding = Binding("import", alias.lineno, False, source, alias.asname == alias.name)
                self._bind(alias.asname or alias.name.partition(".")[0], binding)

    def _delete(self, node: ast.Delete, conditional: bool) -> None:
        for name in (name for target in node.targets for name in _targets(target)):
            if not conditional:
                self.bindings.pop(name, None)
                self.deleted.add(name)
            elif name in self.bindings:
                self.bindings[name] = Binding("internal", node.lineno)

    def _assign(self, node: ast.stmt) -> None:
        value: ast.expr | None = None
        match node:
            case ast.Assign(targets, value):
                pass
            case ast.AnnAssign(target, _, ast.expr() as value):
                targets = [target]
            case ast.For(target):
                targets = [target]
            case ast.With(items):
                targets = [item.optional_vars for item in items if item.optional_vars]
            case _ if type(node).__name__ == "TypeAlias":  # Not in Python 3.11's `ast`.
                targets, value = [vars(node)["name"]], vars(node)["value"]
            case _:
                return
        maker = last_name(value) if isinstance(value, ast.Call) else ""
        original = self.bindings.get(value.id) if isinstance(value, ast.Name) else None
        deprecated = "deprecat" in maker.lower() or (original is not None and original.deprecated)
        for name in (name for target in targets for name in _targets(target)):
            is_internal = value is None or maker in _INTERNAL_CALLS or name.lower() in _INTERNAL_NAMES
            kind: Kind = "internal" if is_internal else "variable"
            self._bind(name, Binding(kind, node.lineno, deprecated))

    def _list(self, node: ast.stmt) -> None:
        match node:
            case (
                ast.Assign([ast.Name("__all__")], value)
                | ast.AnnAssign(ast.Name("__all__"), _, ast.expr() as value)
                | ast.AugAssign(ast.Name("__all__"), ast.Add(), value)
                | ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__"), "extend" | "append"), [value]))
            ):
                names = {name} if (name := string(value)) else strings(value)
                self._literal_all_count += names is not None
                if names is None:
                    names = {name for part in ast.walk(value) for name in strings(part) or ()}
                self.listed = (self.listed or set()) | names


def _is_main_guard(node: ast.If) -> bool:
    match node.test:
        case ast.Compare(ops=[ast.Eq()]):
            return words(node.test) == {"__name__", "__main__"}
    return False


def _targets(node: ast.expr) -> list[str]:
    match node:
        case ast.Name(name):
            return [name]
        case ast.Starred(inner):
            return _targets(inner)
        case ast.Tuple(items) | ast.List(items):
            return [name for item in items for name in _targets(item)]
    return []
