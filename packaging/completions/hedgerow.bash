# shellcheck shell=bash
# Completes hedgerow and hedgerow-oci from their own --help, so it never falls behind them.

_hedgerow_commands() {
	"$1" --help 2>/dev/null | sed -n 's/^  \([a-z][^ ]*\) .*/\1/p'
}

# Prints "--flag VALUE" and "-f VALUE" lines; a switch has no VALUE.
_hedgerow_flags() {
	"$@" --help 2>/dev/null | sed -En 's/^  (-.), (--[^ ]+) ([^ ]*) .*/\1 \3\n\2 \3/p; s/^ {6}(--[^ ]+) ([^ ]*) .*/\1 \2/p'
}

_hedgerow_arguments() {
	case ${1##*/}:$("$@" --help 2>/dev/null | head -n 1) in
	hedgerow-oci:*\ ID*) "$1" list --quiet ;;
	hedgerow:*\ CONTAINER* | hedgerow:*\ NAME\ RULE*) "$1" ps --all --format '{{.Names}}' ;;
	hedgerow:*\ run\ * | hedgerow:*\ rmi\ *) "$1" images --format '{{.Repository}}:{{.Tag}}' ;;
	esac 2>/dev/null
}

_hedgerow() {
	local program=${1/#\~/$HOME} word=$2 previous=$3 command=() choices value i
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
			return
		fi
		if ((${#command[@]} == 0)) && _hedgerow_commands "$program" | grep -qxF -- "${COMP_WORDS[i]}"; then
			command=("${COMP_WORDS[i]}")
		fi
	done
	value=$(_hedgerow_flags "$program" "${command[@]}" | awk -v flag="$previous" '$1 == flag { print $2; exit }')
	if [[ $value ]]; then
		[[ $value == *\|* ]] && choices=${value//|/$'\n'}
	elif [[ $word == -* ]]; then
		choices=$(_hedgerow_flags "$program" "${command[@]}" | grep -o '^--[^ ]*')
	elif ((${#command[@]} == 0)); then
		choices=$(_hedgerow_commands "$program")
	else
		choices=$(_hedgerow_arguments "$program" "${command[@]}")
	fi
	# Not compgen -W, which would expand the names.
	COMPREPLY=()
	while read -r value; do
		[[ $value && $value == "$word"* ]] && COMPREPLY+=("$value")
	done <<<"$choices"
}

complete -o default -F _hedgerow hedgerow hedgerow-oci
