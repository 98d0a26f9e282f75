#!/usr/bin/env bash
# Usage: run.sh [DIR]. Makes six repositories in DIR, and has gofmt tidy them.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
dir=${1:-$(mktemp -d)}
mkdir -p "$dir"
cd "$dir"
cp "$here/gofmt.dag" .
PATH=$PATH:$(go env GOROOT)/bin

# repositories SOURCE NAME... gives each a lib.go that holds SOURCE.
repositories() {
	for name in "${@:2}"; do
		[ -d "repos/$name" ] && continue
		git init -q "repos/$name"
		printf 'package lib\n\n%s\n' "$1" >"repos/$name/lib.go"
		git -C "repos/$name" add lib.go
	done
}
repositories 'func Add(a,b int) int {return a+b}' billing mail search
repositories 'var  Retries=3' queue storage
repositories 'const Name = "tidy"' tidy

# Exit 3 means that a person is needed.
until b3u batch gofmt.dag 'repos/*'; do
	[ $? -eq 3 ] || exit 1
	if [ -t 0 ] && [ -t 2 ]; then
		b3u batch approve gofmt.dag 'repos/*'
	else # with no terminal, print the queue and approve what it showed
		queue=$(b3u batch approve gofmt.dag 'repos/*') || [ $? -eq 3 ]
		echo "$queue"
		ids=$(sed -n 's/^  b3u batch approve .* --digest //p' <<<"$queue" | paste -sd, -)
		b3u batch approve gofmt.dag 'repos/*' --digest "$ids"
	fi
done
echo "The repositories are in $PWD/repos"
