"""Checks recorded traffic against GitHub's published API descriptions.

GITHUB_SCHEMAS_DIR names a folder with api.github.com.json from @octokit/openapi and schema.json from
@octokit/graphql-schema.
"""

import json
import os
import re
from functools import cache
from pathlib import Path

import graphql
from jsonschema import Draft4Validator

SCHEMAS = Path(folder) if (folder := os.environ.get("GITHUB_SCHEMAS_DIR")) else None
SPANS_SLASHES = ("path", "ref", "branch", "basehead")
CONSTRAINTS = ("type", "enum", "minimum", "maximum", "maxLength", "maxItems")


def schema_problems(requests):
    return [
        f"{request.method} {request.path}: {problem}"
        for request in requests
        for problem in (_graphql_problems if request.path == "/graphql" else _rest_problems)(request)
    ]


def _graphql_problems(request):
    operations, errors = _validated(request.body["query"])
    yield from (error.message for error in errors)
    for operation in operations:
        declared, given = operation.variable_definitions or (), request.body.get("variables") or {}
        coerced = graphql.get_variable_values(_graphql_schema(), declared, given)
        if isinstance(coerced, list):
            yield from (error.message for error in coerced)


@cache
def _graphql_schema():
    # The published schema fails graphql-core's own checks on a schema.
    return graphql.build_client_schema(json.loads((SCHEMAS / "schema.json").read_bytes()), assume_valid=True)


@cache
def _validated(query):
    try:
        document = graphql.parse(query)
    except graphql.GraphQLSyntaxError as error:
        return [], [error]
    operations = [node for node in document.definitions if isinstance(node, graphql.OperationDefinitionNode)]
    return operations, graphql.validate(_graphql_schema(), document)


def _rest_problems(request):
    method = request.method.lower()
    template, in_path = _route(method, request.path)
    if not template:
        yield "no such route"
        return
    operation = _openapi()["paths"][template][method]
    declared = {(p["in"], p["name"]): p for p in map(_resolved, operation.get("parameters", []))}
    for place, given in (("path", in_path), ("query", request.query)):
        for name, text in given.items():
            if (place, name) not in declared:
                yield f"unknown {place} parameter {name}"
                continue
            schema = _translated(declared[place, name]["schema"], True)
            yield from _mismatches(name, Draft4Validator(schema), _typed(text, schema))
    for (place, name), parameter in declared.items():
        if place == "query" and parameter.get("required") and name not in request.query:
            yield f"missing query parameter {name}"
    if request.body is not None or operation.get("requestBody", {}).get("required"):
        yield from _mismatches("body", _validator(template, method, None), request.body)
    if request.status and request.status < 300:
        if str(request.status) in operation["responses"]:
            yield from _mismatches("response", _validator(template, method, request.status), request.response)
        else:
            yield f"undocumented status {request.status}"


def _mismatches(what, validator, value):
    return [f"{what}{error.json_path[1:]}: {error.message[:200]}" for error in validator.iter_errors(value)]


def _typed(text, schema):
    if schema.get("type") == "integer" and text.isdecimal():
        return int(text)
    return {"true": True, "false": False}.get(text, text) if schema.get("type") == "boolean" else text


@cache
def _openapi():
    return json.loads((SCHEMAS / "api.github.com.json").read_bytes())


@cache
def _route(method, path):
    """The most literal template that fits the path, and the values of its parameters."""
    fits = []
    for template, operations in _openapi()["paths"].items():
        if method not in operations or not path.startswith(template.partition("{")[0]):
            continue
        parts = re.split(r"\{(.+?)\}", template)
        literals, names = parts[::2], parts[1::2]
        if not all(literal in path for literal in literals):
            continue
        groups = ["(.+)" if name in SPANS_SLASHES else "([^/]+)" for name in names]
        pattern = "".join(re.escape(text) + group for text, group in zip(literals, [*groups, ""], strict=True))
        if match := re.fullmatch(pattern, path):
            fits.append((len("".join(literals)), template, dict(zip(names, match.groups(), strict=True))))
    return max(fits)[1:] if fits else (None, None)


@cache
def _validator(template, method, status):
    """For the response with that status, or for the request body if it is None."""
    operation = _openapi()["paths"][template][method]
    part = _resolved(operation["responses"][str(status)] if status else operation.get("requestBody", {}))
    schema = part.get("content", {}).get("application/json", {}).get("schema", {"type": "null"})
    return Draft4Validator(_translated(schema, status is None))


def _resolved(node):
    while "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        node = _openapi()["components"][section][name]
    return node


def _translated(node, keep_required):
    """OpenAPI 3.0 as JSON Schema, with every object that lists its fields closed to others."""
    node = _flattened(node)
    schema = {key: node[key] for key in CONSTRAINTS if key in node}
    if keep_required and node.get("required"):
        schema["required"] = node["required"]
    if "items" in node:
        schema["items"] = _translated(node["items"], keep_required)
    if node.get("properties"):
        schema["properties"] = {k: _translated(v, keep_required) for k, v in node["properties"].items()}
        schema["additionalProperties"] = bool(node.get("additionalProperties"))
    if options := node.get("oneOf") or node.get("anyOf"):
        schema["anyOf"] = [_translated(option, keep_required) for option in options]
    if node.get("nullable"):
        for key, null in (("type", "null"), ("enum", None), ("anyOf", {"type": "null"})):
            if key in schema:
                schema[key] = [schema[key], null] if key == "type" else [*schema[key], null]
    return schema


def _flattened(node):
    node = _resolved(node)
    for part in map(_flattened, node.get("allOf", [])):
        properties = part.get("properties", {}) | node.get("properties", {})
        required = [*part.get("required", []), *node.get("required", [])]
        node = part | node | {"properties": properties, "required": required}
    return node
