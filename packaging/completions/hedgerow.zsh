#compdef hedgerow hedgerow-oci
# Completes both programs from their own --help, so it never falls behind them.

local program=${words[1]/#\~/$HOME} command line action
local -a help known specs names match mbegin mend

help=("${(@f)$($program --help 2>/dev/null)}")
for line in $help; do
	[[ $line =~ '^  ([a-z][^ ]*) +(.*)' ]] && known+=("$match[1]:$match[2]")
done
for line in ${words[2,CURRENT-1]}; do
	if (( ${known[(I)${(b)line}:*]} )); then
		command=$line
		break
	fi
done

if [[ $command ]]; then
	help=("${(@f)$($program $command --help 2>/dev/null)}")
	local at=${words[(i)$command]}
	(( ${words[(i)--]} < CURRENT )) && at=$(( ${words[(i)--]} + 1 ))
	line=$words[at-1]
	words=("${(@)words[at,-1]}")
	(( CURRENT -= at - 1 ))
	if [[ $line == -- ]]; then
		_normal
		return
	fi
fi

for line in $help; do
	[[ $line =~ '^  (-.,|   ) (--[^ ]+) ([^ ]*) +(.*)' ]] || continue
	action=${match[3]:+":${match[3]//:/\\:}:_files"}
	[[ $match[3] == *'|'* ]] && action=":value:(${match[3]//|/ })"
	line="[${${match[4]//\[/\\[}//\]/\\]}]$action"
	specs+=("*$match[2]${action:+=}$line")
	[[ $match[1] == -* ]] && specs+=("*${match[1]%,}${action:++}$line")
done

local state context state_descr
local -A opt_args
_arguments -s $specs '*:argument:->argument' && return
[[ $state == argument ]] || return 1
if [[ -z $command ]]; then
	_describe command known
	return
fi
case ${program:t}:$help[1] in
hedgerow-oci:*' ID'*) names=(${(f)"$($program list --quiet)"}) ;;
hedgerow:*' CONTAINER'* | hedgerow:*' NAME RULE'*) names=(${(f)"$($program ps --all --format '{{.Names}}')"}) ;;
hedgerow:*' run '* | hedgerow:*' rmi '*) names=(${(f)"$($program images --format '{{.Repository}}:{{.Tag}}')"}) ;;
esac 2>/dev/null
compadd -a names || _files
