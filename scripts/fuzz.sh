#!/usr/bin/env bash
# Usage: fuzz.sh [TIME]. Runs every fuzz target for TIME, one after the other.
set -euo pipefail
cd "$(dirname "$0")/.."

# By default Go spends up to a minute on shrinking each new input, and tries none meanwhile.
fuzz() { go test "./$(dirname "$file")" -run '^$' -fuzz "^$target\$" -fuzztime "$time" -fuzzminimizetime 5x </dev/null 2>&1; }

time=${1:-2m}
failed=0
while IFS=: read -r file declaration; do
	target=${declaration#func }
	echo "$target in $file"
	if ! output=$(fuzz); then
		# Go now and then reports the end of its own time as a failure, with no input to blame.
		[[ $output == *"context deadline exceeded"* && $output != *"Failing input"* ]] && output=$(fuzz) || failed=1
	fi
	tail -n 20 <<<"$output"
done < <(git grep -Eo '^func Fuzz\w+' -- '*_test.go')
exit "$failed"
