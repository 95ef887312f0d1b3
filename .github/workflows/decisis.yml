name: decisis

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review]
  workflow_dispatch:
    inputs:
      pr:
        description: Number of the pull request to review
        required: true

permissions: {}

jobs:
  review:
    if: ${{ !github.event.pull_request.draft }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency:
      group: decisis-review-${{ github.event.pull_request.number || inputs.pr }}
      cancel-in-progress: true
    permissions:
      contents: read # the code
      pull-requests: write # the review and the summary
      issues: read # linked issues
      checks: read # failing checks
      statuses: read # failing commit statuses
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # The released decisis reviews the change. A pull request's own code never gets the key.
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] the checkout above decides which commit runs
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
