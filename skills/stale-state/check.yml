id: mutated-default
language: python
message: The default of `$NAME` is one object shared by all calls, and this function changes it
note: >-
  A default is created once, when the function is defined. What one call puts into it is still there in the next
  call that leaves the argument out. Default to `None` and create the value inside.
ignores: [tests/, test/, test_*.py]
rule:
  any:
    - pattern: $NAME.append($$$)
    - pattern: $NAME.extend($$$)
    - pattern: $NAME.update($$$)
  inside:
    kind: function_definition
    stopBy: end
    has:
      field: parameters
      has:
        all:
          - any: [{kind: default_parameter}, {kind: typed_default_parameter}]
          - has: {field: name, pattern: $NAME}
          - has: {field: value, regex: '^(\[\]|\{\})$'}
    not:
      has:
        stopBy: end
        kind: assignment
        has: {field: left, pattern: $NAME}
constraints:
  NAME:
    not: {regex: '^_|cache|memo'}
