#!/usr/bin/env bash
# Installs the Claude Code release that the integration tests are written
# against into DIR, and prints the program's full path:
#
#   B3U_TEST_CLAUDE=$(scripts/install-claude-code.sh /tmp/claude-code)
set -euo pipefail

version=2.1.358

if [ $# -ne 1 ]; then
	echo "usage: $0 DIR" >&2
	exit 2
fi
mkdir -p -- "$1"
dir=$(CDPATH='' cd -- "$1" && pwd -P)

# Install scripts stay off, so nothing of the package runs here. The program
# itself comes in a package for this platform, which npm picks.
npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --save-exact \
	"@anthropic-ai/claude-code@$version" >&2

for program in "$dir"/node_modules/@anthropic-ai/claude-code-*/claude; do
	if [ -x "$program" ]; then
		echo "$program"
		exit 0
	fi
done
echo "$0: npm installed no Claude Code program for this platform in $dir; optional dependencies must be enabled" >&2
exit 1
