id: sleep-in-coroutine
language: python
message: "`time.sleep` in a coroutine stops every other task on the event loop"
note: Nothing else on this loop runs until it returns. Await the loop's own sleep instead.
ignores: [tests/, test/, test_*.py, "*_test.py", docs/, examples/]
rule:
  pattern: time.sleep($$$)
  inside:
    kind: function_definition
    regex: ^async
    stopBy:
      any: [{kind: function_definition}, {kind: lambda}]
