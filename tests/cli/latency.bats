#!/usr/bin/env bats
# preport --syscalls, --sched and --latency, and sorting by a tracepoint's payload.

load ../lib/common
load ../lib/profiles

# shellcheck disable=SC2034 # read by generate
GENERATOR_MODULE=latencies

setup() {
	common_setup
	need jq
}

# columns 'MEMBER...' OPTION...: those members of each row, with commas between the rows.
columns() {
	preport --json "${@:2}" | jq -r --arg keys "$1" \
		'[.events[0].rows[] | [.[$keys | splits(" ")] | tostring] | join(" ")] | join(",")'
}

need_syscall_names() {
	pkg-config --exists libseccomp || skip "libseccomp-dev is not installed"
}

@test "--syscalls has the counts, errors and times of perf trace -s" {
	need_tracepoints
	need_syscall_names
	perf_record -e raw_syscalls:sys_enter,raw_syscalls:sys_exit -- sh -c \
		'ls /none; sleep 0.05; perf bench sched messaging -g 1 -l 2 >/dev/null' >calls.pipe 2>/dev/null
	pconv -o calls.data calls.pipe
	perf trace -s -i calls.data &>theirs
	preport --syscalls -s tid,syscall --json calls.pipe >ours
	generate <<<'assert compare_syscalls("ours", "theirs") > 1000'
}

@test "--sched has the counts, run times and delays of perf sched latency" {
	need_tracepoints
	perf_record -e sched:sched_switch,sched:sched_wakeup,sched:sched_wakeup_new \
		-e sched:sched_stat_runtime -- perf bench sched messaging -g 1 -l 20 >sched.pipe 2>/dev/null
	pconv -o sched.data sched.pipe
	perf sched latency -p -i sched.data >theirs
	preport --sched --json sched.pipe >ours
	pdump sched.pipe >text
	generate <<<'assert compare_sched("ours", "theirs", "text") > 20'
}

@test "system calls are named by the recording's architecture, and by the program's word size" {
	need_syscall_names
	generate <<-'END'
		for arch in "x86_64", "aarch64", "s390x", "vax":
		    Trace(arch).enter(10, 63).leave(20, 63, result=-2).enter(30, 9999).leave(31, 9999).write(arch)
		trace = Trace()
		trace.parts.append(trace.any.mmap(7, 0x8048000, 4096, "/old"))
		trace.enter(10, 63).leave(20, 63).write("compat")
	END
	same "uname 1 10,syscall_9999 0 1" "$(columns 'syscall errors total' --syscalls x86_64)"
	same "read,syscall_9999" "$(columns syscall --syscalls aarch64)"
	same "dup2,syscall_9999" "$(columns syscall --syscalls s390x)"
	same dup2 "$(columns syscall --syscalls compat)"
	run -0 preport --syscalls vax
	[[ $output == *"architecture (vax) is unknown"* && $output == *syscall_63* ]]
}

@test "percentiles are within 0.8%, and the total and the maximum are exact" {
	generate <<-'END'
		import random, subprocess
		chance, trace, now = random.Random(1), Trace(), 1
		times = sorted(int(2 ** chance.uniform(3, 34)) for _ in range(3000))
		for time in chance.sample(times, len(times)):
		    trace.begin(now).end(now + time)
		    now += time + 1
		trace.write("many")
		subprocess.run("preport --latency begin,end --json -o ours many".split(), check=True)
		row, = rows_of("ours")
		assert (row["count"], row["total"], row["max"]) == (3000, sum(times), times[-1]), row
		assert abs(row["p50"] / times[1499] - 1) < 0.008 and abs(row["p99"] / times[2969] - 1) < 0.008
	END
}

@test "lost records never make a false pair, even with samples that are ahead of the LOST record" {
	generate <<-'END'
		Trace().enter(10, 0).leave(15, 0).enter(20, 0).lose(500).leave(500, 0) \
		    .enter(600, 0).leave(607, 0).write("one")
		Trace().enter(10, 0).leave(15, 0).enter(20, 0).leave(400, 0, cpu=1).lose(500) \
		    .enter(600, 0).leave(607, 0).write("two")
		Trace().enter(10, 0).leave(15, 0).enter(20, 0).lose(500).leave(499, 0) \
		    .enter(600, 0).leave(607, 0).write("three")
		Trace().enter(10, 0).leave(15, 0).enter(20, 0).leave(400, 0, cpu=1) \
		    .enter(600, 0, cpu=1).leave(607, 0, cpu=1).close_with_loss().write("four")
		Trace().switch(10, 7, 0, 8).switch(15, 8, 1, 7).switch(20, 7, 0, 8).lose(500) \
		    .switch(500, 8, 1, 7).write("sched")
	END
	for file in one two three four; do
		same "2 12" "$(columns 'count total' --syscalls $file)"
		same "2 12" "$(columns 'count total' --latency sys_enter,sys_exit $file)"
		preport --syscalls $file | grep '1 unpaired; 2 samples lost'
	done
	same "7 5 5,8 0 5" "$(columns 'tid total runtime' --sched sched)"
}

