#!/usr/bin/env bash
# Usage: store-runs.sh OUT [RUN...]
# Makes the named runs, or all, with the b3u on PATH, and stores each workspace with its
# trails as a txtar archive in OUT. Each release has an OUT under testdata/released.
set -euo pipefail -o noclobber
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
# Records hold the workspace's path, so it is a neutral one.
base=/tmp/example
mkdir "$base"
trap 'rm -rf "$base"' EXIT

b3u() { env -i PATH="$PATH" HOME="$base" B3U_HOME="$base/state" TZ=UTC b3u "$@" </dev/null; }

waits() { b3u "$@" || [ $? = 3 ]; }

begin() {
	cd "$base"
	find . -mindepth 1 -delete
	b3u -C ws init --example
	cd ws
	find . -type f -exec chmod a-x {} + # an archive holds no modes, and a verdict covers them
}

# store NAME COMMENT. Every file gets one more line feed, so that those without a
# last one survive too. A binary file is stored in Base64.
store() {
	cd "$base"
	{
		printf '%s\nMade by scripts/store-runs.sh, which adds a line feed to each file. Never edit it.\n' "$2"
		find . -type f | cut -c3- | LC_ALL=C sort | while read -r file; do
			if tr -d '\0' <"$file" | cmp -s - "$file"; then
				printf -- '-- %s --\n' "$file"
				cat "$file"
			else
				printf -- '-- %s.base64 --\n' "$file"
				base64 <"$file"
			fi
			echo
		done
	} >"$out/$1.txtar"
}

finished() {
	begin
	b3u ratify step.1 --yes
	b3u execute step.1 --yes
	b3u verify step.1
	store finished 'A step that was ratified, executed and verified.'
}

killed() {
	begin
	printf '%s\r\n' 'dag 1' \
		'node first tool_call' '  script = echo first >> ran; printf "no line end"; echo word=kept >> "$B3U_OUTPUT"' \
		'node fatal tool_call' '  script = echo "fatal $B3U_IN_FIRST_WORD" >> ran; [ -e spare ] || kill -KILL $PPID' \
		'node last tool_call' '  script = echo last >> ran' \
		'first -> fatal -> last' >killed.dag
	b3u execute killed.dag || [ $? = 137 ]
	# The record of children is binary, and its name holds a fingerprint of the running
	# system. With 0 there, it comes from another machine wherever it is opened.
	for record in .b3u/procs/children-1-*; do
		base64 <"$record" >".b3u/procs/children-1-0-${record#*children-1-*-}.base64"
		rm "$record"
	done
	store killed 'A graph with CRLF line ends, whose second node killed b3u with SIGKILL.'
}

waiting() {
	begin
	b3u ratify step.1 --yes
	waits execute step.1
	b3u approve step.1
	store waiting 'A step that waits at its gate, with an approval in the inbox.'
}

# The first reply is wrong, and the request for a repair fails once.
repairing() {
	begin
	cat >|b3u.fixtures.yaml <<'END'
"EXECUTE U1":
  - reply: |
      === FILE lib/greet.sh
      greet() { echo "Hello, ${1:-world}!"; }
      farewell() { echo "So long, ${1:-world}!"; }
      === END
    usage: {tokens_in: 900, tokens_out: 60}
  - contains: "got 'So long, Ada!'"
    error: the service is down
END
	b3u ratify step.1 --yes
	b3u execute step.1 --yes --repairs 2 || [ $? = 1 ]
	store repairing 'A step in its second round: the gate was red, and its output has yet to be answered.'
}

# A long file, a conventions file and a rehearsal: all that later requests treat differently.
asked() {
	begin
	echo 'Be brief.' >AGENTS.md
	seq -f '# note %g' 3000 >notes.sh
	sed -i 's/^"EXECUTE U1[^"]*"/"Add a farewell"/' b3u.fixtures.yaml
	waits ask 'Add a farewell to lib/greet.sh, as notes.sh says' --rehearse
	store asked 'An ask with no FILE, rehearsed, that waits at its gate.'
}

batch() {
	begin
	for name in a b c; do b3u -C "repos/$name" init --example; done
	rm -r repos/*/steps
	find repos -type f -exec chmod a-x {} +
	cat >change.dag <<'END'
dag 1
node context context_assembly
  files = lib/greet.sh
node propose provider_run
  prompt = EXECUTE U1: add a farewell
node review human_gate
node apply tool_call
  tool = apply
node oracle oracle_gate
context -> propose -> review -> apply -> oracle
END
	b3u batch change.dag repos/a --yes --max-tokens 100000
	waits batch change.dag 'repos/*' --max-tokens 100000
	b3u -C repos/b approve steps/change.dag
	store batch 'A batch with a budget: one workspace is done, one approved, and one waits.'
}

# The first release cannot make the runs below.

template() {
	begin
	mkdir data
	echo one >data/a.txt
	echo two >data/b.txt
	cat >copy.dag <<'END'
dag 1
template = true
params = NAME
node file tool_call
  script = echo "copying $NAME"; mkdir -p out; cp "data/$NAME.txt" out; echo "copy $NAME" >>../ran
  inputs = data/{{NAME}}.txt
  outputs = out/{{NAME}}.txt
  cache = true
END
	cat >release.dag <<'END'
dag 1
template = true
params = VERSION
node list tool_call
  script = echo 'names=["a","b"]' >>"$B3U_OUTPUT"; echo none= >>"$B3U_OUTPUT"
node copy graph
  each = NAME from list.out.names
  file = copy.dag
  with = NAME={{NAME}}
node nothing tool_call
  each = NAME from list.out.none
  script = false
node up tool_call
  script = echo up >>../ran
node ok human_gate
  question = Publish {{VERSION}}?
node publish oracle_gate
  script = echo "publish $VERSION" >>../ran
node down tool_call
  undoes = up
  script = echo down >>../ran
list -> nothing, copy -> up -> ok -> publish -> down
END
	b3u execute release.dag VERSION=1 --yes
	waits execute release.dag VERSION=2 --max-tokens 5000
	store template 'The second run of a template waits, with a clean-up to come, a stored request and a cache.'
}

edited() {
	begin
	cat >|b3u.fixtures.yaml <<'END'
Add a farewell:
  - {turn: 1, reply: "=== READ lib/greet.sh"}
  - turn: 2
    reply: |
      Here it is.
      === FILE lib/farewell.sh
      farewell() { echo Bye; }
      === END
      === FILE notes.txt
      unwanted
      === END
END
	waits ask 'Add a farewell'
	b3u edit .b3u/asks/*.dag --only lib/farewell.sh
	store edited 'An ask that explored, and whose proposal a person has edited.'
}

# Nothing listens at the provider's address, so the gateway records a request and its error.
agent() {
	begin
	mkdir -p ../.config/b3u
	cat >../.config/b3u/config.yaml <<'END'
providers: {gone: {type: openai, model: m, base_url: "http://127.0.0.1:1/v1", retries: 0}}
agents:
  mine:
    api: openai
    command: [bash, -c, 'curl -s -H "Authorization: Bearer $OPENAI_API_KEY" "$OPENAI_BASE_URL/chat/completions" -d "{\"messages\":[{\"role\":\"user\",\"content\":\"from the agent\"}]}"']
END
	b3u ask 'Add a farewell' --agent mine --provider gone || [ $? = 1 ]
	rm -r ../.config
	store agent 'An ask whose agent could not reach its provider.'
}

[ $# -gt 0 ] || set -- finished killed waiting repairing asked batch template edited agent
for run in "$@"; do "$run"; done
