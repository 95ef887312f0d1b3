"""The part of JSON Schema that strict tools and `output_config.format` accept."""

import re

from tests.fakes.anthropic_steps import require

KEYWORDS = {
    *("type", "enum", "const", "anyOf", "allOf", "$ref", "$defs", "definitions", "default", "required"),
    *("properties", "additionalProperties", "items", "minItems", "pattern", "format", "title", "description"),
}
TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")
COMPLEX_PATTERN = re.compile(r"\\[1-9bBk]|\(\?<?[=!]")
REASONING = {"reasoning", "thinking", "trace"}


def check_strict(body):
    tools = [tool["input_schema"] for tool in body.get("tools", []) if tool.get("strict")]
    require(len(tools) <= 20, "more than 20 strict tools")
    optional = unions = 0
    for root in [*tools, *_formats(body)]:
        for node in _walk(root):
            _check_node(node)
        _check_references(root, root, ())
        for node in _walk(root):
            properties = node.get("properties", {})
            optional += len(properties.keys() - set(node.get("required", [])))
            unions += sum("anyOf" in p or isinstance(p.get("type"), list) for p in properties.values())
    require(optional <= 24, "more than 24 optional properties in strict schemas")
    require(unions <= 16, "more than 16 union-typed properties in strict schemas")


def reasoning_properties(body):
    """The properties, in any schema, that ask the model for its reasoning."""
    roots = [*(tool["input_schema"] for tool in body.get("tools", [])), *_formats(body)]
    names = {name.lower() for root in roots for node in _walk(root) for name in node.get("properties", {})}
    return sorted(names & REASONING)


def _formats(body):
    shape = body.get("output_config", {}).get("format")
    return [shape["schema"]] if shape else []


def _walk(node, maps=("properties", "$defs", "definitions")):
    if not isinstance(node, dict):
        return
    yield node
    named = [child for key in maps for child in node.get(key, {}).values()]
    for child in [*named, *node.get("anyOf", []), *node.get("allOf", []), node.get("items")]:
        yield from _walk(child, maps)


def _check_node(node):
    require(node.keys() <= KEYWORDS, f"unsupported schema keywords: {sorted(node.keys() - KEYWORDS)}")
    types = node["type"] if isinstance(node.get("type"), list) else [node.get("type", "null")]
    require(all(name in TYPES for name in types), f"unsupported schema type: {types}")
    if "object" in types or "properties" in node:
        require(node.get("additionalProperties") is False, "additionalProperties must be false")
    require(not ("anyOf" in node and node.keys() & {"type", "properties"}), "anyOf must stand alone")
    values = [*node.get("enum", []), node.get("const")]
    require(not any(isinstance(value, dict | list) for value in values), "enum and const take scalars only")
    require(node.get("minItems", 0) in (0, 1), "minItems must be 0 or 1")
    require(node.get("format", "date") in FORMATS, f"unsupported format: {node.get('format')}")
    pattern = node.get("pattern", "")
    require(not COMPLEX_PATTERN.search(pattern.replace("\\\\", "_")), f"unsupported pattern: {pattern}")


def _check_references(node, root, trail):
    for reference in [child["$ref"] for child in _walk(node, ("properties",)) if "$ref" in child]:
        require(reference.startswith("#"), f"external $ref: {reference}")
        require(reference not in trail, f"recursive schema: {reference}")
        target = root
        for key in reference.split("/")[1:]:
            require(key in target, f"unresolved $ref: {reference}")
            target = target[key]
        _check_references(target, root, (*trail, reference))
