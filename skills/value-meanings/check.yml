id: nan-comparison-js
language: javascript
message: A comparison with `NaN` has the same result for every value
note: "`NaN` equals nothing, not even itself. Use `Number.isNaN`."
ignores: [tests/, test/, "*.test.*", "*.spec.*"]
rule:
  kind: binary_expression
  all:
    - has: {field: operator, regex: '^[=!]==?$'}
    - has: {regex: '^(Number\.)?NaN$'}
---
id: nan-comparison-ts
language: typescript
message: A comparison with `NaN` has the same result for every value
note: "`NaN` equals nothing, not even itself. Use `Number.isNaN`."
ignores: [tests/, test/, "*.test.*", "*.spec.*"]
rule:
  kind: binary_expression
  all:
    - has: {field: operator, regex: '^[=!]==?$'}
    - has: {regex: '^(Number\.)?NaN$'}
