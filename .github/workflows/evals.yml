name: Evals

# Reviews the cases in evals/ on the live API, which costs money. It needs the secret ANTHROPIC_API_KEY.
on:
  workflow_dispatch:
    inputs:
      cases:
        description: Which cases
        type: choice
        options: [hard, dev]
        default: hard
      model:
        description: The model, if not the configured one
      compare:
        description: Also run these, such as "generalist no-verifier no-skills model=claude-opus-5-6"
      budget-usd:
        description: The most that one review may cost, if not the configured sum

permissions: {}

env:
  CASES: evals/${{ inputs.cases }}.jsonl
  PYTHONPATH: src

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    permissions:
      contents: read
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
      - name: Review and judge this shard
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          DECISIS_MODEL: ${{ inputs.model }}
          DECISIS_BUDGET_USD: ${{ inputs.budget-usd }}
          COMPARE: ${{ inputs.compare }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          : "${ANTHROPIC_API_KEY:?Add this secret to the repository.}"
          read -ra ways <<< "$COMPARE"
          python -m decisis eval "$CASES" --shard "$SHARD" --results "$RUNNER_TEMP/results" "${ways[@]/#/--compare=}"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/results
          overwrite: true

  join:
    needs: shard
    if: ${{ !cancelled() }} # the cases of a shard that failed are counted as failed
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.13"
      - run: pip install --quiet --require-hashes --requirement requirements.txt
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/run/results
          merge-multiple: true
      - name: Score all shards as one run
        env:
          RUN: ${{ runner.temp }}/run
        run: |
          python -m decisis eval join "$CASES" "$RUN/results" --format json > "$RUN/scores.json" || true
          python -m decisis eval join "$CASES" "$RUN/results" --chart "$RUN/chart.svg"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: evals
          path: ${{ runner.temp }}/run
          overwrite: true
