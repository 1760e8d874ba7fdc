# Fails a pull request when an exact count gets worse, or when a timing does in paired runs.
# To copy it, change the three variables. docs/regressions.md explains the two gates.
name: Regression gate

on:
  pull_request:

permissions:
  contents: read

env:
  # The Cargo target that is the idbench command: --bin or --example, and its name.
  TARGET: --bin idbench
  SCENARIO: datasets/ci.toml
  BASELINE: reports/baseline.json

defaults:
  run:
    shell: bash

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          # The merge commit, and the base that is its first parent.
          fetch-depth: 2
          persist-credentials: false

      - name: Build the change and its base
        run: |
          read -ra target <<< "$TARGET"
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          build() {
            cargo build --release --locked --manifest-path "$1/Cargo.toml" "${target[@]}" --message-format json-render-diagnostics |
              jq -r 'select(.executable != null) | .executable' | xargs -I{} cp {} "$RUNNER_TEMP/$2"
          }
          export CARGO_TARGET_DIR="$RUNNER_TEMP/target"
          build . new
          # The shared folder saves building the dependencies twice; fresh times make Cargo build the base itself.
          git -C "$RUNNER_TEMP/base" ls-files -z | (cd "$RUNNER_TEMP/base" && xargs -0 touch)
          build "$RUNNER_TEMP/base" old

      - name: Exact counts against the baseline
        run: |
          "$RUNNER_TEMP/new" run "$SCENARIO" --out "$RUNNER_TEMP/results"
          "$RUNNER_TEMP/new" compare "$BASELINE" "$RUNNER_TEMP/results" --markdown | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Timings against the base, in pairs
        if: ${{ !cancelled() }}
        run: |
          "$RUNNER_TEMP/new" compare --paired "$RUNNER_TEMP/old" "$RUNNER_TEMP/new" --markdown | tee -a "$GITHUB_STEP_SUMMARY"
