# Save as .github/workflows/review.yml, and review-diff.sh as .ci/review-diff.sh.
# Set the secret ANTHROPIC_API_KEY, and the variable KENNING to the git+https:// address of Kenning.
name: Review
on: pull_request
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      KENNING: ${{ vars.KENNING }}
      BASE: origin/${{ github.base_ref }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install
        run: pipx install "$KENNING"
      - name: Review
        shell: bash
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: .ci/review-diff.sh "$BASE" | tee -a "$GITHUB_STEP_SUMMARY"
