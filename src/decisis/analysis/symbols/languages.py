"""What each language calls its definitions, calls and imports. A further language is one more entry."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from posixpath import splitext
from typing import Literal

Role = Literal["function", "type", "value", "block"]


@dataclass(frozen=True)
class Language:
    """The strings are node kinds of the ast-grep grammar, which rejects a kind that it does not have."""

    grammar: str
    family: str  # Files of one family can use each other's names.
    definitions: Mapping[str, Role]  # A block is a call that takes a title and a callback.
    names: tuple[str, ...]
    calls: tuple[str, ...]
    imports: tuple[str, ...]
    lambdas: tuple[str, ...]  # A value that holds one of these is a function.
    wrappers: tuple[str, ...] = ()  # These count as the start of the definition inside them.
    name_fields: Mapping[str, str] = field(default_factory=dict)  # Where the field is not "name".
    constructor: str = ""
    repairs: tuple[tuple[str, str], ...] = ()  # Rewrites of valid code that the grammar misreads. They keep lines.


PYTHON = Language(
    grammar="python",
    family="python",
    definitions={"function_definition": "function", "class_definition": "type", "assignment": "value"},
    names=("identifier",),
    calls=("call",),
    imports=("import_statement", "import_from_statement"),
    lambdas=("lambda",),
    wrappers=("decorated_definition",),
    name_fields={"assignment": "left"},
    constructor="__init__",
)
GO = Language(
    grammar="go",
    family="go",
    definitions={
        **dict.fromkeys(("function_declaration", "method_declaration", "method_elem"), "function"),
        **dict.fromkeys(("type_spec", "type_alias"), "type"),
        **dict.fromkeys(("var_spec", "const_spec", "field_declaration"), "value"),
    },
    names=("identifier", "field_identifier", "type_identifier"),
    calls=("call_expression",),
    imports=("import_declaration",),
    lambdas=("func_literal",),
)
JAVASCRIPT = Language(
    grammar="javascript",
    family="javascript",
    definitions={
        **dict.fromkeys(("function_declaration", "generator_function_declaration", "method_definition"), "function"),
        **dict.fromkeys(("variable_declarator", "assignment_expression"), "value"),
        "class_declaration": "type",
        "field_definition": "value",
        "call_expression": "block",
    },
    names=(
        "identifier",
        "property_identifier",
        "private_property_identifier",
        "shorthand_property_identifier",
        "shorthand_property_identifier_pattern",
    ),
    calls=("call_expression", "new_expression"),
    imports=("import_statement", "export_clause"),
    lambdas=("arrow_function", "function_expression", "generator_function"),
    wrappers=("export_statement",),
    name_fields={"assignment_expression": "left", "field_definition": "property"},
    constructor="constructor",
)
TYPESCRIPT = replace(
    JAVASCRIPT,
    grammar="typescript",
    definitions={
        **{kind: role for kind, role in JAVASCRIPT.definitions.items() if kind != "field_definition"},
        **dict.fromkeys(("function_signature", "method_signature", "abstract_method_signature"), "function"),
        **dict.fromkeys(("abstract_class_declaration", "interface_declaration", "internal_module"), "type"),
        **dict.fromkeys(("type_alias_declaration", "enum_declaration"), "type"),
        **dict.fromkeys(("public_field_definition", "property_signature"), "value"),
    },
    names=(*JAVASCRIPT.names, "type_identifier"),
    repairs=(
        (r"\bexport type \*", "export *"),
        # A generic call signature after a member that ends without a semicolon.
        (r"(?<=[\w>\])'\"}])(?=(?:\n[ \t]*+(?:(?://|/?\*).*+)?){1,60}+<)", ";"),
    ),
)

_BY_SUFFIX = {
    **dict.fromkeys((".py", ".pyi"), PYTHON),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), TYPESCRIPT),
    ".tsx": replace(TYPESCRIPT, grammar="tsx"),
    ".go": GO,
}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(splitext(path)[1])
