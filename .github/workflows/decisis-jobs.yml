# The jobs behind the workflow that `decisis init` writes. See docs/github.md.
name: decisis

on:
  workflow_call:
    inputs:
      runs-on: {type: string, default: ubuntu-latest, description: The label of a Linux or macOS runner.}
      env: {type: string, description: "Environment variables that are not secret, one NAME=value a line."}
      app-client-id: {type: string, description: The client id of the GitHub App to post as.}
      # These are the Action's inputs, and action.yml describes them.
      provider: {type: string}
      model: {type: string}
      effort: {type: string}
      budget-usd: {type: string}
      timeout-s: {type: string}
      ignore: {type: string}
      skip-authors: {type: string}
      max-comments: {type: string}
      min-severity: {type: string}
      fail-on: {type: string}
      language: {type: string}
      verify: {type: string}
      upload-page: {type: string}
      learn: {type: string}
      learn-budget-usd: {type: string}
    secrets:
      ANTHROPIC_API_KEY: {required: false, description: "The API key, or a gateway's token."}
      AWS_BEARER_TOKEN_BEDROCK: {required: false, description: A Bedrock API key.}
      DECISIS_STATE_KEY: {required: false, description: Signs the summary in place of the API key.}
      DECISIS_EXTENDS_TOKEN: {required: false, description: Reads the private repository that `extends` names.}
      DECISIS_APP_KEY: {required: false, description: The private key of the GitHub App to post as.}

permissions: {}

env:
  HAS_APP_KEY: ${{ secrets.DECISIS_APP_KEY != '' }} # A step's `if` cannot read secrets.

jobs:
  # A queue holds one waiting job, and a newcomer cancels it. So only a maintainer's request for a review may join the
  # queue of reviews. This job only chooses the next one: decisis itself checks the author and reads the comment again.
  route:
    if: >-
      (github.event.issue.pull_request || github.event.pull_request) && github.event.comment.user.type == 'User' &&
      (contains(github.event.comment.body, '/decisis') || contains(github.event.comment.body, '@decisis') ||
      github.event.comment.in_reply_to_id)
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 5
    outputs:
      job: ${{ steps.choose.outputs.job }}
    steps:
      - name: Choose the job for this comment
        id: choose
        shell: bash
        env:
          TOKEN: ${{ github.token }}
        run: |
          author=$(jq -r '.comment.user.login | @uri' "$GITHUB_EVENT_PATH")
          url="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/collaborators/$author/permission"
          access=$(curl --silent --show-error --fail --max-time 20 --retry 2 --header @- "$url" \
            <<< "Authorization: Bearer $TOKEN" | jq -r .permission) || access=unknown

          # The first words to decisis decide. Code and quoted lines do not count.
          is_review=$(jq '.comment.body
            | gsub("(?m)```[\\s\\S]*?```|`[^`\n]*`|^ *>.*"; "")
            | [match("\\B[/@]decisis(?![\\w/-]).*"; "i").string][0] // ""
            | test("^.decisis(\\[bot\\])?[\\s:,]+(full[\\s-]+)?review\\b"; "i")' "$GITHUB_EVENT_PATH")

          case "$access $is_review" in
            "admin true" | "write true") echo "job=review" >> "$GITHUB_OUTPUT" ;;
            admin* | write* | unknown*) echo "job=talk" >> "$GITHUB_OUTPUT" ;;
            *) echo "The author has no write access, so the comment was left alone." ;;
          esac

  review:
    needs: route
    if: >-
      !cancelled() && (
      (github.event_name == 'pull_request' && (github.event.action != 'edited' || github.event.changes.base)) ||
      github.event_name == 'merge_group' || github.event.inputs.task == 'review' || needs.route.outputs.job == 'review')
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 30
    concurrency:
      group: >-
        decisis-review-${{ github.event.pull_request.number || github.event.issue.number ||
        github.event.inputs.pr || github.event.merge_group.head_sha }}
      # Only a push or a new base makes a running review stale.
      cancel-in-progress: ${{ github.event.action == 'synchronize' || github.event.action == 'edited' }}
    permissions: &reviewing
      contents: write # resolving fixed threads; the branches of `/decisis remember` and `/decisis fix`
      pull-requests: write # reviews and answers
      checks: write # the check `decisis`
      issues: read # linked issues
      statuses: read # failing commit statuses
    steps: &steps
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Set the caller's variables
        if: inputs.env
        shell: bash
        env:
          VARIABLES: ${{ inputs.env }}
        run: sed -E '/^[[:space:]]*(#|$)/d' <<< "$VARIABLES" >> "$GITHUB_ENV"

      - id: app
        if: env.HAS_APP_KEY == 'true'
        uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        with:
          client-id: ${{ inputs.app-client-id }}
          private-key: ${{ secrets.DECISIS_APP_KEY }}
          permission-contents: write
          permission-pull-requests: write
          permission-checks: write
          permission-issues: read
          permission-statuses: read

      # `$/.` is the Action at the root of this file's repository, at this file's commit. The runner refuses a bare `$/`.
      - id: decisis
        uses: $/.
        continue-on-error: true # The next step decides.
        env:
          DECISIS_JOB: review # All these jobs share one summary.
          AWS_BEARER_TOKEN_BEDROCK: ${{ secrets.AWS_BEARER_TOKEN_BEDROCK }}
          DECISIS_EXTENDS_TOKEN: ${{ secrets.DECISIS_EXTENDS_TOKEN }}
          DECISIS_STATE_KEY: ${{ secrets.DECISIS_STATE_KEY }}
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          github-token: ${{ steps.app.outputs.token || github.token }}
          check-run: true
          provider: ${{ inputs.provider }}
          model: ${{ inputs.model }}
          effort: ${{ inputs.effort }}
          budget-usd: ${{ inputs.budget-usd }}
          timeout-s: ${{ inputs.timeout-s }}
          ignore: ${{ inputs.ignore }}
          skip-authors: ${{ inputs.skip-authors }}
          max-comments: ${{ inputs.max-comments }}
          min-severity: ${{ inputs.min-severity }}
          fail-on: ${{ inputs.fail-on }}
          language: ${{ inputs.language }}
          verify: ${{ inputs.verify }}
          upload-page: ${{ inputs.upload-page }}
          learn: ${{ inputs.learn }}
          learn-budget-usd: ${{ inputs.learn-budget-usd }}

      # A concern fails the check `decisis` and not this job, which would stay red after the concern is dismissed.
      # A fork's run cannot report the check, so there the job fails in its place.
      - name: Fail unless the check has the result
        if: >-
          steps.decisis.outcome == 'failure' &&
          (!contains(fromJSON('["complete", "skipped"]'), steps.decisis.outputs.outcome) ||
          (github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository))
        shell: bash
        run: |
          echo "The step above and the job's summary say why decisis failed."
          exit 1

  # Other commands, questions and replies. They join no queue, so none of them is lost.
  talk:
    needs: route
    if: needs.route.outputs.job == 'talk'
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 60
    permissions: *reviewing
    steps: *steps

  learn:
    if: >-
      github.event_name == 'push' || github.event_name == 'schedule' ||
      github.event.inputs.task == 'learn' || github.event.inputs.task == 'history'
    runs-on: ${{ inputs.runs-on }}
    timeout-minutes: 120
    concurrency:
      group: decisis-learn
    permissions:
      contents: write # the ledger and the lessons' branches
      pull-requests: write # the lessons' pull requests
    steps: *steps
