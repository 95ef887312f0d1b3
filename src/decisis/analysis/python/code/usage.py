"""The uses that a change may have broken: those that it wrote, and those of what it edited."""

from collections.abc import Iterator
from functools import cached_property

from decisis.analysis.python.code.comparison import Comparison
from decisis.analysis.python.code.public import is_sample
from decisis.analysis.python.code.reach import Reaches
from decisis.analysis.python.code.scopes import Scope, Use, uses
from decisis.analysis.python.code.syntax import last_name
from decisis.analysis.python.code.values import Object, Value

_MAX_FILES = 400
_CONSTRUCTING = {"__init__", "cls"}


class Usage:
    def __init__(self, code: Comparison) -> None:
        self._code = code
        self.reaches = Reaches(code)

    @cached_property
    def suspects(self) -> list[Use]:
        found: list[Use] = []
        for path in list(self._words)[: len(self._code.after) + _MAX_FILES]:
            module, scope = self._code.head.module(path), self._code.new.scope(path)
            if module and scope and self._code.is_comparable(path):
                found += uses(scope, sorted(self._code.touched(path).union(module.lines_with(self._words[path]))))
        return found

    @property
    def notices(self) -> tuple[str, ...]:
        rest = len(self._words) - len(self._code.after) - _MAX_FILES
        return (f"{rest} more Python files use what this change edits, and were not checked.",) if rest > 0 else ()

    def earlier(self, path: str, name: str) -> list[Use]:
        """The base's calls and reads of this name in a head file."""
        file = self._code.after.get(path)
        path = file.base_path if file else path
        module, scope = self._code.base.module(path), self._code.old.scope(path)
        found = uses(scope, module.lines_with([name])) if module and scope else ()
        return [use for use in found if last_name(use.node) == name]

    def overrides(self, owner: Object, name: str) -> Iterator[Value]:
        """What the name means on each subclass that the receiver could be."""
        if not owner.may_be_subclass:
            return
        new, origin = self._code.new, (owner.cls.path, owner.cls.names[0])
        for path in sorted({owner.cls.path, *self.reaches.of([origin])[origin].heirs})[:_MAX_FILES]:
            scope = new.scope(path)
            for cls in scope.classes() if scope else ():
                if owner.cls in new.lineage(cls)[1:]:
                    heir = Object(cls, owner.is_instance)
                    yield new.member(heir, name) if name else heir

    def counterpart(self, cls: Scope) -> Value:
        """A head class as it was at the base."""
        file = self._code.after.get(cls.path)
        scope = self._code.old.scope(file.base_path if file else cls.path)
        found = self._code.old.named(cls.names[0], scope) if scope else None
        for name in cls.names[1:]:
            found = self._code.old.member(found, name)
        return found

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        """By file, changed ones first, the words that mark a line as a suspect."""
        code = self._code
        found: dict[str, set[str]] = {path: set() for path in code.after}
        for origin, reach in self.reaches.of(code.edited).items():
            members = code.edited[origin]
            for path, names in reach.names.items():
                words = members - {""}
                if "" in members:
                    words |= names | _CONSTRUCTING
                path = (code.successor(path) or "") if path in code.before else path
                if path in found or any(word in code.head.text(path) for word in words):
                    found.setdefault(path, set()).update(words)
        return {p: words for p, words in found.items() if not code.is_ignored(p) and not is_sample(code.head.layout, p)}
