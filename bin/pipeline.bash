# shellcheck shell=bash
# What pprofile and pfleet share. `make install` copies it into each of them.
# They set `name`, their own, and `siblings`, the folder and prefix that go before a command's name.

: "${name:?}" "${siblings:?}"

# SIGUSR2 to a whole pipeline is meant for the recorder or psplit.
trap '' USR2

say() {
	printf '%s: %s\n' "$name" "${*//[[:cntrl:]]/?}" >&2
}

fail() {
	say "$@"
	exit 1
}

usage_error() {
	say "$*; try '$name --help'"
	exit 2
}

version() {
	local line
	line=$("${siblings}pdump" --version) && echo "$name ${line#* }"
}

# catch_stop_signals FUNCTION: calls it with the name of each SIGHUP, SIGINT or SIGTERM. As in every
# command, a signal that comes a second or more after the first then ends the script.
catch_stop_signals() {
	local signal
	for signal in HUP INT TERM; do
		# shellcheck disable=SC2064 # the names are fixed now
		trap "$1 $signal; take_stop_signal $signal" "$signal"
	done
}

take_stop_signal() {
	signalled_before 1 || return 0
	trap - "$1"
	kill -s "$1" $$
}

# signalled_before SECONDS: whether the first call was that long ago. It starts no process, which a
# further signal could kill.
signalled_before() {
	local now
	read -r now _ </proc/uptime
	now=$((10#${now/./}))
	: "${signalled_at:=$now}"
	((now - signalled_at >= 100 * $1))
}

signalled_at=''

check_writable() {
	if [ -e "$1" ]; then
		[ ! -d "$1" ] && [ -w "$1" ]
	else
		[ -w "$(dirname -- "$1")/" ]
	fi || fail "$1: cannot write there"
}

# check_output FILE FORMAT: the result can be written there. A FILE of - is standard output.
check_output() {
	if [ "$1" != - ]; then
		check_writable "$1"
	elif [ "$2" = pprof ] && [ -t 1 ]; then
		fail "binary output is not written to a terminal; give -o FILE"
	fi
}

has_samples() {
	[ -n "$("${siblings}pdump" -G -F period "$1" 2>/dev/null | head -n 1)" ]
}
