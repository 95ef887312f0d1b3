"""The constructors that `dataclass` and `NamedTuple` write."""

import ast
from collections.abc import Iterable, Iterator

from decisis.analysis.python.code.signature import Parameter, Signature
from decisis.analysis.python.code.syntax import last_name


def is_record(node: ast.ClassDef) -> bool:
    return "NamedTuple" in map(last_name, node.bases) or any(
        last_name(decorator) == "dataclass" and _option(decorator, "init") is not False
        for decorator in node.decorator_list
    )


def record_signature(lineage: Iterable[ast.ClassDef]) -> Signature:
    """From a class and its ancestors, the most distant first."""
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
