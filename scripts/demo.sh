#!/usr/bin/env bash
# Takes the example workspace through ratify and execute, in a temporary folder
# with trails and configuration of its own. Needs b3u on PATH.
set -euo pipefail

dir=$(mktemp -d "${TMPDIR:-/tmp}/b3u-demo.XXXXXX")
export B3U_HOME=$dir/trails XDG_CONFIG_HOME=$dir/config
mkdir "$dir/workspace"
cd "$dir/workspace"

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

show b3u init --example
show b3u ratify step.1 --yes
show b3u execute step.1 --yes
show b3u diff step.1
show cat steps/step.1.execution.dag
grep -q '@verdict = pass' steps/step.1.execution.dag
printf '\nThe gate passed. The workspace is %s\n' "$PWD"
