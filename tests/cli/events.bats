#!/usr/bin/env bats
# Event names, --list, and what gives way or is explained when the kernel refuses.

load ../lib/common
load ../lib/events

setup() {
	common_setup
	need_recording
}

@test "malformed events are refused with the fault" {
	local event pattern
	while IFS='|' read -r event pattern; do
		refuses "$pattern" pcap-record -e "$event" true
	done <<-'EOF'
		|expected an event at column 1
		cs,|expected an event at column 4
		{cs,faults|closing brace
		{cs,{faults}}|expected an event
		cs}|expected a comma
		cs:x|unknown modifier x
		cs:pppp|too many p
		cs/period=5|malformed terms
		cs/period=0/|above zero
		cs/period=1x/|above zero
		cs/perido=1/|did you mean period
		cs/call-graph=up/|expected fp
		cs/stack-size=65536/|65528
		mem:zz|malformed breakpoint
		uprobe:/no/such/file:main|no file /no/such/file
		uprobe:/proc/self/exe|incomplete probe
		sdt:/etc/passwd:a:b|not an ELF
	EOF
	refuses 'no tracepoint or probe' pcap-record -e cs --filter 'a == 1' true
	refuses '-F and -c' pcap-record -F 1 -c 1 true
}

@test "an unknown name gets the nearest matches" {
	refuses 'did you mean cycles' pcap-record -e cylces true
	refuses 'did you mean cpu-clock?' pcap-record -e cpu_clock true
	refuses 'did you mean L1-dcache-load-misses' pcap-record -e L1-dcache-load-mises true
	refuses '--list shows' pcap-record -e qqqqqqqqqqqq true
	add_pmu vendor 33 format/event=config:0-7 format/chip=config1:0-3 'events/hits=event=9,chip=?'
	refuses 'did you mean vendor' pcap-record -e vendr/event=1/ true
	refuses 'did you mean event' pcap-record -e vendor/evnt=1/ true
	refuses 'the maximum is 0xff' pcap-record -e vendor/event=256/ true
	refuses 'add the term chip=VALUE' pcap-record -e hits true
	need_tracepoints
	refuses 'did you mean sched:sched_switch' pcap-record -e sched:sched_swich true
	refuses 'did you mean sched:sched_switch' pcap-record -e sched_switch true
	refuses 'no such tracepoint' pcap-record -e 'sched:qq*' true
}

@test "--list shows what can be recorded" {
	add_pmu vendor 33 format/event=config:0-7 events/hits=event=9 events/hits.unit=B
	[ "$(pcap-record --list pmu | squeeze)" = $'vendor/hits/ PMU event\nvendor/event=N/ PMU terms' ]
	[ "$(pcap-record --list '*-clock' | cut -d' ' -f1 | xargs)" = 'cpu-clock task-clock' ]
	[ "$(as_kernel nopmu pcap-record -q --list hw)" = '' ]
	as_kernel pmu pcap-record --list hw | grep '^cycles '
	pcap-record --list sw | cut -d' ' -f1 | paste -sd, >software
	grep -q cpu-clock software
	need_tracepoints
	pcap-record --stat -e "$(cat software)" true >/dev/null
	diff <(pcap-record --list 'sched:*' | cut -d' ' -f1 | sort) \
		<(grep '^sched:' /sys/kernel/tracing/available_events | sort)
}

@test "filters on a tracepoint glob all hold" {
	need_tracepoints
	pcap-record -e 'syscalls:sys_enter_rea[d]' --filter 'fd == 0' --filter 'count == 3' \
		-- dd if=/dev/zero of=/dev/null bs=3 count=7 2>/dev/null | perf script -i - >samples
	[ "$(wc -l <samples)" = 7 ]
	[ "$(grep -c 'fd: 0x00000000, .* count: 0x00000003' samples)" = 7 ]
	refuses 'fd, buf, count' pcap-record -e syscalls:sys_enter_write --filter 'size > 1' true
}

@test "tracepoints work without a mounted tracefs, and leave none" {
	need_tracepoints
	unshare --mount true || skip "cannot make a mount namespace"
	unshare --mount sh -c 'umount -a -t tracefs
		pcap-record -e sched:sched_process_exec true >stream && cat /proc/self/mounts >mounts'
	run ! grep tracefs mounts
	perf script -i - <stream | grep 'sched:sched_process_exec: filename=.*/true'
}

@test "a breakpoint samples each write" {
	need_root
	need_sdt_header
	local markers address
	markers=$(program markers -no-pie)
	address=0x$(nm "$markers" | awk '$3 == "watched" { print $1 }')
	perf stat -e "mem:$address/8:w" true 2>counts && grep -q '^ *0 .*mem:' counts ||
		skip "no breakpoints here"
	pcap-record -e "mem:$address/8:w:u" -- "$markers" | perf script -i - -F ip,sym >samples
	[ "$(awk '{ print $2 }' samples | xargs)" = 'greet greet greet' ]
	refuses 'length must be' pcap-record -e "mem:$address/5:w:u" true
}

