- id: decisis
  name: decisis
  description: The static review and the team's learned rules, on what is staged.
  entry: decisis hook pre-commit
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
