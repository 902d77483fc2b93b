# shellcheck shell=bash
# Bash completion for every perfpipe command. It is installed once under each command's name, and
# asks the command itself for its options, so it cannot fall out of step.

_perfpipe_options() {
	"$1" --help 2>/dev/null |
		sed -nE 's/^ {2,6}(-[^ ,]+)(, (--[^ ]+))?( .*)?$/\1 \3/p' |
		grep -oE -- '--[a-z0-9-]+|-[A-Za-z]( |$)'
}

_perfpipe() {
	local command=$1 word=$2 previous=$3 choices index

	# What follows -- is a workload or a script's arguments.
	for ((index = 1; index < COMP_CWORD; index++)); do
		[ "${COMP_WORDS[index]}" = -- ] || continue
		COMPREPLY=()
		((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
		return
	done
	case $previous:$word in
	--format:*) choices=$("$command" --help 2>/dev/null | sed -n 's/.*--format .* choose from //p' | tr -d ,) ;;
	--call-graph:*) choices="fp dwarf lbr" ;;
	--sort:*) choices="comm pid tid cpu dso sym srcline" ;;
	*:-*) choices=$(_perfpipe_options "$command") ;;
	*pdaemon:*) choices=$("$command" --help 2>/dev/null | sed -n '1 { s/.*\[//; s/[]|]/ /g; p; }') ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}

complete -o default -F _perfpipe "${BASH_SOURCE[0]##*/}"
