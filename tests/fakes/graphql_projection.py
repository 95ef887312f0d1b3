"""Answers a GraphQL query from plain dicts, with no schema.

A value in the graph is a scalar, a dict, a list, or a function of the field's arguments that returns one.
"""

import inspect

from graphql import FieldNode, GraphQLSyntaxError, OperationDefinitionNode, Undefined, parse
from graphql.utilities import value_from_ast_untyped


class QueryError(Exception):
    """Refuses the whole query."""


class FieldError(Exception):
    """Nulls one field. Takes the error's type and its message."""


def connection(nodes):
    def page(first=None, last=None, after=None):
        sizes = [size for size in (first, last) if size is not None]
        if len(sizes) != 1 or not 1 <= sizes[0] <= 100:
            raise QueryError("A connection needs either `first` or `last`, from 1 to 100")
        start = int(after or 0)
        end = min(start + first, len(nodes)) if first else len(nodes)
        start = start if first else max(start, end - last)
        info = {"hasNextPage": end < len(nodes), "hasPreviousPage": start > 0, "endCursor": str(end)}
        return {"nodes": nodes[start:end], "totalCount": len(nodes), "pageInfo": info}

    return page


def project(graph, query, variables):
    try:
        definitions = parse(query).definitions
    except GraphQLSyntaxError as error:
        raise QueryError(error.message) from error
    operations = [node for node in definitions if isinstance(node, OperationDefinitionNode)]
    if len(operations) != 1 or operations[0].operation.value not in graph:
        raise QueryError("The document must hold exactly one query or mutation")
    fragments = {node.name.value: node for node in definitions if node is not operations[0]}
    projection = _Projection(fragments, dict(_declared(operations[0], variables)))
    data = projection.select(graph[operations[0].operation.value], operations[0].selection_set, [])
    return {"data": data} | ({"errors": projection.errors} if projection.errors else {})


def _declared(operation, variables):
    for node in operation.variable_definitions or ():
        name = node.variable.name.value
        value = variables.get(name, node.default_value and value_from_ast_untyped(node.default_value))
        if value is None and node.type.kind == "non_null_type":
            raise QueryError(f"Variable ${name} was given no value")
        yield name, value


class _Projection:
    def __init__(self, fragments, variables):
        self.fragments, self.variables, self.errors = fragments, variables, []

    def select(self, value, selections, path):
        if isinstance(value, list):
            return [self.select(item, selections, [*path, index]) for index, item in enumerate(value)]
        if value is not None and isinstance(value, dict) != bool(selections):
            raise QueryError(f"Objects, and only objects, take a selection: {path}")
        if not isinstance(value, dict):
            return value
        result = {}
        for node in self._fields(selections, value.get("__typename")):
            key = (node.alias or node.name).value
            try:
                result[key] = self.select(self._resolve(value, node), node.selection_set, [*path, key])
            except FieldError as error:
                result[key] = None
                self.errors.append({"type": error.args[0], "message": error.args[1], "path": [*path, key]})
        return result

    def _fields(self, selections, typename):
        for node in selections.selections:
            if isinstance(node, FieldNode):
                yield node
                continue
            fragment = self.fragments[node.name.value] if node.kind == "fragment_spread" else node
            if not fragment.type_condition or fragment.type_condition.name.value == typename:
                yield from self._fields(fragment.selection_set, typename)

    def _resolve(self, parent, node):
        name = node.name.value
        if name not in parent:
            raise QueryError(f"Field '{name}' doesn't exist on type '{parent.get('__typename')}'")
        resolve = parent[name] if callable(parent[name]) else lambda: parent[name]
        given = {a.name.value: value_from_ast_untyped(a.value, self.variables) for a in node.arguments or ()}
        if any(value is Undefined for value in given.values()):
            raise QueryError(f"Field '{name}' uses a variable that is not declared")
        try:
            inspect.signature(resolve).bind(**given)
        except TypeError as error:
            raise QueryError(f"Field '{name}': {error}") from error
        return resolve(**given)
