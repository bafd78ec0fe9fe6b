#!/bin/sh
# Usage, inside the sandbox: enter.sh HOME COMMAND [KEY_VARIABLE PLACEHOLDER]...
# It sets no variable but HOME, since any other name could be one of the run's.

# Agents note which key was approved, whole or by its last 20 characters. Their set-up saw only a placeholder.
(
	home=$1
	shift 2
	while [ $# -gt 0 ]; do
		stand_in=$(printenv "$1") ending=${2#*-}
		grep -rlZF "$ending" "$home" |
			xargs -0r sed -i "s|$2|$stand_in|g; s|$ending|$(printf %s "$stand_in" | tail -c 20)|g" || exit
		shift 2
	done
) || exit 125

# The toolchains, caches and settings that hedgerow provides, wherever the agent's set-up left the name free.
(
	for entry in "$HOME"/.[!.]* "$HOME"/*; do
		[ ! -e "$entry" ] || [ -e "$1/${entry##*/}" ] || ln -s "$entry" "$1/" || exit
	done
) || exit 125

export HOME="$1"
exec /bin/sh -c "$2"
