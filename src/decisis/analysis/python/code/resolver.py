"""Works out what an expression stands for, by following imports, aliases and inheritance within one commit."""

import ast
import builtins
import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from posixpath import join

from decisis.analysis.python.code.scopes import Binder, Scope
from decisis.analysis.python.code.signature import Signature, is_record, record_signature
from decisis.analysis.python.code.snapshot import Snapshot
from decisis.analysis.python.code.syntax import Function, Import, annotated_class, last_name, walk_lines, words

# These decorators change neither which calls fit nor which members exist.
_PLAIN_DECORATORS = {
    *("staticmethod", "classmethod", "abstractmethod", "final", "override", "no_type_check", "deprecated"),
    *("contextmanager", "asynccontextmanager", "cache", "lru_cache"),
    *("dataclass", "total_ordering", "runtime_checkable"),
}

_MAX_DEPTH = 40
_EMPTY_BASES = {"object", "ABC", "Generic", "Protocol"}
_OPEN_CLASS = {"setattr", "__setattr__", "__dict__", "vars", "locals"}
_ENUMERATIONS = ("Enum", "Flag", "Choices")  # Calling one of these looks up a member, and runs no constructor.
_KNOWN_MODULES = {"builtins": builtins, "enum": enum}
_CLASS_RECEIVERS = {"__new__", "__init_subclass__", "__class_getitem__"}


@dataclass(frozen=True, slots=True)
class ModuleValue:
    stem: str


@dataclass(frozen=True, slots=True)
class External:
    """Something from outside the repository."""

    dotted: str


@dataclass(frozen=True, slots=True)
class Object:
    """A class of the repository, or an instance of one."""

    cls: Scope
    is_instance: bool = False
    may_be_subclass: bool = False  # True for `self`, `cls` and annotated parameters.
    is_super: bool = False


@dataclass(frozen=True, slots=True)
class Callee:
    scope: Scope  # The function's scope, or the class's for a generated constructor.
    signature: Signature  # As the caller sees it, so without `self`.
    is_sure: bool
    receiver: Object | None = None

    @property
    def name(self) -> str:
        return ".".join(self.scope.names).removesuffix(".__init__")

    def __str__(self) -> str:
        return f"{self.name}{self.signature}"


@dataclass(frozen=True, slots=True)
class Missing:
    """A name that the module or class does not have."""

    owner: ModuleValue | Object
    name: str
    is_sure: bool = True


Value = ModuleValue | External | Object | Callee | Missing | None


def decorators(scope: Scope) -> list[ast.expr]:
    return [] if isinstance(scope.node, ast.Module) else scope.node.decorator_list


def unknown_decorators(scope: Scope) -> list[ast.expr]:
    return [decorator for decorator in decorators(scope) if last_name(decorator) not in _PLAIN_DECORATORS]


def is_customised(cls: Scope) -> bool:
    """Whether a decorator or a metaclass may have altered the class."""
    keywords = cls.node.keywords if isinstance(cls.node, ast.ClassDef) else []
    return bool(unknown_decorators(cls)) or any(
        keyword.arg == "metaclass" and last_name(keyword.value) != "ABCMeta" for keyword in keywords
    )


Ancestor = Scope | External | None


