# shellcheck shell=bash
# Each file of guest tests boots one guest, whose script leaves its results in $OUT.

CROSS=aarch64-linux-gnu-gcc

# cross_build COMMAND...: for arm64, in .build/arm64/bin. Files of tests may run side by side.
cross_build() {
	local sysroot
	sysroot=$("$ROOT/tests/guest/run-guest" arm64 --sysroot)
	mkdir -p "$ROOT/.build"
	# shellcheck disable=SC2016 # make expands it
	flock "$ROOT/.build" make -s -C "$ROOT" VARIANT=arm64 CC=$CROSS AR=aarch64-linux-gnu-ar \
		WITHOUT='$(filter-out inih,$(OPTIONAL))' \
		LDFLAGS="-static -L$sysroot/usr/lib/aarch64-linux-gnu" \
		LIBS='-ldw -lelf -ltraceevent -linih -lzstd -lz -llzma -lbz2 -liberty -lm' "${@/#/.build/arm64/bin/}"
}

# boot ARCHITECTURE PROGRAM...: runs tests/guest/ARCHITECTURE.sh, or else SCRIPT.sh. For setup_file.
boot() {
	export OUT=$BATS_FILE_TMPDIR/out
	cat "$ROOT/tests/guest/steps.sh" "$ROOT/tests/guest/${SCRIPT:-$1}.sh" >"$BATS_FILE_TMPDIR/script"
	"$ROOT/tests/guest/run-guest" "$1" "$BATS_FILE_TMPDIR/script" "$OUT" "${@:2}"
}

# have PROGRAM...: sets MISSING otherwise, as setup_file cannot skip.
have() {
	local program
	for program in apt-get cpio readelf "$@"; do
		command -v "$program" >/dev/null || export MISSING="$program is not installed"
	done
	[ -z "${MISSING:-}" ]
}

setup() {
	[ -z "${MISSING:-}" ] || skip "$MISSING"
	common_setup
	cd "$OUT" || return
}

# ended STEP STATUS [PATTERN]: without a pattern, the recorder must have said nothing.
ended() {
	local said
	said=$(cat "$1.err")
	# shellcheck disable=SC2053 # the pattern is a glob
	[[ $(cat "$1.status") = "$2" && $said == ${3:+*$3*} ]] ||
		fail "$1 ended with $(cat "$1.status"), saying: $said"
}

# share NAME: the percentage of the lines on standard input that hold it.
share() {
	awk -v name="$1" 'index($0, name) { hits++ } END { if (NR > 200) print 100 * hits / NR }'
}

# same_attrs STEP: beside those of stock perf in the guest, but for build_id and the dummy event.
same_attrs() {
	local dummy='/^type: 1, .* config: 0x9,/d'
	[ -s "$1.theirs" ]
	diff <(sed "$dummy" "$1.theirs") <(sed "$dummy; s/, build_id: 1//" "$1.ours")
}
