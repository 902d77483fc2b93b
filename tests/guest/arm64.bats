#!/usr/bin/env bats
# A cross-built recorder on an emulated PMU, whose counters overflow for real.

load ../lib/common
load guest

setup_file() {
	local name
	have qemu-system-aarch64 "$CROSS" || return 0
	cross_build pcap-record
	cd "$BATS_FILE_TMPDIR" || return
	for name in spin markers; do
		$CROSS -O2 -fno-omit-frame-pointer -static -idirafter "/usr/include/$(cc -print-multiarch)" \
			"$ROOT/tests/programs/$name.c" -o $name
	done
	boot arm64 "$ROOT/.build/arm64/bin/pcap-record" spin markers
	mkdir "$OUT/bin"
	cp spin "$OUT/bin"
}

@test "cycles gives the 75:25 profile" {
	ended default 0
	echo "# hot_a $(share hot_a <default.txt)%, hot_b $(share hot_b <default.txt)%" >&3
	run ! grep -v '^ *cycles:' default.txt
	between 70 "$(share hot_a <default.txt)" 80
	between 20 "$(share hot_b <default.txt)" 30
	between 70 "$(pdump --symfs . default.pipe 2>/dev/null | share hot_a)" 80
}

@test "so does an alias from sysfs" {
	ended alias 0
	between 70 "$(awk '/hot_a/ { print $1 + 0 }' alias.txt)" 80
	between 20 "$(awk '/hot_b/ { print $1 + 0 }' alias.txt)" 30
}

@test "the attrs match perf's" {
	same_attrs default
	same_attrs events
	same_attrs dwarf
}

# The emulated CPU runs one instruction a cycle, and one a nanosecond.
@test "a leader samples its group, and --stat counts" {
	ended group 0
	between 90e6 "$(awk '/instructions/ { sum += $1 } END { print sum }' group.txt)" 130e6
	ended counted 0
	between 90e6 "$(awk '$NF == "cycles" { sum += $3 } END { print sum }' counted.txt)" 130e6
}

@test "events that the PMU lacks are neither listed nor swapped" {
	grep '^cycles ' list.pipe
	run ! grep cache-misses list.pipe
	ended absent 125 'PMU has no such event'
}

@test "probes fetch from arm64's registers and stack" {
	ended probes 0
	grep 'arg1=-3 arg2="hello" arg3=-5 arg4=-77 arg5=253' probes.txt
	grep 'arg1=-1 arg2="hello" arg9=9' probes.txt
	grep 'file="/script"' probes.txt
}

@test "with SVE, software events and tracepoints take stack dumps" {
	[ "$(cat sve)" -ge 1 ]
	ended clock 0
	ended traced 0
	ended waits 0
	pdump --symfs . --format folded clock.pipe | grep '_start;.*main;hot_a'
	pdump -G -F event traced.pipe | grep sched_process_exec
	pdump -G -F event waits.pipe | grep offcpu-time
}

@test "an unprivileged -g gives user-space stacks of cycles and one notice" {
	ended unprivileged 0 'user space only'
	[ "$(wc -l <unprivileged.err)" = 1 ]
	grep -q '^ *cycles:u:' unprivileged.txt
	grep -A2 hot_a unprivileged.txt | grep -c main
}