class Resolver:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._scopes: dict[str, Scope] = {}
        self._lineages: dict[Scope, list[Ancestor]] = {}
        self._depth = 0
        self._is_open = cache(self._may_have_more)
        self._fields = cache(self._field)

    def scope(self, path: str | None) -> Scope | None:
        if path and path not in self._scopes and (module := self.snapshot.module(path)):
            self._scopes[path] = Scope(path, module.tree)
        return self._scopes.get(path or "")

    def value(self, node: ast.expr, scope: Scope) -> Value:
        match node:
            case ast.Name(name):
                return self.named(name, scope.holder(name))
            case ast.Attribute(inner, name):
                owner = self._deeper(inner, scope)
                if (found := self.member(owner, name)) and not self._is_patched(name, scope):
                    return found
                if isinstance(owner, Object) and owner.is_instance and owner.cls.path == scope.path:
                    return self._fields(owner.cls, name)
            case ast.Call(ast.Name("super"), arguments):
                return self._super(arguments, scope)
            case ast.Call(function):
                made = self._deeper(function, scope)
                if isinstance(made, Object) and not made.is_instance and self._builds_itself(made.cls):
                    return replace(made, is_instance=True)
        return None

    def named(self, name: str, scope: Scope) -> Value:
        """The value of a name that this scope itself binds. None if it is bound more than once."""
        module = self.snapshot.module(scope.path)
        if module is None or name in module.rebound:
            return None
        binders = scope.bindings.get(name, [])
        if not scope.parent and module.stars:
            if not binders and (site := self.snapshot.names(scope.path).get(name)):
                binders = [site.binding.source]
            elif any(name in self.snapshot.starred(self.snapshot.source_of(s, scope.path)) for s in module.stars):
                return None
        if not binders:
            return External(f"builtins.{name}") if hasattr(builtins, name) else None
        plain = [b for b in binders if not (isinstance(b, Function) and "overload" in map(last_name, b.decorator_list))]
        found = self._deeper(plain[0], scope) if len(plain) == 1 else None
        if isinstance(found, Callee) and plain != binders:
            return replace(found, is_sure=False)
        return None if isinstance(found, Missing) else found

    def member(self, owner: Value, name: str) -> Value:
        match owner:
            case External(dotted):
                return External(f"{dotted}.{name}")
            case ModuleValue():
                return self._module_member(owner, name)
            case Object():
                found = self._class_member(owner, name)
                known = (cls for cls in self.lineage(owner.cls) if isinstance(cls, Scope))
                return None if found is None or any(self._is_patched(name, cls) for cls in known) else found
        return None

    def callee(self, value: Value) -> Callee | None:
        """What runs when the value is called."""
        if isinstance(value, Object):
            value = self.member(value, "__call__") if value.is_instance else self._constructor(value)
        return value if isinstance(value, Callee) else None

    def lineage(self, cls: Scope) -> list[Ancestor]:
        """The class and its ancestors in lookup order. None stands for one that could not be followed."""
        if cls not in self._lineages:
            self._lineages[cls] = [None]  # This placeholder stops the recursion if classes inherit in a cycle.
            line: list[Ancestor] = [cls]
            for base in cls.node.bases if isinstance(cls.node, ast.ClassDef) else ():
                found = self._deeper(base.value if isinstance(base, ast.Subscript) else base, cls.parent or cls)
                if isinstance(found, Object) and not found.is_instance:
                    line += self.lineage(found.cls)
                elif not isinstance(found, External):
                    line.append(None)
                elif found.dotted.rpartition(".")[2] not in _EMPTY_BASES:
                    line.append(found)
            self._lineages[cls] = [a for index, a in enumerate(line) if a is None or a not in line[index + 1 :]]
        return self._lineages[cls]

    def _deeper(self, binder: Binder, scope: Scope) -> Value:
        if self._depth > _MAX_DEPTH:
            return None
        self._depth += 1
        try:
            return self._bound_by(binder, scope)
        finally:
            self._depth -= 1

    def _bound_by(self, binder: Binder, scope: Scope) -> Value:
        match binder:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                inner = scope.child(binder)
                is_property = any("property" in last_name(d).lower() for d in binder.decorator_list)
                return None if is_property else Callee(inner, Signature.of(binder), not unknown_decorators(inner))
            case ast.ClassDef():
                return Object(scope.child(binder))
            case ast.arg():
                return _receiver(binder, scope) or self._annotated(binder, scope)
            case ast.expr():
                return self.value(binder, scope)
            case Import():
                return self._imported(binder, scope.path)
        return None

    def _annotated(self, parameter: ast.arg, scope: Scope) -> Object | None:
        """An instance of the class that the parameter is annotated with.

        None for a protocol, as the real class differs.
        """
        function, annotation = scope.node, annotated_class(parameter.annotation)
        if (
            not annotation
            or not isinstance(function, Function)
            or parameter in (function.args.vararg, function.args.kwarg)
        ):
            return None
        found = self._deeper(annotation, scope.parent or scope)
        if not isinstance(found, Object) or found.is_instance or not isinstance(found.cls.node, ast.ClassDef):
            return None
        return (
            None if any("Protocol" in words(base) for base in found.cls.node.bases) else Object(found.cls, True, True)
        )

    def _field(self, cls: Scope, name: str) -> Object | None:
        """The instance that the constructor stores in an attribute, if nothing else in the module assigns that."""
        module, constructor = self.snapshot.module(cls.path), cls.bindings.get("__init__", [None])[-1]
        if module is None or not isinstance(constructor, Function) or name in cls.bindings:
            return None
        for statement in constructor.body:
            match statement:
                case ast.Assign([ast.Attribute(ast.Name("self"), target)], value) | ast.AnnAssign(
                    ast.Attribute(ast.Name("self"), target), _, ast.expr() as value
                ) if target == name:
                    found = self._deeper(value, cls.child(constructor))
                    if not isinstance(found, Object) or not found.is_instance:
                        return None
                    nodes = (
                        n for n in walk_lines(module.tree, module.lines_with([name])) if isinstance(n, ast.Attribute)
                    )
                    stores = sum(n.attr == name and isinstance(n.ctx, ast.Store) for n in nodes)
                    return found if stores == 1 else None
        return None

    def _imported(self, source: Import, importer: str) -> Value:
        layout = self.snapshot.layout
        stems = layout.locate(source.module, importer)
        if not stems:
            return External(".".join(filter(None, (source.module, source.name))))
        present = [stem for stem in stems if layout.source(stem)] or stems
        if len(present) > 1:
            return None
        if source.name is None:
            return ModuleValue(present[0])
        if layout.source(present[0]) == importer and layout.source(own := join(present[0], source.name)):
            return ModuleValue(own)
        return self._module_member(ModuleValue(present[0]), source.name)

    def _module_member(self, owner: ModuleValue, name: str) -> Value:
        layout = self.snapshot.layout
        scope = self.scope(path := layout.source(owner.stem))
        if scope and (name in scope.bindings or name in self.snapshot.names(scope.path)):
            return self.named(name, scope)
        submodule = join(owner.stem, name)
        if layout.source(submodule) or layout.entries(submodule):
            return ModuleValue(submodule)
        return Missing(owner, name) if path and self.snapshot.provides(owner.stem, name) is False else None

    def _class_member(self, owner: Object, name: str) -> Value:
        if name.startswith("__") and not name.endswith("__") and name not in owner.cls.bindings:
            return Missing(owner, name, is_sure=False)
        lineage = self.lineage(owner.cls)
        known = [cls for cls in lineage if isinstance(cls, Scope)]
        is_sure = True
        for cls in lineage[owner.is_super :]:
            if not isinstance(cls, Scope):
                home, _, class_name = cls.dotted.partition(".") if cls else ("", "", "")
                builtin = getattr(_KNOWN_MODULES[home], class_name, None) if home in _KNOWN_MODULES else None
                if builtin and (hasattr(builtin, name) or (home == "enum" and name in ("name", "value"))):
                    return None
                is_sure &= builtin is not None
            elif name in cls.bindings:
                found = self.named(name, cls)
                if isinstance(found, Callee):
                    return _as_method(found, owner, is_sure and found.scope.parent is cls)
                is_nested_class = isinstance(found, Object) and not found.is_instance
                return found if is_nested_class and is_sure and not owner.may_be_subclass else None
        if hasattr(type, name) or any({"__getattr__", "__getattribute__"} & cls.bindings.keys() for cls in known):
            return None
        return Missing(owner, name, is_sure and not any(map(self._is_open, known)))

    def _may_have_more(self, cls: Scope) -> bool:
        """Whether the class may have members that no statement spells out."""
        module = self.snapshot.module(cls.path)
        nodes = walk_lines(cls.node, module.lines_with(_OPEN_CLASS)) if module else ()
        return is_customised(cls) or not _OPEN_CLASS.isdisjoint(map(last_name, nodes))

    def _constructor(self, owner: Object) -> Value:
        lineage = self.lineage(owner.cls)
        known = [cls for cls in lineage if isinstance(cls, Scope)]
        if any(isinstance(cls, External) and cls.dotted.endswith(_ENUMERATIONS) for cls in lineage):
            return None
        is_plain = self._builds_itself(owner.cls) and None not in lineage
        for cls in lineage:
            if not isinstance(cls, Scope) or not isinstance(cls.node, ast.ClassDef):
                return None
            if "__init__" in cls.bindings:
                found = self.member(replace(owner, is_instance=True), "__init__")
                return replace(found, is_sure=found.is_sure and is_plain) if isinstance(found, Callee) else None
            if is_record(cls.node):
                if any(a not in known and a != External("typing.NamedTuple") for a in lineage):
                    return None
                nodes = (a.node for a in reversed(self.lineage(cls)) if isinstance(a, Scope))
                signature = record_signature(node for node in nodes if isinstance(node, ast.ClassDef))
                is_stdlib = all(self._is_from_dataclasses(d, cls) for d in decorators(cls))
                return Callee(cls, signature, is_plain and is_stdlib, owner)
            if is_customised(cls):
                return None
        return None

    def _is_from_dataclasses(self, decorator: ast.expr, cls: Scope) -> bool:
        found = self.value(decorator.func if isinstance(decorator, ast.Call) else decorator, cls.parent or cls)
        return last_name(decorator) != "dataclass" or found == External("dataclasses.dataclass")

    def _builds_itself(self, cls: Scope) -> bool:
        known = (ancestor for ancestor in self.lineage(cls) if isinstance(ancestor, Scope))
        return not any("__new__" in ancestor.bindings or is_customised(ancestor) for ancestor in known)

    def _super(self, arguments: Sequence[ast.expr], scope: Scope) -> Value:
        parameters = scope.node.args.posonlyargs + scope.node.args.args if isinstance(scope.node, Function) else []
        found = _receiver(parameters[0], scope) if parameters else None
        if found is None or (arguments and last_name(arguments[0]) != found.cls.names[-1]):
            return None
        return replace(found, is_super=True, may_be_subclass=False)

    def _is_patched(self, name: str, scope: Scope) -> bool:
        module = self.snapshot.module(scope.path)
        return module is None or module.assigns_attribute(name)


def _receiver(parameter: ast.arg, scope: Scope) -> Object | None:
    function, cls = scope.node, scope.parent
    if not (isinstance(function, Function) and cls and cls.is_class):
        return None
    marks = set(map(last_name, function.decorator_list))
    if "staticmethod" in marks or parameter not in (function.args.posonlyargs + function.args.args)[:1]:
        return None
    is_instance = "classmethod" not in marks and function.name not in _CLASS_RECEIVERS
    return Object(cls, is_instance, True) if parameter.arg == ("self" if is_instance else "cls") else None


def _as_method(function: Callee, owner: Object, is_sure: bool) -> Callee | None:
    if not is_sure:
        return None
    marks = set(map(last_name, decorators(function.scope)))
    name = function.scope.names[-1]
    is_static = "staticmethod" in marks or name == "__new__"
    is_bound = not is_static and (owner.is_instance or "classmethod" in marks or name in _CLASS_RECEIVERS)
    return replace(function, signature=function.signature.bound() if is_bound else function.signature, receiver=owner)
