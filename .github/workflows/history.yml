name: Learn from history

# Studies past merges on several machines, which costs money. It needs the secret ANTHROPIC_API_KEY.
on:
  workflow_dispatch:
    inputs:
      history:
        description: How many merges and commits
        default: "200"
      learn-budget-usd:
        description: The most that each job may cost, if not the configured sum

permissions: {}

concurrency:
  group: decisis-history

env:
  DECISIS_LEARN_BUDGET_USD: ${{ inputs.learn-budget-usd }}
  HISTORY: ${{ inputs.history }}
  PYTHONPATH: src

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    permissions:
      contents: write # the ledger
      pull-requests: read # the reviews
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.13"
      - run: pip install --quiet --require-hashes --requirement requirements.txt
      - name: Study this shard
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GITHUB_TOKEN: ${{ github.token }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          : "${ANTHROPIC_API_KEY:?Add this secret to the repository.}"
          python -m decisis learn --history "$HISTORY" --shard "$SHARD"

  join:
    needs: shard
    if: ${{ !cancelled() }} # it takes up what a shard left unfinished
    runs-on: ubuntu-latest
    timeout-minutes: 300
    permissions:
      contents: write # the ledger and the lessons' branch
      pull-requests: write # the lessons' pull request
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.13"
      - run: pip install --quiet --require-hashes --requirement requirements.txt
      - name: Offer the lessons of all shards
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          : "${ANTHROPIC_API_KEY:?Add this secret to the repository.}"
          python -m decisis learn --history "$HISTORY"
