# shellcheck shell=bash
# Loaded by every bats file. Puts the commands under test first on PATH and runs each test in its
# own empty directory, with a HOME of its own so that no build-id cache is shared or left behind.

bats_require_minimum_version 1.5.0

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
SHARED=${PERFPIPE_SHARED:-$ROOT/../shared}
FIXTURES=$ROOT/tests/fixtures
BUILD=${PERFPIPE_BUILD:-$ROOT/.build/release}
PATH=${PERFPIPE_BIN:-$ROOT/bin}:$ROOT/bin:$PATH
export ROOT SHARED FIXTURES BUILD PATH
export PYTHONPATH=$ROOT/tests/lib PYTHONPYCACHEPREFIX=$BATS_RUN_TMPDIR/pycache PERF_PAGER=cat LC_ALL=C
unset DEBUGINFOD_URLS PYTHONDONTWRITEBYTECODE
[ -z "${PERFPIPE_PYTHON:-}" ] || hash -p "$PERFPIPE_PYTHON" python3

# A file that defines its own setup calls this first.
common_setup() {
	set -o pipefail
	exec </dev/null # perf would read an inherited pipe in place of perf.data
	export HOME=$BATS_TEST_TMPDIR PERFPIPE_CACHE_DIR=$BATS_RUN_TMPDIR
	cd "$BATS_TEST_TMPDIR" || return
}

setup() {
	common_setup
}

fail() {
	echo "$*" >&2
	return 1
}

# A reason that ends in "is not installed" stands for a missing package, which tests/run refuses in CI.
need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

need_shared() {
	[ -d "$SHARED/corpus" ] || skip "no shared corpus at $SHARED"
}

# For tests of memory use, and others that a sanitizer's runtime defeats.
need_plain_build() {
	[ -z "${PERFPIPE_SANITIZED:-}" ] || skip "not meaningful under sanitizers"
}

need_recording() {
	need perf
	perf stat -e cpu-clock -o /dev/null true 2>/dev/null || skip "perf_event_open is forbidden"
}

need_tracepoints() {
	need_recording
	[ -r /sys/kernel/tracing/events/raw_syscalls/sys_enter/id ] || skip "tracefs is not readable"
}

# For tests/programs/markers.c.
need_sdt_header() {
	cc -E -include sys/sdt.h - </dev/null &>/dev/null || skip "sys/sdt.h is not installed"
}

# program NAME [FLAG...]: prints the path of tests/programs/NAME.c or .cpp, built once per run.
program() {
	local name=$1 compiler=cc source=$ROOT/tests/programs/$1.c directory
	shift
	[ -e "$source" ] || compiler=c++ source=${source}pp
	directory=$BATS_RUN_TMPDIR/programs/$(cksum <<<"$*" | cut -d' ' -f1)
	if [ ! -x "$directory/$name" ]; then
		mkdir -p "$directory"
		"$compiler" -D_GNU_SOURCE -O2 -g -fno-omit-frame-pointer -pthread "$source" "$@" \
			-o "$directory/$name.$BASHPID" || return
		mv "$directory/$name.$BASHPID" "$directory/$name"
	fi
	echo "$directory/$name"
}

# generate [ARGUMENT...]: runs the Python on standard input, with everything imported from
# perfstream.py and from the module that the file's other helpers name in GENERATOR_MODULE.
generate() {
	python3 -S -c "import sys
from perfstream import *
from ${GENERATOR_MODULE:-perfstream} import *
exec(sys.stdin.read())" "$@"
}

# eventually COMMAND...: waits up to 30 seconds for it to succeed. Only the last try shows its errors.
eventually() {
	local deadline=$((SECONDS + 30))
	while ((SECONDS < deadline)); do
		"$@" 2>/dev/null && return
		sleep 0.02
	done
	"$@" || fail "gave up waiting for: $*"
}

build_id_of() {
	readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# Stock perf's recorder, writing a pipe-mode stream to standard output.
perf_record() {
	local rings=()
	# A burst of system calls overflows the usual rings on a busy machine.
	[[ $* != *syscalls:* || $(id -u) != 0 ]] || rings=(-m 8M)
	perf record -q --no-bpf-event "${rings[@]}" -o - "$@"
}

# complaints FILE: perf's messages in it, except those about samples lost while it recorded.
complaints() {
	sed -E '/^(Warning:|Processed [0-9]+ (events|samples) and lost .*|Check IO.CPU overload!|)$/d' "$1"
}

# Folds runs of white space and drops empty lines, for comparing with stock perf.
squeeze() {
	awk 'NF { $1 = $1; print }'
}

# between LOW VALUE HIGH
between() {
	awk -v low="$1" -v value="$2" -v high="$3" \
		'BEGIN { exit !(value != "" && low <= value + 0 && value + 0 <= high) }' ||
		fail "$2 is not between $1 and $3"
}

# user_share SYMBOL <TEXT: of the samples taken in user space, the percentage whose stack holds it.
# TEXT has a paragraph per sample, with a frame on each line that starts with a tab. The kernel's
# samples are left out since it does other tasks' work, in interrupts, in whichever task is running.
user_share() {
	awk -v RS= -v name=" $1([+ \n]|\$)" '
		match($0, /\t *[0-9a-f]+/) && substr($0, RSTART, RLENGTH) !~ /^\tffff/ {
			all++; some += $0 ~ name
		}
		END { if (all) print 100 * some / all }'
}

# peak_kib COMMAND...: runs it with output discarded and prints its peak resident size.
peak_kib() {
	/usr/bin/time -f %M -o "$BATS_TEST_TMPDIR/peak" "$@" >/dev/null || return
	tail -n 1 "$BATS_TEST_TMPDIR/peak"
}
