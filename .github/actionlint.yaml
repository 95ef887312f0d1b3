paths:
  .github/workflows/decisis-jobs.yml:
    ignore:
      # actionlint 1.7.12 is older than GitHub's `$/` syntax.
      - 'specifying action "\$/\." in invalid format'
