# shellcheck shell=bash
# What pprofile and pfleet share. `make install` copies it into each of them.
# They set `name`, their own, and `siblings`, the folder and prefix that go before a command's name.

: "${name:?}" "${siblings:?}"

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
