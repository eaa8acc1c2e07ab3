#!/usr/bin/env bash
# Reviews what HEAD adds to a base branch, and prints the review.
#
#   review-diff.sh [BASE]
#
# Exits 0 if the change passes, 1 if the review found faults, and 2 if there is no review.
set -euo pipefail

diff=$(git diff "${1:-origin/main}...HEAD") || exit 2
if [ -z "$diff" ]; then
    echo "Nothing to review."
    exit 0
fi

prompt='Review the attached diff. Read the code around it, and report real faults, each with its
file and line. End with a line that is exactly "VERDICT: pass" or "VERDICT: fail".'

# Plan mode changes nothing. Without --trust, the branch's own settings cannot run code either.
# Status 3 is a limit or a refused call, and there may be a verdict all the same.
review=$(ken agent reviewer "$prompt" --mode plan --max-steps 30 --attach - <<<"$diff") ||
    [ $? -eq 3 ] || exit 2
printf '%s\n' "$review"

case $(tail -n 1 <<<"$review" | tr -d '*` \r') in
    VERDICT:pass) exit 0 ;;
    VERDICT:fail) exit 1 ;;
    *) echo "The review has no verdict." >&2 && exit 2 ;;
esac
