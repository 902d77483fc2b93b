# shellcheck shell=bash
# For the tests of reading, ordering and converting streams.

# shellcheck disable=SC2034 # read by generate
GENERATOR_MODULE=streamtools

# summary JQ_FILTER [FILE...]: picks from pcheck's JSON, whatever its verdict.
summary() {
	{ pcheck -q --json "${@:2}" 2>/dev/null || true; } | jq -rc "$1"
}

# Stock perf's view of a stream on standard input; a complaint fails.
perf_script() {
	local messages=$BATS_TEST_TMPDIR/complaints.$BASHPID
	perf script -i - "$@" 2>"$messages" | squeeze || return
	[ -z "$(complaints "$messages")" ] || fail "perf script complained: $(cat "$messages")"
}
