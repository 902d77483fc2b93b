#!/usr/bin/env bats
# pcap-record through lost mappings, restarts, running children and waits, and a reader that leaves.
# shellcheck disable=SC2016,SC2154,SC2030,SC2031

load ../lib/common
load ../lib/recording

child_of() {
	pgrep -P "$1" | grep .
}

# lose_mappings OPTION...: records into a.pipe a program that becomes spin while records are lost.
lose_mappings() {
	local recorder target go
	need pgrep
	mkfifo go
	exec {go}<>go
	spawn sh -c 'exec "$@" <go' sh "${RECORDER[@]:-pcap-record}" -e cpu-clock:u -F 999 -o a.pipe \
		"$@" -- "$(program flood -no-pie -O0)" "$(program spin -no-pie)" 100 2>errors
	recorder=$!
	eventually test -s a.pipe
	target=$(child_of "$recorder")
	kill -STOP "$recorder"
	echo >&"$go"
	eventually grep -qx spin "/proc/$target/comm"
	let_run "$target"
	kill -CONT "$recorder"
	let_run "$target"
	let_run "$target"
	kill "$recorder"
	expect_exit 143 "$recorder"
	grep 'lost [0-9 ]*records of tasks and mappings' errors
}

# The lines of COMM IP SYMBOL (DSO) on standard input are unknown at first, and then spin's.
unknown_then_named() {
	awk '{ print $1, $3, $4 }' >names
	grep -x '\[unknown\] \[unknown\] (\[mappings' names >/dev/null
	grep '^spin hot_a' <(tail -n 20 names) >/dev/null
	run ! grep 'never_called\|^flood.*hot_\|^spin.*\[mappings' names
}

@test "after lost mappings, samples have no names until the tasks are described again" {
	lose_mappings
	pdump -F comm,ip,sym,dso a.pipe 2>said | unknown_then_named
	grep 'records of tasks and mappings were lost' said
	run ! grep 'samples were lost' said
	pcheck --max-lost 0 --json a.pipe | grep '"lost":0,"lost_side_band":[1-9]'
	pdump --format json a.pipe | grep '"cause":"side_band"'
	perf script -i - -F comm,ip,sym,dso <a.pipe | unknown_then_named
	pinject --symbols a.pipe | psort | pz --dense | pdump -F comm,ip,sym,dso | unknown_then_named
}

@test "a flight recorder's snapshot knows when mappings were lost" {
	lose_mappings --overwrite
	pdump -F comm,ip,sym,dso a.pipe | unknown_then_named
}

@test "lost mappings are noticed on a kernel that has no counts of lost records" {
	RECORDER=(env OTHER_KERNEL=5.4 "LD_PRELOAD=$(program other_kernel -shared -fPIC)"
		ASAN_OPTIONS=verify_asan_link_order=0 pcap-record)
	lose_mappings
	pdump -F comm,ip,sym,dso a.pipe | unknown_then_named
}

# spin_in_cgroup NAME: runs spin under that name, for a tenth of a second.
spin_in_cgroup() {
	cp "$(program spin)" "$1"
	sh -c 'echo $$ >"$0/cgroup.procs"; exec "./$1" 0.1' "$cgroup" "$1"
}

has_reopened() {
	[ "$(grep -c 'opened again' said)" -ge "$1" ]
}

# across_restart EVENT_COUNT OPTION...: records `before` and `after` in two cgroups of one name.
across_restart() {
	need_root
	make_cgroup
	spawn pcap-record -v -G "${cgroup##*/}" "${@:2}" -o a.pipe 2>said
	eventually test -s a.pipe
	spin_in_cgroup before
	eventually rmdir "$cgroup"
	mkdir "$cgroup"
	eventually has_reopened $(($1 * $(getconf _NPROCESSORS_ONLN)))
	spin_in_cgroup after
	kill $!
	wait $!
	pcheck a.pipe
}

@test "-G follows a cgroup that is removed and made again" {
	across_restart 3 -e cpu-clock,page-faults
	[ "$(script a.pipe -F comm,ip,sym | awk '$3 == "hot_a" { print $1 }' | uniq | xargs)" = "before after" ]
	script a.pipe -F comm,event | grep -c 'after *page-faults'
}

@test "counts carry on in a cgroup that is made again" {
	across_restart 2 --stat -e '{task-clock,page-faults}'
	between 190e6 "$(pdump --format json a.pipe | python3 -c 'import json, sys
print(sum(line["value"] for line in map(json.loads, sys.stdin) if line.get("event") == "task-clock" and "value" in line))')" 2e9
}

@test "a sampled group's totals carry on in a cgroup that is made again" {
	across_restart 3 -e '{cpu-clock,task-clock}:S'
	between 80e6 "$(script a.pipe -F comm,period,event |
		awk '$1 == "after" && /task-clock/ { sum += $2 } END { print sum }')" 2e9
}

