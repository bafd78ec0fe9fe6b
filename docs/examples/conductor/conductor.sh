#!/bin/sh
# Takes tickets from /work/tickets/new, runs an agent on each in its own worktree and sandbox, and pushes the result.
# A ticket is a folder with the files "task" and, if it has variables, "env". Other people write both.
set -eu
: "${REPOSITORY:?set it to the URL of the repository}"
: "${AGENT:=claude --print --allowedTools Bash,Edit,Write}"
: "${PAUSE:=10}"
policy=$(dirname "$0")/ticket.yaml
tickets=/work/tickets
repo=/work/repo.git

# $GITHUB_TOKEN is a stand-in, which hedgerow swaps for the real one on its way to GitHub.
remote() {
	# shellcheck disable=SC2016
	git -C "$repo" -c credential.helper='!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f' "$@"
}

# Git never runs here in a worktree that an agent has had, so nothing left there can run with our rights.
work_on() {
	ticket=$tickets/claimed/$1 tree=/work/trees/$1 branch=ticket/$1
	[ ! -L "$ticket" ] && [ -z "$(find "$ticket" -mindepth 1 ! -type f)" ] || return
	[ -e "$ticket/env" ] || : >"$ticket/env"
	remote fetch --quiet "$REPOSITORY" HEAD && base=$(git -C "$repo" rev-parse FETCH_HEAD) || return
	git -C "$repo" worktree add --quiet -B "$branch" "$tree" "$base" || return
	# shellcheck disable=SC2086 # AGENT is a command with its arguments
	(cd "$tree" && exec hedgerow run --policy "$policy" --untrusted-env-file "$ticket/env" -- $AGENT) <"$ticket/task" ||
		return
	[ "$(git -C "$repo" rev-parse "refs/heads/$branch")" != "$base" ] &&
		remote push --quiet "$REPOSITORY" "refs/heads/$branch"
}

settle() {
	rm -rf "/work/trees/$1" "${tickets:?}/$2/$1"
	git -C "$repo" worktree prune
	mv "$tickets/claimed/$1" "$tickets/$2/"
	echo "$1: $2"
}

trap exit TERM INT
mkdir -p "$tickets/new" "$tickets/claimed" "$tickets/done" "$tickets/failed" /work/logs /work/trees
[ -d "$repo" ] || git init --quiet --bare "$repo"
for path in "$tickets"/claimed/*; do
	[ ! -e "$path" ] || settle "${path##*/}" failed
done
cd /work/trees

while :; do
	for path in "$tickets"/new/*; do
		name=${path##*/}
		case $name in *[!A-Za-z0-9_-]*) continue ;; esac
		if ! verdict=$(hedgerow check --policy "$policy"); then
			echo "claiming nothing: $verdict"
			break
		fi
		mv "$path" "$tickets/claimed/"
		if work_on "$name" >"/work/logs/$name" 2>&1; then
			settle "$name" "done"
		else
			settle "$name" failed
		fi
	done
	sleep "$PAUSE" &
	wait
done
