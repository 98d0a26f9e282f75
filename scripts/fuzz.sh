#!/usr/bin/env bash
# Usage: fuzz.sh [TIME]. Runs every fuzz target for TIME, one after the other.
set -euo pipefail
cd "$(dirname "$0")/.."

git grep -Eo '^func Fuzz\w+' -- '*_test.go' | while IFS=: read -r file declaration; do
	go test "./$(dirname "$file")" -run '^$' -fuzz "^${declaration#func }\$" -fuzztime "${1:-2m}" | tail -n 20
done