@test "--descendants takes the children that run already, and -p alone mentions them" {
	need pgrep
	spawn sh -c 'sh -c "$0 100; exit" & wait' "$(program spin)"
	local master=$! worker
	eventually child_of "$master"
	eventually child_of "$(child_of "$master")"
	worker=$(child_of "$(child_of "$master")")
	let_run "$worker"
	pcap-record -e cpu-clock -p "$master" --duration 10ms -o alone.pipe 2>notice
	spawn pcap-record -e cpu-clock -p "$master" --descendants -o a.pipe 2>errors
	eventually test -s a.pipe
	let_run "$worker"
	kill "$worker"
	expect_exit 0 $!
	grep 'leaves out 2 child processes.*--descendants' notice
	[ "$(samples alone.pipe)" = 0 ]
	[ ! -s errors ]
	between 60 "$(share hot_a a.pipe)" 90
	run -125 pcap-record --descendants true
	[[ $output == *'children of -p'* ]]
}

start_sleeper() {
	need_root
	spawn sleep 100
	eventually grep -q '(sleep) S' "/proc/$!/stat"
}

@test "--off-cpu counts a wait in progress from the start, with its stack" {
	start_sleeper
	local mode
	for mode in '' fp dwarf,max; do
		pcap-record -e cpu-clock --off-cpu ${mode:+--call-graph $mode} -p $! --duration 100ms -o a.pipe
		between 90e6 "$(script a.pipe -G -F period)" 30e9
		pdump a.pipe >stack
		grep nanosleep stack
		[ "$mode" = fp ] || grep '(/.*/sleep)' stack
	done
}

@test "a wait in progress counts only while the events are enabled" {
	start_sleeper
	pcap-record -e cpu-clock --off-cpu -p $! -D 10-60,110-160 --duration 200ms -o a.pipe
	[ "$(samples a.pipe)" -le 2 ]
	pdump -G -F time,period a.pipe | tr -d : | awk 'NR > 1 && $1 - $2 / 1e9 < end - 1e-5 { exit 1 }
		{ end = $1 } END { exit !NR }'
}

@test "--keep-running leaves the command alive when the reader goes away" {
	local server='echo $$ >pid.new; mv pid.new pid; exec sleep 30 &>/dev/null'
	run -141 bash -o pipefail -c 'pcap-record -e cpu-clock --keep-running -- bash -c "$0" 3>&- |
		until [ -e pid ]; do sleep 0.01; done' "$server"
	kill "$(cat pid)"
	rm pid
	run -141 bash -o pipefail -c 'pcap-record -e cpu-clock -- bash -c "$0" 3>&- |
		until [ -e pid ]; do sleep 0.01; done' "$server"
	is_gone "$(cat pid)"
}

# The share of the samples in bottom() that reach outermost(), in the text on standard input.
whole_share() {
	awk -v RS= '/ bottom/ { all++; whole += / outermost/ } END { if (all > 50) print 100 * whole / all }'
}

@test "dwarf,max gives whole deep stacks, to stock perf too, and is pprofile's default" {
	pcap-record -e cpu-clock -F 499 --call-graph dwarf,max -o a.pipe -- "$(program deep)" 48
	between 100 "$(pdump a.pipe | whole_share)" 100
	between 100 "$(pz --dense a.pipe | pdump | whole_share)" 100
	between 100 "$(script a.pipe --no-inline | whole_share)" 100
	pprofile -q --format text -- "$(program deep)" 48 >stacks
	between 100 "$(whole_share <stacks)" 100
}

@test "dwarf,max writes less than dwarf for shallow stacks, however large the environment" {
	PADDING=$(printf '%50000s' '') pcap-record -e cpu-clock -F 1999 --call-graph dwarf,max -o a.pipe \
		-- "$(program deep)" 0
	between 100 "$(pdump a.pipe | whole_share)" 100
	between 0 "$(pdump --format raw a.pipe | sed -n 's/.*ustack: size \([0-9]*\).*/\1/p' | sort -n |
		awk '{ sizes[NR] = $1 } END { print sizes[int(NR * 0.6)] }')" 8192
}

@test "a build-id flag that a kernel leaked over a device and an inode is ignored" {
	local spin
	spin=$(program spin -no-pie)
	generate "$spin" "$(nm "$spin" | awk '$3 == "hot_a" { print $1 }')" <<-'END'
		import struct
		event, ip = Event(), int(sys.argv[2], 16)
		records = []
		for pid, (major, generation) in enumerate([(254, 0), (259, 0), (8, 12345), (0, 0)], 1):
		    mapping = bytearray(event.mmap(pid, 0x400000, 1 << 20, sys.argv[1], misc=USER | 1 << 14))
		    struct.pack_into("<IIQQ", mapping, 40, major, 1, 77, generation)
		    records += [bytes(mapping), event.sample(pid, ip=ip)]
		write("a.pipe", event.attr(), *records)
	END
	[ "$(pdump -F ip,sym a.pipe | grep -c hot_a)" = 4 ]
	[ "$(psort a.pipe | perf script -i - -F ip,sym | grep -c hot_a)" = 4 ]
}
