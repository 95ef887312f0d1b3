name: decisis

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, edited]
  merge_group:
  issue_comment: # zizmor: ignore[dangerous-triggers] a command needs write access, and a fork's code is only read
    types: [created]
  pull_request_review_comment:
    types: [created]
  push:
    branches: [main]
  schedule:
    - cron: "17 4 * * *" # learns from the merges that a push missed
  workflow_dispatch:
    inputs:
      task: {description: What to do, type: choice, options: [review, learn, history], default: review}
      pr: {description: Number of the pull request}

jobs:
  run:
    uses: OWNER/REPO/.github/workflows/decisis-jobs.yml@REF
    permissions:
      contents: write # branches for lessons and fixes; resolving fixed threads
      pull-requests: write # reviews and answers
      checks: write # the check `decisis`
      issues: read # linked issues
      statuses: read # failing commit statuses
    with:
      fail-on: blocker # the least severity that fails the check `decisis`
    secrets:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