@test "leader sampling gives stock perf the members' counts" {
	pcap-record -q -e '{cpu-clock,task-clock}:S' -- "$(program spin)" 0.1 |
		perf script -i - -F event,period >samples
	between 50e6 "$(awk '/task-clock/ { sum += $1 } END { print sum }' samples)" 1e10
}

@test "an unprivileged -g gives user-space stacks and one notice" {
	need_nobody
	record_as_nobody -g -e cpu-clock,task-clock -- /proc/self/fd/8 0.1 8<"$(program spin)" 2>notices |
		perf script -i - -F event,ip,sym >samples
	[ "$(wc -l <notices)" = 1 ]
	grep 'user space only.*perf_event_paranoid is 2' notices
	grep -q '^ *cpu-clock:u:' samples
	grep -A1 hot_a samples | grep -c main
	run ! grep '^\s*ffff' samples
	record_as_nobody -g true 2>notices >/dev/null
	[ "$(wc -l <notices)" = 1 ]
}

@test "without a PMU the default falls back, with a notice" {
	need_root
	as_kernel nopmu pcap-record -- "$(program spin)" 0.05 2>notices | perf script -i - -F event >samples
	[ "$(sort -u samples | squeeze)" = cpu-clock: ]
	[ "$(wc -l <notices)" = 1 ]
	grep 'PMU.*cpu-clock' notices
	as_kernel nopmu pcap-record --stat true | names >counters
	[ "$(xargs <counters)" = 'task-clock context-switches cpu-migrations page-faults' ]
}

@test "an event that was named is never swapped for another" {
	add_pmu software 1
	refuses 'cycles: this machine has no PMU' as_kernel nopmu pcap-record -e cycles touch ran
	refuses 'no PMU' as_kernel nopmu pcap-record -e cpu-clock:u,LLC-loads touch ran
	refuses 'no PMU' pcap-record -e cpu/event=0x3c/ touch ran
	[ ! -e ran ]
}

@test "a rate or depth above the kernel's maximum is lowered, with a notice" {
	local depth
	depth=$(cat /proc/sys/kernel/perf_event_max_stack)
	pcap-record -e cs:u,faults:u -F 2000000000 --call-graph "fp,$((depth + 1))" true 2>notices | attrs >ours
	[ "$(wc -l <notices)" = 2 ]
	grep -q "recording $depth .*perf_event_max_stack" notices
	[ "$(grep -c "freq }: $(sed -n 's/.*sampling at \([0-9]*\) Hz.*/\1/p' notices),.*stack: $depth" ours)" = 2 ]
}

@test "an older kernel loses only what nobody named" {
	as_kernel 5.4 pcap-record -W -e cpu-clock:u -- "$(program spin)" 0.05 2>notices >stream
	attrs <stream | grep 'PERIOD|WEIGHT, read_format: ID,'
	perf script -i - -F ip,sym <stream | grep -c hot_a
	[ ! -s notices ]
	refuses 'need Linux 5.7' as_kernel 5.4 pcap-record -q -e cs:u --all-cgroups true
}

@test "what a PMU cannot do is named" {
	need_root
	refuses 'fewer p' as_kernel 'pmu precise1' pcap-record -e cycles:pp true
	refuses 'no such branch records' pcap-record -e cpu-clock -b true
	refuses 'that clock' pcap-record -e cpu-clock -k 3 true
	refuses 'mark it :W' as_kernel 'pmu pairs' pcap-record -e '{cycles,branches,instructions}' true
	as_kernel 'pmu pairs' pcap-record -e '{cycles,branches,instructions}:W' true 2>notices | attrs >ours
	[ "$(grep -c 'disabled: 1' ours)" = 3 ]
	grep 'weak group' notices
	[ -e /sys/bus/event_source/devices/msr/events/tsc ] || skip "no msr PMU"
	refuses 'use --stat' pcap-record -e msr/tsc/ true
	pcap-record --stat -e tsc true | names | grep -x tsc
}

@test "a lack of privilege is explained" {
	need_nobody
	need_sdt_header
	refuses 'paranoid is 2, which forbids measuring the kernel' record_as_nobody -e cpu-clock:k true
	refuses 'forbids measuring the kernel' record_as_nobody -e context-switches true
	refuses '--namespaces needs CAP_PERFMON' record_as_nobody -e cs:u --namespaces true
	refuses 'run as root' record_as_nobody -e sched:sched_switch true
	refuses 'run as root' record_as_nobody -e sdt:/proc/self/fd/8:demo:thrice true 8<"$(program markers)"
	sleep 30 3>&- &
	refuses "process $! belongs to another user" record_as_nobody -e cs:u -p $! || { kill $! && false; }
	kill $!
}

@test "seccomp, a user namespace and the descriptor limit are told apart" {
	need_nobody
	refuses 'seccomp filter' "$(program no_perf_events)" pcap-record true
	refuses 'ulimit -n' prlimit --nofile=24 pcap-record -e "$(printf 'cs,%.0s' {1..30})cs" true
	unshare --user --map-root-user true || skip "no user namespaces"
	refuses 'outside this user namespace' unshare --user --map-root-user pcap-record -e cs:k true
}
