# shellcheck shell=bash
# For the tests of pdump's text.

# made KIND [ARGUMENT]: writes KIND.pipe; see textstreams.py.
made() {
	python3 -m textstreams "$@"
}

# like_perf FILE [OPTION...]: pdump prints something, and the same bytes as perf script.
like_perf() {
	local file=$1
	shift
	pdump -q "$@" "$file" >ours
	perf script -i "$file" "$@" >theirs 2>/dev/null
	[ -s ours ] || fail "no output for $file $*"
	diff theirs ours >differences || fail "$file $*: $(head -n 12 differences)"
}
