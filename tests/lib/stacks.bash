# shellcheck shell=bash
# For tests of stacks and of the filters that edit streams.

# Turns the text of pdump or perf script into a line for each sample, innermost frame first.
# one_line_each FIELD: 1 for the addresses, 2 for the functions.
one_line_each() {
	awk -v field="$1" '
		/^\t/ { sub(/(@@.*|\+0x[0-9a-f]+)$/, "", $2); line = line " " $field; next }
		line { print substr(line, 2); line = "" }
		END { if (line) print substr(line, 2) }'
}

# stacks [PDUMP ARGUMENT...]
stacks() {
	pdump --no-inline -F comm,ip,sym "$@" | one_line_each 2
}

# record_dwarf OUTPUT SIZE COMMAND...
record_dwarf() {
	perf_record -e cpu-clock:u -F 4000 -m 1024 --call-graph "dwarf,$2" -- "${@:3}" >"$1"
}

# every_stack_with WORD is PATTERN: at least five lines of standard input hold the word, and all of
# those match the extended regular expression whole.
every_stack_with() {
	local found wrong
	found=$(grep -Fw -- "$1") || true
	wrong=$(grep -Evx -- "$3" <<<"$found") || true
	[ "$(wc -l <<<"$found")" -ge 5 ] || fail "too few stacks have $1" || return
	[ -z "$wrong" ] || fail "stacks with $1 that are not $3: $(sort -u <<<"$wrong")"
}

# sample_digests FILE...: a sorted line for each sample of these uncompressed streams.
sample_digests() {
	python3 -c 'import hashlib, sys, perfstream as p
for path in sys.argv[1:]:
    for sample in p.read(path, p.SAMPLE):
        print(hashlib.md5(sample).hexdigest())' "$@" | sort
}

# perf_reads FILE [ARGUMENT...]: what perf script prints, which must come with no complaint.
perf_reads() {
	local messages=$BATS_TEST_TMPDIR/perf.err
	perf script --no-inline -i - "${@:2}" <"$1" 2>"$messages" || return
	[ -z "$(complaints "$messages")" ] || fail "perf complains of $1: $(cat "$messages")"
}
