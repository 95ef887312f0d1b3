name: decisis
description: Reviews a pull request with three Claude reviewers and a verifier, posts one review, and learns on merge.
branding:
  icon: check-circle
  color: purple

# An input that is left empty falls back to .decisis/config.yml, then to its default.
inputs:
  anthropic-api-key:
    description: The Anthropic API key. Needed unless `model` is `none`, or the model is reached in another way.
  provider:
    description: Who runs the model, anthropic, bedrock or vertex. Regions and credentials go in the step's `env`.
  github-token:
    description: The token that reads the pull request and posts the review.
    default: ${{ github.token }}
  pr:
    description: On workflow_dispatch, the pull request's number. By default the workflow's own input `pr`.
  task:
    description: On workflow_dispatch, review, learn or history. By default the workflow's own input `task`.
  model:
    description: The model, or `none` for the static review alone.
  effort:
    description: low, medium, high, xhigh or max.
  budget-usd:
    description: The most that one review may cost, in dollars.
  timeout-s:
    description: The longest that the checks and models may take, in seconds.
  ignore:
    description: Paths to leave out, one gitignore pattern a line.
  skip-authors:
    description: Authors whose pull requests are reviewed only on request, separated by commas or lines.
  max-comments:
    description: The most inline comments in a review. The rest go into the summary.
  min-severity:
    description: The least severity to report, blocker, important or nit.
  fail-on:
    description: Fail the job on a concern of this severity or above. By default none does.
  language:
    description: The language of the comments.
  verify:
    description: "`false` skips the verifier and labels concerns unverified."
  check-run:
    description: "`true` reports the result as a check run on the pull request's head. Needs `checks: write`."
  findings:
    description: Other tools' SARIF or rdjson files, one path a line. Reviewers will not repeat them.
  upload-page:
    description: "`true` uploads the run, with every tool call, as one HTML file among the job's artifacts. Not on Enterprise Server."
  learn:
    description: How lessons arrive, pr, commit or off.
  learn-budget-usd:
    description: The most that one learning run may cost, in dollars.

outputs:
  outcome:
    description: complete, partial, skipped or failed.
    value: ${{ steps.decisis.outputs.outcome }}
  mode:
    description: model or static.
    value: ${{ steps.decisis.outputs.mode }}
  concerns:
    description: The number of concerns.
    value: ${{ steps.decisis.outputs.concerns }}
  blockers:
    description: How many of them are blockers.
    value: ${{ steps.decisis.outputs.blockers }}
  cost-usd:
    description: What the run cost. Empty when the model's price is unknown.
    value: ${{ steps.decisis.outputs.cost-usd }}
  report:
    description: The path of the JSON report.
    value: ${{ steps.decisis.outputs.report }}
  page:
    description: The path of the run as one HTML file.
    value: ${{ steps.decisis.outputs.page }}

runs:
  using: composite
  steps:
    - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      with:
        version: 0.12.4 # The newest whose checksums this setup-uv holds. It would install a later one unverified.
        working-directory: ${{ github.action_path }}
        enable-cache: false
        # uv comes from github.com, where an Enterprise Server's token must not go.
        github-token: ${{ github.server_url == 'https://github.com' && github.token || '' }}

    # Nothing here looks at the workspace, which may hold the pull request's code.
    - name: Install decisis
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        INPUT_PROVIDER: ${{ inputs.provider }}
      run: |
        pins=(-r requirements.txt)
        provider=$(tr -d '[:space:]' <<< "${INPUT_PROVIDER:-${DECISIS_PROVIDER:-}}" | tr '[:upper:]' '[:lower:]')
        case "$provider" in bedrock | vertex) pins+=(-r "requirements-$provider.txt") ;; esac
        home="$RUNNER_TEMP/decisis-venv"
        uv venv --quiet --no-config --no-project --clear --python '>=3.11,<3.15' "$home"
        uv pip install --quiet --no-config --python "$home" --no-deps --require-hashes --only-binary :all: "${pins[@]}"
        packages=$("$home/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
        echo "$PWD/src" > "$packages/decisis.pth"

    - name: Run decisis
      id: decisis
      shell: bash
      env:
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_PR: ${{ inputs.pr }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_EFFORT: ${{ inputs.effort }}
        INPUT_BUDGET_USD: ${{ inputs.budget-usd }}
        INPUT_TIMEOUT_S: ${{ inputs.timeout-s }}
        INPUT_IGNORE: ${{ inputs.ignore }}
        INPUT_SKIP_AUTHORS: ${{ inputs.skip-authors }}
        INPUT_MAX_COMMENTS: ${{ inputs.max-comments }}
        INPUT_MIN_SEVERITY: ${{ inputs.min-severity }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_LANGUAGE: ${{ inputs.language }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_CHECK_RUN: ${{ inputs.check-run }}
        INPUT_FINDINGS: ${{ inputs.findings }}
        INPUT_LEARN: ${{ inputs.learn }}
        INPUT_LEARN_BUDGET_USD: ${{ inputs.learn-budget-usd }}
        DECISIS_MATRIX: ${{ toJSON(matrix) }} # Each job of a matrix keeps its own state.
        MALLOC_ARENA_MAX: 1 # Or each thread would keep the memory of the largest file it has parsed.
      # -B, because no later run would read the bytecode of some 2,000 modules.
      run: exec "$RUNNER_TEMP/decisis-venv/bin/python" -B -I -m decisis action

    - if: ${{ !cancelled() && inputs.upload-page == 'true' && steps.decisis.outputs.page }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: decisis-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_attempt }}
        path: ${{ steps.decisis.outputs.page }}
        overwrite: true
