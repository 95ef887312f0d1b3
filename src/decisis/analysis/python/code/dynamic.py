"""Detects names that a module provides or alters at run time, without an ordinary assignment or import."""

import ast
from collections.abc import Iterable, Sequence

from decisis.analysis.python.code.syntax import (
    Definition,
    Function,
    inner_statements,
    last_name,
    string,
    strings,
    walk_lines,
    words,
)

_READS = ("get", "items", "keys", "values", "copy")


def served_names(getattr_hook: Function, tree: ast.Module) -> dict[str, int] | None:
    """The names a module `__getattr__` answers, with their lines; None when that cannot be told."""
    parameters = getattr_hook.args.posonlyargs + getattr_hook.args.args
    if not parameters or getattr_hook.decorator_list:
        return None
    parameter = parameters[0].arg
    served: dict[str, int] = {}
    pending = list(getattr_hook.body)
    while pending:
        node = pending.pop(0)
        if isinstance(node, ast.Raise):
            return served
        if isinstance(node, ast.If) and (names := _compared(node.test, parameter, tree)) is not None:
            served |= dict.fromkeys(sorted(names), node.lineno)
            pending[:0] = node.orelse
        elif (names := _allowed_by_guard(node, parameter, tree)) is not None:
            return served | dict.fromkeys(sorted(names), node.lineno)
        elif any(isinstance(part, ast.Return) or _rebinds(part, parameter) for part in ast.walk(node)):
            return None
    return None


def binds_dynamically(tree: ast.Module) -> bool:
    """Whether the module may hold names that no statement spells out."""
    for statement in tree.body:
        if isinstance(statement, Function) and statement.name in ("__getattr__", "__dir__"):
            continue
        at_top = not isinstance(statement, Definition)
        for parent in ast.walk(statement):
            if _hands_over_module(parent):
                return True
            if not _only_reads(parent) and any(_is_namespace(n, at_top) for n in ast.iter_child_nodes(parent)):
                return True
    return False


def registered_names(body: Iterable[ast.stmt]) -> set[str]:
    """The strings that a module passes to functions on import. Such a call may define aliases with those names."""
    names: set[str] = set()
    for node in body:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if "__all__" not in words(node.value.func):
                names.update(filter(None, map(string, ast.walk(node))))
        elif not isinstance(node, Definition):
            names |= registered_names(inner_statements(node))
    return names


def assigns_attribute(tree: ast.Module, name: str, lines: Sequence[int]) -> bool:
    """Whether one of these lines sets the attribute, by assignment, `setattr` or a mock's patch."""
    for node in walk_lines(tree, lines):
        if isinstance(node, ast.Attribute) and node.attr == name and isinstance(node.ctx, ast.Store):
            return True
        is_patch = isinstance(node, ast.Call) and last_name(node) in (
            "setattr",
            "__setattr__",
            "patch",
            "object",
        )
        if is_patch and any((string(part) or "").rpartition(".")[2] == name for part in ast.iter_child_nodes(node)):
            return True
    return False


def alters_imports(tree: ast.Module) -> bool:
    """Whether the module may make other modules importable that have no file, as through `sys.modules`."""
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ast.Attribute(attr="modules"), key, ast.Store()) if last_name(key) != "__name__":
                return True
            case (
                ast.Attribute(ast.Attribute(attr="modules"), "update" | "setdefault")
                | ast.Attribute(ast.Name("__path__"))
                | ast.Attribute(attr="meta_path" | "declare_namespace")
                | ast.Name("__path__", ast.Store())
            ):
                return True
            case ast.Call() if last_name(node) in ("dict", "setitem") and words(node) & {
                "modules",
                "sys.modules",
            }:
                return True
    return False


def _compared(test: ast.expr, parameter: str, tree: ast.Module) -> set[str] | None:
    """The only values of the parameter for which the test can hold."""
    match test:
        case ast.Compare(left, [ast.Eq()], [right]) if parameter in (last_name(left), last_name(right)):
            name = string(left) or string(right)
            return {name} if name and ast.Name in (type(left), type(right)) else None
        case ast.Compare(ast.Name(name), [ast.In()], [right]) if name == parameter:
            return _constant(right.id, tree) if isinstance(right, ast.Name) else strings(right)
        case ast.BoolOp(ast.Or(), values):
            parts = [_compared(value, parameter, tree) for value in values]
            return None if None in parts else {name for part in parts for name in part or ()}
    return None


def _allowed_by_guard(node: ast.stmt, parameter: str, tree: ast.Module) -> set[str] | None:
    """The names that get past `if name not in ...: raise`."""
    match node:
        case ast.If(ast.Compare(left, [ast.NotEq() | ast.NotIn() as operator], right), [ast.Raise()]):
            opposite = ast.Eq() if isinstance(operator, ast.NotEq) else ast.In()
            return _compared(ast.Compare(left, [opposite], right), parameter, tree)
    return None


def _constant(name: str, tree: ast.Module) -> set[str] | None:
    """The members of a module-level literal that nothing changes."""
    if sum(_rebinds(node, name) or _mutates(node, name) for node in ast.walk(tree)) != 1:
        return None
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(target)], value) | ast.AnnAssign(ast.Name(target), _, value) if target == name:
                return strings(value)
    return None


def _rebinds(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)


def _mutates(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Attribute | ast.Subscript) and last_name(node.value) == name and not _only_reads(node)


def _only_reads(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(attr=attribute):
            return attribute in _READS
        case ast.Subscript(ctx=ast.Load()) | ast.Compare() | ast.comprehension() | ast.For():
            return True
    return False


def _is_namespace(node: ast.AST, at_top: bool) -> bool:
    match node:
        case ast.Call(ast.Name("globals")):
            return True
        case ast.Call(ast.Name("locals" | "vars"), []) | ast.Call(ast.Name("exec")):
            return at_top
    return False


def _hands_over_module(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(value, ast.Name("__name__")):
            return last_name(value) == "modules"
        case ast.Expr(ast.Call(args=arguments)):
            return any(isinstance(item, ast.Name) and item.id == "__name__" for item in arguments[:1])
    return last_name(node) == "global_enum"
