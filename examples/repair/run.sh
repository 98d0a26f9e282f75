#!/usr/bin/env bash
# Usage: run.sh [DIR]. Repairs a proposal before its review, in a copy of workspace/.
set -euo pipefail

dir=${1:-$(mktemp -d)}
mkdir -p "$dir"
cp -R "$(dirname "$0")/workspace/." "$dir"
cd "$dir"

b3u ratify step.1 --yes
status=0
b3u execute step.1 --rehearse --repairs 2 || status=$?
if [ "$status" -eq 3 ]; then # no terminal, so the gate waits
	b3u diff step.1
	b3u approve step.1
	b3u execute step.1 --rehearse --repairs 2
elif [ "$status" -ne 0 ]; then
	exit "$status"
fi
b3u status step.1
echo "The workspace is $PWD"
