"""The parameters of a callable, and whether a call fits them."""

import ast
from dataclasses import dataclass, replace
from typing import Literal

from decisis.analysis.python.code.syntax import Function, last_name
from decisis.analysis.wording import listing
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
        """Without the parameter that receives `self` or `cls`."""
        return replace(self, parameters=self.parameters[1:]) if self.positional else self

    def misfit(self, call: ast.Call) -> str | None:
        """Why the call raises `TypeError`, whatever it unpacks."""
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

    def landings(self, call: ast.Call) -> dict[str, str]:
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
