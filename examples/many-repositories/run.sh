#!/usr/bin/env bash
# Usage: run.sh [COUNT [DIR]]. Makes COUNT repositories in DIR, and changes them all.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
count=${1:-12}
dir=${2:-$(mktemp -d)}
if ! [[ $count =~ ^[1-9][0-9]*$ ]]; then
	echo "usage: $0 [COUNT [DIR]], where COUNT is 1 or more" >&2
	exit 2
fi
mkdir -p "$dir"
cd "$dir"
cp "$here/security-contact.dag" .
export B3U_PROVIDER=mock B3U_MOCK_FIXTURES=$here/replies.yaml

for ((i = 1; i <= count; i++)); do
	repo=repos/service-$i
	[ -d "$repo" ] && continue
	git init -q --bare "remotes/service-$i.git"
	git init -q -b main "$repo"
	git -C "$repo" config user.name Example
	git -C "$repo" config user.email example@example.com
	git -C "$repo" remote add origin "$PWD/remotes/service-$i.git"
	# The files differ in their titles, and still their diffs are the same.
	cat >"$repo/SECURITY.md" <<-END
		# Security of service-$i

		Only the latest release gets fixes.
		Do not open a public issue.

		Report vulnerabilities to ops@example.com.
	END
	git -C "$repo" add SECURITY.md
	git -C "$repo" commit -qm "Add a security policy"
done

# Exit 3 means that a person is needed: first for the diff, then for the push.
until b3u batch security-contact.dag 'repos/*'; do
	[ $? -eq 3 ] || exit 1
	if [ -t 0 ] && [ -t 2 ]; then
		b3u batch approve security-contact.dag 'repos/*'
	else # with no terminal, print the queue and approve what it showed
		queue=$(b3u batch approve security-contact.dag 'repos/*') || [ $? -eq 3 ]
		echo "$queue"
		ids=$(sed -n 's/^  b3u batch approve .* --digest //p' <<<"$queue" | paste -sd, -)
		b3u batch approve security-contact.dag 'repos/*' --digest "$ids"
	fi
done
git -C remotes/service-1.git log --stat -1 security-contact --
echo "The repositories and their remotes are in $PWD"
