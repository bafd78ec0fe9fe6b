#!/bin/sh
# Takes tickets from /work/tickets/new, runs an agent on each in its own clone and sandbox, and pushes the result.
# A ticket is a folder with the files "task" and, if it has variables, "env". Other people write both.
# Each step ends in a rename or can be done again, so a stop is the same as a crash: the next start goes on from there.
set -eu
: "${REPOSITORY:?set it to the URL of the repository}"
: "${AGENT:=claude --print --allowedTools Bash,Edit,Write}"
: "${PAUSE:=10}"
policy=$(dirname "$0")/ticket.yaml
tickets=/work/tickets jobs=/work/jobs logs=/work/logs

say() {
	echo "$(date -u +%FT%TZ) $*" | tee -a "$logs/conductor.log"
}

fail() {
	echo "$*"
	exit 1
}

# $GITHUB_TOKEN is a stand-in, which hedgerow swaps for the real one on its way to GitHub.
remote() {
	# shellcheck disable=SC2016
	git -c credential.helper='!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f' "$@"
}

# What fails here is not a ticket's fault, so tickets wait. At boot the network may not be up yet.
ready() {
	fault=$(hedgerow check --policy "$policy" 2>&1 && remote ls-remote "$REPOSITORY" HEAD 2>&1) && fault=
	[ -z "$fault" ] || [ "$fault" = "${last_fault-}" ] || say "waiting: $fault"
	last_fault=$fault
	[ -z "$fault" ]
}

# The agent gets "tree". Git never runs there with our rights: the commits come out as a bundle, into "ours".
clone() {
	rm -rf "$jobs/.part"
	remote clone --quiet --template= --bare --single-branch "$REPOSITORY" "$jobs/.part/ours"
	git clone --quiet --template= --no-hardlinks "$jobs/.part/ours" "$jobs/.part/tree"
	git -C "$jobs/.part/tree" checkout --quiet -b "ticket/$name"
	sync -f "$jobs"
	mv "$jobs/.part" "$job"
}

run_agent() {
	echo >>"$job/starts"
	[ "$(wc -l <"$job/starts")" -le 5 ] || fail "the agent was interrupted five times"
	[ -e "$ticket/env" ] || : >"$ticket/env"
	find .git -name '*.lock' -type f -exec rm -f {} + # left by a git that was killed
	# shellcheck disable=SC2086 # AGENT is a command with its arguments
	hedgerow run --policy "$policy" --audit-log "$logs/$name.audit" --untrusted-env-file "$ticket/env" -- $AGENT \
		<"$ticket/task"
	sync -f "$job"
	: >"$job/finished"
}

work() {
	[ ! -L "$ticket" ] || fail "the ticket is a link"
	[ -z "$(find "$ticket" -mindepth 1 ! -type f)" ] || fail "the ticket may hold only plain files"
	[ -d "$job" ] || clone
	cd "$job/tree"
	[ -e "$job/finished" ] || run_agent
	base=$(git -C "$job/ours" rev-parse HEAD)
	hedgerow run --home empty --timeout 10m -- git bundle create --quiet - "$base..HEAD" >"$job/bundle"
	tip=$(git -C "$job/ours" bundle unbundle "$job/bundle")
	remote -C "$job/ours" push --quiet "$REPOSITORY" "${tip%% *}:refs/heads/ticket/$name"
}

settle() {
	say "$name: $1"
	rm -rf "${tickets:?}/$1/$name"
	mv "$ticket" "$tickets/$1/"
}

attend() {
	name=${1##*/}
	case $name in *[!A-Za-z0-9_-]*) return 0 ;; esac
	ticket=$tickets/claimed/$name job=$jobs/$name
	ready || return 0
	if [ "$1" != "$ticket" ]; then
		[ ! -e "$ticket" ] || return 0
		rm -f "$job/starts" "$job/finished"
		mv "$1" "$ticket"
	fi
	say "$name: started"
	work >>"$logs/$name" 2>&1 & # as the condition of an "if", it would go on after an error
	if wait $!; then
		settle "done"
		rm -rf "$jobs/.part" && mv "$job" "$jobs/.part" && rm -rf "$jobs/.part"
	elif ready; then
		settle failed
	fi
}

mkdir -p "$tickets/new" "$tickets/claimed" "$tickets/done" "$tickets/failed" "$logs" "$jobs/.idle"
cd "$jobs/.idle"
# The shell takes a signal only while it waits. It is pid 1, so all else ends with it.
trap 'exit 0' TERM INT
while :; do
	for path in "$tickets"/claimed/* "$tickets"/new/*; do attend "$path"; done
	sleep "$PAUSE"
done &
wait $!
