name: decisis

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]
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
      task:
        description: What to do
        type: choice
        options: [review, learn]
        default: review
      pr:
        description: Number of the pull request

permissions: {}

jobs:
  review:
    if: >-
      github.event_name == 'pull_request' || inputs.task == 'review' ||
      ((github.event.issue.pull_request || github.event.pull_request) && github.event.comment.user.type == 'User' &&
      (startsWith(github.event.comment.body, '/decisis review') || startsWith(github.event.comment.body, '/decisis full')))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: decisis-review-${{ github.event.pull_request.number || github.event.issue.number || inputs.pr }}
      cancel-in-progress: ${{ github.event.action == 'synchronize' }} # only a push makes a running review stale
    permissions:
      contents: read # the code
      pull-requests: write # the review and the summary
      issues: read # linked issues
      checks: read # failing checks
      statuses: read # failing commit statuses
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/REPO@REF
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}

  talk:
    if: >-
      (github.event.issue.pull_request || github.event.pull_request) && github.event.comment.user.type == 'User' &&
      (startsWith(github.event.comment.body, '/decisis') || github.event.comment.in_reply_to_id) &&
      !startsWith(github.event.comment.body, '/decisis review') && !startsWith(github.event.comment.body, '/decisis full')
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # the branches of `/decisis remember` and `/decisis fix`
      pull-requests: write # answers
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/REPO@REF
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}

  learn:
    if: ${{ github.event_name == 'push' || github.event_name == 'schedule' || inputs.task == 'learn' }}
    runs-on: ubuntu-latest
    timeout-minutes: 120
    concurrency:
      group: decisis-learn
    permissions:
      contents: write # the ledger and the lessons' branches
      pull-requests: write # the lessons' pull requests
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/REPO@REF
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
