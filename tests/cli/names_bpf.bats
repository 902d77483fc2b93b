#!/usr/bin/env bats
# Names and lines for BPF programs.

load ../lib/common
load ../lib/naming

SOURCE=$ROOT/tests/programs/filter.bpf.c

teardown() {
	end_started
}

# compile OBJECT [FLAG...]
compile() {
	clang -target bpf -O2 -g -c "$SOURCE" "${@:2}" -o "$1"
}

need_bpf() {
	need clang
	need_root
	need_recording
	pkg-config --exists libbpf || skip "libbpf is not installed"
	runner=$(program bpf_runner -lbpf)
	compile filter.o
	"$runner" filter.o 0 2>/dev/null || skip "BPF programs cannot be loaded"
	[ "$(cat /proc/sys/net/core/bpf_jit_enable)" = 1 ] || skip "BPF programs are not compiled"
}

hold() {
	"$runner" filter.o hold >id 3>&- &
	# shellcheck disable=SC2034 # read by end_started
	started=$!
	eventually test -s id
}

record() {
	pcap-record -e cpu-clock "$@"
}

functions() {
	grep -oE 'bpf_prog_[0-9a-f]{16}_(a_socket|the_sub)\w*' | sort -u
}

# expect_named FILE: both functions have their whole names, and the lines of their loops.
expect_named() {
	local kind body
	pdump -F ip,sym,srcline "$1" >text 2>messages
	[ "$(functions <text | cut -c 27- | sort | xargs)" = \
		"a_socket_filter_whose_name_has_40_bytes_ the_subprogram_of_the_filter" ] ||
		fail "$1 names: $(functions <text) $(cat messages)"
	for kind in program:a_socket subprogram:the_sub; do
		grep -A 1 "_${kind#*:}" text >lines
		body=$(grep -n "the ${kind%:*}'s loop" "$SOURCE" | cut -d: -f1)
		# Some CPUs take nearly all of a loop's interrupts in its `for` line, and few in its body.
		grep -qE "filter.bpf.c:($((body - 1))|$body)$" lines ||
			fail "$1 lacks the line of the ${kind%:*}'s loop: $(sort -u lines)"
	done
}

@test "a BPF program that was loaded before the recording is named as perf names it" {
	need_bpf
	hold
	record -o ours.pipe -- "$runner" "$(cat id)" 0.1
	perf record -q -e cpu-clock -o theirs.data -- "$runner" "$(cat id)" 0.1
	end_started
	expect_named ours.pipe
	diff <(perf script -i theirs.data -F ip,sym | functions) <(functions <text)
	expect_named theirs.data
}

@test "a BPF program that a recorded task loads is named as perf names it" {
	need_bpf
	record -o ours.pipe -- "$runner" filter.o 0.3
	perf record -q -e cpu-clock -o theirs.data -- "$runner" filter.o 0.1
	expect_named ours.pipe
	diff <(perf script -i theirs.data -F ip,sym | functions) <(functions <text)
}

@test "a BPF program that another process loads during the recording is named" {
	need_bpf
	mkfifo next
	# shellcheck disable=SC2016 # the workload's shell expands it
	record -o ours.pipe -- sh -c 'touch running; exec "$0" "$(cat next)" 0.1' "$runner" 3>&- &
	local recorder=$!
	eventually test -e running
	hold
	cat id >next
	wait "$recorder"
	expect_named ours.pipe
}

@test "BPF names and lines survive the filters, and stock perf reads the features" {
	need_bpf
	record -o ours.pipe -- "$runner" filter.o 0.3
	record -o other.pipe -- true
	pinject --symbols ours.pipe | pz --dense >embedded.pz
	expect_named embedded.pz
	psort -o merged.pipe other.pipe ours.pipe
	expect_named merged.pipe
	pconv -o merged.data merged.pipe
	expect_named merged.data
	perf report --header-only -i merged.data >header
	grep -q 'bpf_prog_info.*' header
	grep -q 'a_socket_filter_whose_name_has_40_bytes_' header
	psplit --size 32K -o 'piece-%n.pipe' ours.pipe
	local pieces=(piece-*)
	[ "${#pieces[@]}" -gt 1 ]
	expect_named "${pieces[-2]}"
}

@test "a recorder that may not list BPF programs gives that as the reason" {
	need_bpf
	need setpriv
	hold
	# The runner gets its descriptor from the id, which needs the capability that the recorder lacks.
	mkfifo go
	sh -c 'read -r _ <go; exec "$0" "$1" 0.3' "$runner" "$(cat id)" 3>&- &
	local task=$!
	setpriv --bounding-set -sys_admin pcap-record -e cpu-clock -p "$task" -o ours.pipe 3>&- >/dev/null \
		-- sh -c "echo >go; tail --pid $task -s 0.05 -f /dev/null"
	wait "$task"
	names ours.pipe >text
	said "frames stay unknown: .*BPF programs.*CAP_SYS_ADMIN"
}

@test "the stored note that BPF programs could not be listed is still understood" {
	printf '%s\n' 'ffffffff81000000 T _text' 'ffffffff81001000 T _etext' >kallsyms
	expect_names '[unknown]' --kallsyms kallsyms "$FIXTURES/bpf-unlisted-v1.pipe"
	said "BPF programs.*CAP_SYS_ADMIN"
}
