#!/usr/bin/env bats
# pdaemon, system-wide, in the guest that has `cycles`.

load ../lib/common
load guest

setup_file() {
	have qemu-system-aarch64 "$CROSS" || return 0
	cross_build pdaemon pcap-record pinject psplit
	cd "$BATS_FILE_TMPDIR" || return
	$CROSS -O2 -static "$ROOT/tests/programs/spin.c" -o spin
	SCRIPT=daemon boot arm64 "$ROOT"/.build/arm64/bin/{pdaemon,pcap-record,pinject,psplit} spin
}

@test "each example of perf-daemon(1) works" {
	for step in start list long ping one all snapshot stop; do
		ended $step 0
	done
	grep -x '\[[0-9]*:daemon\] base: /opt/perfdata' list.pipe
	grep -x '\[[0-9]*:sched\] pcap-record -m 20M -e sched:\* --overwrite --switch-output -a' list.pipe
	grep -x '  ack:     /opt/perfdata/session-cycles/ack' long.pipe
	[ "$(xargs <ping.pipe)" = "OK cycles OK sched" ]
	grep -x "signal 12 sent to session 'cycles \[[0-9]*\]'" one.pipe
	[ "$(wc -l <all.pipe)" = 2 ]
	grep ': finished$' perfdata/session-sched/output
	[ ! -s stray ]
}

@test "the guest's pieces read here, with its names" {
	pcheck perfdata
	pdump -F comm,event,ip,sym perfdata/session-cycles | grep 'spin .*cycles.* hot_a' >/dev/null
	pdump perfdata/session-sched | grep 'sched_switch: .*spin' >/dev/null
}
