"""What an expression can be known to stand for."""

import ast
from dataclasses import dataclass

from decisis.analysis.python.code.scopes import Scope
from decisis.analysis.python.code.signature import Signature
from decisis.analysis.python.code.syntax import last_name

# These leave alone which calls fit and which members exist.
_PLAIN_DECORATORS = {
    *("staticmethod", "classmethod", "abstractmethod", "final", "override", "no_type_check", "deprecated"),
    *("contextmanager", "asynccontextmanager", "cache", "lru_cache"),
    *("dataclass", "total_ordering", "runtime_checkable"),
}


@dataclass(frozen=True, slots=True)
class ModuleValue:
    stem: str


@dataclass(frozen=True, slots=True)
class Foreign:
    dotted: str


@dataclass(frozen=True, slots=True)
class Object:
    """A class of the repository, or an instance of one."""

    cls: Scope
    is_instance: bool = False
    may_be_subclass: bool = False  # As `self` and `cls` may.
    is_super: bool = False


@dataclass(frozen=True, slots=True)
class Callee:
    scope: Scope  # The function's; for a generated constructor, the class's.
    signature: Signature  # As the caller sees it.
    is_sure: bool
    receiver: Object | None = None

    @property
    def name(self) -> str:
        return ".".join(self.scope.names).removesuffix(".__init__")

    def __str__(self) -> str:
        return f"{self.name}{self.signature}"


@dataclass(frozen=True, slots=True)
class Missing:
    owner: ModuleValue | Object
    name: str
    is_sure: bool = True


Value = ModuleValue | Foreign | Object | Callee | Missing | None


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