@test "a ring that overflows while recording makes no false pair" {
	need_tracepoints
	[ -d /sys/kernel/tracing/events/syscalls ] || skip "the kernel has no syscalls tracepoints"
	# With the recorder stopped, the end of 2 and the beginning of 3 are certain to be lost.
	cat >workload.py <<-'END'
		import os, signal, struct, time
		recorder, file, MARK = os.getppid(), os.open("sparse", os.O_CREAT | os.O_WRONLY), 7000000
		def begin(number): os.lseek(file, MARK + number, os.SEEK_SET)
		def end(number): os.ftruncate(file, MARK + number)
		def await_bytes(wanted, path):
		    deadline = time.monotonic() + 60
		    file = os.open(path, os.O_RDONLY)
		    while wanted not in os.pread(file, 1 << 24, 0):
		        assert time.monotonic() < deadline
		        time.sleep(0.1)
		os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
		os.kill(recorder, signal.SIGSTOP)
		try:
		    await_bytes(b") T ", f"/proc/{recorder}/stat")
		    begin(1), end(1), begin(2)
		    for _ in range(50000): os.getppid()
		    end(2), begin(3)
		finally:
		    os.kill(recorder, signal.SIGCONT)
		await_bytes(struct.pack("q", MARK + 2), "lossy.pipe")
		end(3), begin(4), end(4)
	END
	pcap-record -m 16 -e syscalls:sys_enter_lseek,syscalls:sys_enter_ftruncate \
		-e syscalls:sys_enter_getppid -o lossy.pipe -- python3 -S workload.py 2>messages
	grep lost messages
	same "7000001 7000001,7000004 7000004" "$(columns 'field:offset field:length' \
		--latency sys_enter_lseek,sys_enter_ftruncate -s field:offset,field:length lossy.pipe |
		tr , '\n' | sort | paste -sd,)"
}

@test "--latency pairs nested calls within a thread, or by the fields that are named" {
	generate <<-'END'
		Trace().begin(10, 1, b"outer").begin(20, 2, b"inner").begin(22, 3, b"other", tid=8) \
		    .end(25, 2).end(40, 1, status=-5).end(50, 9).end(122, 3, tid=9).write("app")
	END
	same "outer -5 30,inner 0 5" \
		"$(columns 'field:name field:status total' --latency app:begin,app:end -s field:name,field:status app)"
	same "request=3 100,request=1 30,request=2 5" \
		"$(columns 'trace total' --latency begin,end,request -s trace app)"
	same "1 10" "$(columns 'count total' --latency begin,begin app)"
	run -0 preport --latency begin,end --markdown app
	[[ $output == *"| Count | Total | p50 | p99 | Max | Command |"* ]]
}

@test "--latency times a function of a real program" {
	need_root
	need_tracepoints
	naps=$(program naps)
	pcap-record -e "uprobe:$naps:long_nap" -e "uretprobe:$naps:long_nap" -o naps.pipe -- "$naps" >took
	between 300 "$(columns total --latency long_nap,long_nap__return naps.pipe)e-6" \
		"$(awk '{ print $1 + 200 }' took)"
}

@test "--sched times wake-ups and preemptions, but not those of threads that were not recorded" {
	generate <<-'END'
		Trace().switch(10, 7, 1, 0).wake(100, 7).switch(130, 0, 0, 7).wake(131, 9) \
		    .switch(150, 7, 256, 9).switch(250, 0, 0, 7).switch(255, 7, 1, 0).write("sched")
	END
	same "7 2 130 100 25,9 1 0 0 0" "$(columns 'tid count total max runtime' --sched sched)"
}

@test "the ordinary table groups by a tracepoint's text and fields" {
	generate <<<'Trace().enter(1, 3, argument=5).enter(2, 3, argument=6).enter(3, 4, argument=6).write("t")'
	same "id=3 2,id=4 1" "$(columns 'trace samples' -s trace t)"
	same "6 2,5 1" "$(columns 'field:args[0] samples' -s 'field:args[0]' t)"
	same "6,0 2,5,0 1" "$(columns 'field:args samples' -s field:args t)"
}

@test "a question that the recording cannot answer is refused with advice" {
	generate <<<'Trace().begin(1).end(2).write("app")'
	run -1 preport --syscalls "$FIXTURES/demo.pipe"
	[[ $output == *"record with -e 'raw_syscalls:*'"* ]]
	run -1 preport --sched "$FIXTURES/demo.pipe"
	[[ $output == *"record with -e sched:sched_switch"* ]]
	run -1 preport --wall "$FIXTURES/demo.pipe"
	[[ $output == *"record with pcap-record --wall"* ]]
	run -1 preport --latency begin,finish app
	[[ $output == "preport: no event is named finish; choose from"*app:end ]]
	run -1 preport --latency begin,end,status app
	[[ $output == *"app:begin has no field called status"* ]]
	run -1 preport -s field:colour app
	[[ $output == *"no sample has that field"* ]]
	run -2 preport --latency begin app
	run -2 preport --sched -s sym app
	run -2 preport -s syscall app
	run -2 preport --syscalls --live app
}
