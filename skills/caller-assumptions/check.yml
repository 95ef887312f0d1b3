id: raised-not-implemented
language: python
message: "`NotImplemented` is not an exception, so this raises `TypeError`"
note: Callers that catch `NotImplementedError` will not catch it. Raise that, or return `NotImplemented` from an operator.
rule:
  kind: identifier
  regex: ^NotImplemented$
  inside:
    any:
      - kind: raise_statement
      - {kind: call, inside: {kind: raise_statement}}
fix: NotImplementedError
---
id: comma-missing-in-all
language: python
message: Two names in `__all__` lack a comma between them, and become one
note: Neither is exported, and a star import of this module raises `AttributeError`.
rule:
  kind: concatenated_string
  inside:
    any: [{kind: list}, {kind: tuple}]
    inside:
      has: {field: left, regex: ^__all__$}
