#!/usr/bin/env bats
# Wall-clock time: pcap-record --wall, and what preport and pdump make of it.

load ../lib/common
load ../lib/recording

steal_ticks() {
	awk '$1 == "cpu" { print $9 }' /proc/stat
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	if [ "$(id -u)" = 0 ] && pcap-record -q -o /dev/null true; then
		states=$(program states) before=$(steal_ticks)
		pcap-record --wall --call-graph dwarf -F 997 -o wall.pipe -- "$states" >truth
		export STOLEN_NS=$((($(steal_ticks) - before) * 1000000000 / $(getconf CLK_TCK)))
	fi
}

need_states() {
	need jq
	need_root
	need_recording
	cd "$BATS_FILE_TMPDIR" || return
	[ -s truth ] || skip "the kernel has no /proc/PID/schedstat"
}

# near PERCENT ACTUAL EXPECTED [UP_TO]. When a hypervisor stalls a context switch, the kernel's own
# counts put that time in the wrong state.
near() {
	between $(($3 * (100 - $1) / 100 - STOLEN_NS)) "$2" $((${4:-$3} * (100 + $1) / 100 + STOLEN_NS))
}

@test "a thread's three times are the kernel's own, and add up to its life" {
	need_states
	preport --wall --json wall.pipe >"$HOME/report"
	[ "$(wc -l <truth)" = 3 ]
	while read -r tid ran queued_earlier queued lived; do
		read -r running runnable blocked < <(jq -r --argjson tid "$tid" '.events[0].threads[] |
			select(.tid == $tid) | "\(.running) \(.runnable) \(.blocked)"' "$HOME/report")
		near 10 "$running" "$ran"
		# The thread exits after its last wake-up, so that delay may be unknown.
		near 10 "$runnable" "$queued_earlier" "$queued"
		near 10 "$blocked" $((lived - ran - queued))
		between $((lived * 98 / 100)) $((running + runnable + blocked)) $((lived * 102 / 100))
	done <truth
}

@test "waits are charged to the program's own function, with their count and the longest" {
	need_states
	preport --wall --json wall.pipe | jq -e '.events[0].rows | INDEX(.sym) |
		.nap.waits == 50 and .nap.runnable > 0 and .rest.waits == 3 and
		.rest.longest > 280e6 and .rest.longest < .rest.blocked / 2 and .compute.running > 400e6'
}

@test "stacks have all three states under one root, and stock perf reads the three events" {
	need_states
	pdump --format folded wall.pipe >"$HOME/folded"
	grep -c '^states;.*;rest;.*;\[blocked\] ' "$HOME/folded"
	grep -c '^states;.*;compute.*;\[runnable\] ' "$HOME/folded"
	grep -c '^states;.*;compute [0-9]' "$HOME/folded"
	diff <(pdump -F event,period wall.pipe | squeeze | sort) \
		<(perf script -i - -G -F event,period <wall.pipe | squeeze | sort)
}

@test "a sleeper that is attached to is blocked throughout, whatever else is recorded" {
	need jq
	need_root
	need_recording
	spawn sleep 100
	eventually grep -q '(sleep) S' "/proc/$!/stat"
	pcap-record --wall -e page-faults -p $! --duration 300ms | preport --wall --json |
		jq -e '.events | length == 1 and (.[0].threads[0] | .blocked > 250e6 and .running == 0)'
}

@test "pprofile --wall draws blocked time" {
	need_root
	need_recording
	pprofile -q --wall --format folded -- "$(program naps)" >stacks
	grep 'long_nap;.*\[blocked\] [0-9]\{9,\}$' stacks
}
