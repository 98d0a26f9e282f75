#!/usr/bin/env bash
# Usage: fuzz.sh [TIME]. Runs every fuzz target for TIME, one after the other.
set -euo pipefail
cd "$(dirname "$0")/.."

# By default Go spends up to a minute on shrinking each new input, and tries none meanwhile.
failed=0
while IFS=: read -r file declaration; do
	echo "${declaration#func } in $file"
	go test "./$(dirname "$file")" -run '^$' -fuzz "^${declaration#func }\$" -fuzztime "${1:-2m}" -fuzzminimizetime 1s </dev/null | tail -n 20 || failed=1
done < <(git grep -Eo '^func Fuzz\w+' -- '*_test.go')
exit "$failed"
