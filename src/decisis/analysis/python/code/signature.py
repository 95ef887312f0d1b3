"""The parameters of a function, dataclass or named tuple, and whether a call fits them."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from decisis.analysis.concerns import listing
from decisis.analysis.python.code.syntax import Function, last_name
from decisis.text.words import counted


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    passed_by: Literal["position", "either", "keyword"]
    is_required: bool


@dataclass(frozen=True, slots=True)
class Signature:
    parameters: tuple[Parameter, ...]
    more_positionals: str | None = None  # The name of `*args`.
    more_keywords: str | None = None

    @classmethod
    def of(cls, function: Function) -> "Signature":
        args = function.args
        ordered = args.posonlyargs + args.args
        required = len(ordered) - len(args.defaults)
        parameters = [
            Parameter(arg.arg, "position" if arg in args.posonlyargs else "either", index < required)
            for index, arg in enumerate(ordered)
        ]
        for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True):
            parameters.append(Parameter(arg.arg, "keyword", default is None))
        return cls(tuple(parameters), args.vararg.arg if args.vararg else None, args.kwarg.arg if args.kwarg else None)

    @property
    def positional(self) -> list[str]:
        return [parameter.name for parameter in self.parameters if parameter.passed_by != "keyword"]

    def get(self, name: str) -> Parameter | None:
        return next((parameter for parameter in self.parameters if parameter.name == name), None)

    def bound(self) -> "Signature":
        """The signature without the parameter that receives `self` or `cls`."""
        return replace(self, parameters=self.parameters[1:]) if self.positional else self

    def misfit(self, call: ast.Call) -> str | None:
        """Why the call raises `TypeError` regardless of what it unpacks. None if it may fit."""
        count = sum(not isinstance(argument, ast.Starred) for argument in call.args)
        keywords = [keyword.arg for keyword in call.keywords if keyword.arg]
        named = {parameter.name for parameter in self.parameters if parameter.passed_by != "position"}
        given = self.positional[:count]
        if count > len(given) and not self.more_positionals:
            return f"passes {counted(count, 'positional argument')} where at most {len(given)} fit"
        if not self.more_keywords and (unknown := [name for name in keywords if name not in named]):
            return f"passes {listing(unknown)}, which it does not accept by keyword"
        if twice := [name for name in keywords if name in named and name in given]:
            return f"passes {listing(twice)} both by position and by keyword"
        if count < len(call.args) or len(keywords) < len(call.keywords):
            return None
        supplied = {*given, *named.intersection(keywords)}
        missing = [p.name for p in self.parameters if p.is_required and p.name not in supplied]
        return f"leaves out {listing(missing)}" if missing else None

    def receiving_parameters(self, call: ast.Call) -> dict[str, str]:
        """For each positional argument that is named after a parameter, the parameter that receives it."""
        found: dict[str, str] = {}
        for argument, parameter in zip(call.args, self.positional, strict=False):
            if isinstance(argument, ast.Starred):
                break
            name = "" if isinstance(argument, ast.Call) else last_name(argument).lstrip("_")
            if self.get(name) and found.get(name) != name:
                found[name] = parameter
        return found

    def __str__(self) -> str:
        parts: dict[str, list[str]] = {"position": [], "either": [], "keyword": []}
        for parameter in self.parameters:
            parts[parameter.passed_by].append(parameter.name + ("" if parameter.is_required else "=…"))
        slash = ["/"] if parts["position"] else []
        star = [f"*{self.more_positionals or ''}"] if self.more_positionals or parts["keyword"] else []
        rest = [f"**{self.more_keywords}"] if self.more_keywords else []
        return f"({', '.join([*parts['position'], *slash, *parts['either'], *star, *parts['keyword'], *rest])})"


def is_record(node: ast.ClassDef) -> bool:
    return "NamedTuple" in map(last_name, node.bases) or any(
        last_name(decorator) == "dataclass" and _option(decorator, "init") is not False
        for decorator in node.decorator_list
    )


def record_signature(lineage: Iterable[ast.ClassDef]) -> Signature:
    """The constructor that `dataclass` or `NamedTuple` generates. Pass the most distant ancestor first."""
    fields = {field.name: field for node in lineage if is_record(node) for field in _fields(node)}
    return Signature(tuple(sorted(fields.values(), key=lambda field: field.passed_by == "keyword")))


def _fields(node: ast.ClassDef) -> Iterator[Parameter]:
    by_keyword = any(_option(decorator, "kw_only") for decorator in node.decorator_list)
    for member in node.body:
        if not (isinstance(member, ast.AnnAssign) and isinstance(member.target, ast.Name)):
            continue
        annotation, value = ast.unparse(member.annotation), member.value
        field = value if isinstance(value, ast.Call) and last_name(value) == "field" else None
        if "KW_ONLY" in annotation:
            by_keyword = True
        elif "ClassVar" not in annotation and _option(field, "init") is not False:
            has_default = any("default" in (k.arg or "default") for k in field.keywords) if field else bool(value)
            own = _option(field, "kw_only")
            is_keyword = by_keyword if own is None else own
            yield Parameter(member.target.id, "keyword" if is_keyword else "either", not has_default)


def _option(call: ast.expr | None, name: str) -> bool | None:
    for keyword in call.keywords if isinstance(call, ast.Call) else ():
        if keyword.arg == name and isinstance(keyword.value, ast.Constant):
            return bool(keyword.value.value)
    return None
