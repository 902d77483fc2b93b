#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr

load ../lib/common

PERF_SCRIPTS=/usr/lib/perf-core/scripts/python

setup() {
	common_setup
	need pscript
	unset PERF_EXEC_PATH
	PROBE=$ROOT/tests/lib/script_probe.py
}

need_perf_scripts() {
	need perf
	[ -e "$PERF_SCRIPTS/syscall-counts.py" ] || skip "perf's syscall-counts.py is not installed"
	echo 'import audit' >audit_test.py
	samples 1
	pscript audit_test.py in.pipe 2>/dev/null || skip "python3-audit is not installed"
}

# same_as_perf LEAST_LINES SCRIPT RECORDING [ARGUMENT...]
same_as_perf() {
	perf script --itrace=e -i "$3" -s "$2" -- "${@:4}" >theirs 2>/dev/null
	pscript -q "$2" "$3" -- "${@:4}" >ours
	cmp -s theirs ours || fail "$(diff <(tr , '\n' <theirs) <(tr , '\n' <ours) | head -n 20)"
	[ "$(wc -l <ours)" -ge "$1" ] || fail "$2 printed too little: $(cat ours)"
}

# samples COUNT: writes in.pipe
samples() {
	python3 - "$1" <<-'END'
		import sys
		from perfstream import *
		cpu = Event()
		write("in.pipe", cpu.attr(), cpu.comm(1, "task"),
		      *(cpu.sample(time=n + 1) + ROUND for n in range(int(sys.argv[1]))))
	END
}

counting_script() {
	cat >count.py <<-'END'
		seen = 0
		def process_event(event):
		    global seen
		    seen += 1
		    print(event["sample"]["time"])
		def trace_end():
		    print("total", seen)
	END
}

@test "perf's system-call and futex scripts print the same" {
	need_tracepoints
	need_perf_scripts
	perf_record -e 'raw_syscalls:*,syscalls:sys_enter_futex,syscalls:sys_exit_futex' \
		-- "$(program contend)" >in.pipe
	same_as_perf 15 "$PERF_SCRIPTS/syscall-counts.py" in.pipe
	same_as_perf 15 "$PERF_SCRIPTS/syscall-counts-by-pid.py" in.pipe contend
	same_as_perf 10 "$PERF_SCRIPTS/failed-syscalls-by-pid.py" in.pipe
	grep -q 'err = EBADF  *10' ours
	same_as_perf 2 "$PERF_SCRIPTS/futex-contention.py" in.pipe
	grep -q 'lock .* contended' ours
}

@test "stackcollapse.py prints the same, with its own options" {
	need_recording
	need_perf_scripts
	perf_record -e cpu-clock:u -g -- "$(program spin)" 0.1 >all.pipe
	# Elsewhere, perf may choose another alias of an address.
	pfilter --symbol hot_a all.pipe | pfilter --invert --symbol clock >in.pipe
	same_as_perf 1 "$PERF_SCRIPTS/stackcollapse.py" in.pipe --include-tid
	grep -q '^spin-[0-9]*;.*main;hot_a [0-9]*$' ours
}

@test "tracepoint and switch handlers get what perf gives them" {
	need_tracepoints
	need_perf_scripts
	perf_record -g --switch-events -e 'raw_syscalls:*,sched:sched_switch,sched:sched_process_exec' \
		-- "$(program contend)" >in.pipe
	same_as_perf 100 "$PROBE" in.pipe
	grep -q "^sched__sched_switch .* S$" ours
	grep -q "^context_switch" ours
	grep -q "^sched__sched_process_exec .*'filename': '/.*contend'" ours
}

@test "process_event gets what perf gives it" {
	need_recording
	need_perf_scripts
	perf_record -e '{cpu-clock,faults}:S' -g -d -W --intr-regs --user-regs \
		-- "$(program spin)" 0.03 >in.pipe
	same_as_perf 20 "$PROBE" in.pipe /spin
	grep -q "'symbol': 'hot_a'.*'name': 'main'" ours
}

@test "branches, weights and switches of the corpus reach a script as in perf" {
	need_shared
	need_perf_scripts
	for name in branch-4.14 weight_struct ctx_switch_namespaces-4.14; do
		same_as_perf 4 "$PROBE" "$SHARED/corpus/quipper/perf.data.$name"
	done
}

@test "counter handlers get what perf gives them" {
	need_recording
	need_perf_scripts
	perf stat record -I 20 -e task-clock,cpu-clock:u,faults -o in.data \
		-- "$(program spin)" 0.05 2>/dev/null
	same_as_perf 8 "$PROBE" in.data
	echo 'def stat__task_clock(*a): print("stat__task-clock", a)' >plain.py
	pscript plain.py in.data | diff - <(grep task-clock theirs)
}

@test "a script with only throttle and unthrottle handlers sees each such record" {
	need_shared
	recording=$SHARED/corpus/quipper/perf.data.piped.target.throttled-3.4
	cat >throttle.py <<-'END'
		def throttle(time, id, stream_id, cpu, pid, tid): print(5, time, id, stream_id)
		def unthrottle(time, id, stream_id, cpu, pid, tid): print(6, time, id, stream_id)
	END
	python3 - "$recording" >expected <<-'END'
		import struct, sys
		from perfstream import *
		for data in read(sys.argv[1], THROTTLE, UNTHROTTLE):
		    print(data[0], *struct.unpack_from("<3Q", data, 8))
	END
	[ -s expected ]
	pscript throttle.py "$recording" | sort | diff - <(sort expected)
}

@test "throttling and trace errors reach a script, and standard error" {
	python3 - <<-'END'
		import struct
		from perfstream import *
		cpu = Event(IP | TID | TIME | CPU | IDENTIFIER)
		error = struct.pack("<6I2Q", 1, 5, 2, 7, 8, 1, 4096, 30) + b"lost trace".ljust(64, b"\0")
		write("in.pipe", cpu.attr(), record(72, error),
		      cpu.sideband(THROTTLE, words(10, 1, 1), pid=7, tid=8, time=10, cpu=2),
		      cpu.sideband(UNTHROTTLE, words(20, 1, 1), pid=7, tid=8, time=20, cpu=2))
	END
	run -0 --separate-stderr pscript "$PROBE" in.pipe
	[ "${lines[1]}" = "auxtrace_error (1, 5, 2, 7, 8, 4096, 30, 'lost trace', 0, 0, 0)" ]
	[ "${lines[2]}" = "throttle (10, 1, 1, 2, 7, 8)" ]
	[ "${lines[3]}" = "unthrottle (20, 1, 1, 2, 7, 8)" ]
	[[ $stderr == *throttl* ]]
}

@test "a hostile thread name or string stays one field" {
	python3 - <<-'END'
		import tracedata
		text = tracedata.format_text("e", 9, [("char s[4]", 4, 0)], '"%s", REC->s')
		tracedata.write("in.pipe", [("t", text)], lambda _: [b"a\nb\0"], comm=b'a\n\x1b;"\xff')
	END
	echo 'def t__e(name, context, cpu, secs, nsecs, pid, comm, chain, s): print(comm, s)' >show.py
	run -0 pscript show.py in.pipe
	[ "$output" = 'a\n\x1b;"\xff a\nb' ]
}

@test "the helper modules answer as perf's do" {
	need_perf_scripts
	samples 1
	cat >helpers.py <<-'END'
		import os, sys
		sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")
		from Core import *
		from Util import *
		from EventClass import *
		print(nsecs(1, 2), nsecs_secs(1500000001), nsecs_nsecs(1500000001), avg(3, 2), FUTEX_CMD_MASK)
		print("%s" % nsecs_str(1500000001), syscall_name(-1), [strerror(n) for n in (-2, 2, 0, -9999)])
		stats = {}
		for value in 10, 21, 3:
		    add_stats(stats, 1, value)
		    print(stats)
		define_flag_field("e", "f", "|")
		for value, name in (0, "Z"), (4, "C"), (1, "A"), (3, "AB"), (24, "DE"):
		    define_flag_value("e", "f", value, name)
		    define_symbolic_value("e", "f", value, name)
		for n in range(66):
		    print(flag_str("e", "f", n), symbol_str("e", "f", n), trace_flag_str(n), taskState(n))
		headers = EventHeaders(1, 2, 3000, 4, "c", [])
		print(sorted(vars(headers).items()), headers.ts(), headers.ts_format())
		for size in 0, 144, 176:
		    event = create_event("n", "c", "d", "s", bytes(range(size)))
		    print(sorted(vars(event).items()), PerfEvent.event_num, PebsEvent.pebs_num)
		    event.show()
	END
	same_as_perf 70 helpers.py in.pipe
}

@test "without the audit module, system calls are numbers, with one warning" {
	samples 1
	cat >calls.py <<-'END'
		import sys
		sys.modules["audit"] = None
		from Util import syscall_name
		print(syscall_name(0), syscall_name(1))
	END
	run -0 --separate-stderr pscript calls.py in.pipe
	[ "$output" = "0 1" ]
	[[ $stderr == *python3-audit* && $stderr != *$'\n'* ]]
}

@test "the helper modules need no perf, and a script's own module of that name comes first" {
	samples 1
	echo 'import Core, EventClass; print(Core.taskState(1), Core.__spec__.origin)' >uses.py
	PERF_EXEC_PATH=/nowhere run -0 pscript uses.py in.pipe
	[ "$output" = "S built-in" ]
	echo 'def taskState(state): return "mine"' >Core.py
	run -0 pscript uses.py in.pipe
	[[ $output == "mine "* ]]
}

@test "another Python on PATH does not matter" {
	samples 1
	echo 'import json, sys; print(sys.prefix, "python%d.%d" % sys.version_info[:2])' >where.py
	read -r prefix version < <(pscript where.py in.pipe)
	mkdir -p other/bin "other/lib/$version/lib-dynload"
	touch "other/lib/$version/os.py"
	install /bin/true other/bin/python3
	PATH=$PWD/other/bin:$PATH run -0 pscript where.py in.pipe
	[ "$output" = "$prefix $version" ]
}

@test "the script, the inputs and the script's arguments may come in each documented way" {
	samples 2
	counting_script
	echo 'import sys; print(sys.argv)' >>count.py
	run -0 pscript count.py in.pipe in.pipe -- -s --help --
	[ "${lines[0]} ${lines[5]}" = "['count.py', '-s', '--help', '--'] total 4" ]
	pscript count.py <in.pipe >expected
	pscript -i in.pipe count.py | cmp - expected
	pscript in.pipe -s python:count.py | cmp - expected
	pscript -o out count.py - <in.pipe
	cmp out expected
	run -2 pscript
	run -2 pscript -g -s count.py
	run -1 pscript absent.py in.pipe
	[ "$output" = "pscript: absent.py: No such file or directory" ]
	run -1 pscript in.pipe count.py
	[[ $output == *"give the script first"* ]]
}

@test "an exception stops the script with a traceback and exit 1, and keeps an older file" {
	samples 3
	counting_script
	echo 'def process_event(event): print("once"); 1 / 0' >>count.py
	run -1 --separate-stderr pscript count.py in.pipe
	[ "$output" = once ]
	[[ $stderr == *'count.py", line 8'*ZeroDivisionError* ]]
	echo older >out
	run -1 pscript -o out count.py in.pipe
	[ "$(cat out)" = older ]
	echo 'def (' >broken.py
	run -1 pscript broken.py in.pipe
	[[ $output == *SyntaxError* ]]
}

@test "sys.exit ends the run with the script's status" {
	samples 3
	echo 'def process_event(event): print("once"); raise SystemExit(eval(__import__("sys").argv[1]))' >exit.py
	run -0 pscript exit.py in.pipe -- None
	[ "$output" = once ]
	run -7 pscript exit.py in.pipe -- 7
	run -1 --separate-stderr pscript exit.py in.pipe -- '"usage"'
	[ "$stderr" = usage ]
}

@test "a cut input exits 3 after trace_end, a full disk 1, a closed reader quietly" {
	counting_script
	samples 3
	run -3 --separate-stderr pscript count.py <(head -c -20 in.pipe)
	[ "${lines[-1]}" = "total 2" ]
	run -1 sh -c 'pscript count.py in.pipe >/dev/full'
	[[ $output == *"No space left"* ]]
	samples 30000
	run -1 sh -c 'pscript count.py in.pipe >/dev/full'
	run -141 --separate-stderr env --default-signal=PIPE bash -o pipefail -c 'pscript count.py in.pipe | head -n 1'
	[ -z "$stderr" ]
}

@test "output and threads stay live while the input waits, and SIGINT calls trace_end" {
	samples 4
	counting_script
	cat >>count.py <<-'END'
		import signal, threading
		threading.Timer(0.2, print, ["from a thread"]).start()
	END
	mkfifo fifo
	env --default-signal=INT pscript count.py fifo >out 3>&- &
	exec 7>fifo
	cat in.pipe >&7
	eventually grep -qx 2 out
	eventually grep -qx "from a thread" out
	kill -INT $!
	exec 7>&-
	wait $!
	grep -qx "total 4" out
}

@test "a script's own SIGINT handler runs while the input waits, and can restore the old one" {
	samples 4
	counting_script
	cat >>count.py <<-'END'
		import signal, sys
		def interrupted(number, frame):
		    signal.signal(signal.SIGINT, old)
		    sys.exit(7)
		old = signal.signal(signal.SIGINT, interrupted)
	END
	mkfifo fifo
	env --default-signal=INT pscript count.py fifo >out 3>&- &
	exec 7>fifo
	cat in.pipe >&7
	eventually grep -qx 2 out
	kill -INT $!
	status=0
	wait $! || status=$?
	exec 7>&-
	[ "$status" -eq 7 ]
}

@test "samples have their event's new name after a rename" {
	python3 - <<-'END'
		from perfstream import *
		cpu = Event()
		write("in.pipe", cpu.attr(), cpu.name("before"), cpu.sample(time=1), ROUND, ROUND,
		      cpu.name("after"), cpu.sample(time=2))
	END
	echo 'def process_event(event): print(event["ev_name"])' >names.py
	[ "$(pscript -q names.py in.pipe)" = $'before\nafter' ]
}

@test "a script may ask for the sample's source line" {
	need_recording
	perf_record -e cpu-clock:u -- "$(program spin)" 0.03 >in.pipe
	cat >lines.py <<-'END'
		from perf_trace_context import *
		def process_event(event):
		    assert perf_sample_srcline(perf_script_context) == perf_sample_srccode(perf_script_context)[:2]
		    print(*perf_sample_srccode(perf_script_context))
	END
	pscript lines.py in.pipe >out
	grep -Eq 'spin\.c [0-9]+ .*(value \* value|i < steps)' out
}

@test "stack dumps reach a script unwound, with inline frames unless --no-inline" {
	need_recording
	perf_record -e cpu-clock:u --call-graph dwarf -F 500 -- "$(program spin)" 0.05 >in.pipe
	echo 'def process_event(e): print(*(f.get("sym", {}).get("name") for f in e["callchain"]))' >stacks.py
	pscript stacks.py in.pipe >out
	grep -q '^multiply hot_a main .*_start$' out
	pscript --no-inline stacks.py in.pipe >out
	grep -q '^hot_a main .*_start$' out
}

@test "-g writes a script that runs, whatever the events and fields are called" {
	python3 - <<-'END'
		import struct, tracedata
		fields = [("int from", 4, 1), ("int show", 4, 1), ("int context", 4, 1), ("void * p", 8, 0)]
		odd = tracedata.format_text('a"-b', 9, fields, '"%s", __print_symbolic(REC->from, { 1, "one" })')
		tracedata.write("trace.pipe", [("9p", odd)], lambda _: [struct.pack("<3iQ", 1, 2, 3, 255)])
	END
	samples 1
	pscript -g trace.pipe in.pipe >starter.py
	pscript -g python trace.pipe in.pipe | cmp - starter.py
	grep -q '^def _9p__a__b(' starter.py
	run -0 pscript -q starter.py trace.pipe in.pipe
	[[ ${lines[1]} == *"from=one, show=2, context=3, p=0xff" ]]
	[[ ${lines[2]} == cpu-clock*"ip=0x1000"* ]]
}

@test "a starter script prints the same under perf" {
	need_tracepoints
	need_perf_scripts
	perf_record -e 'syscalls:sys_enter_openat,sched:sched_switch' -- "$(program contend)" >in.pipe
	pscript -g -o starter.py in.pipe
	same_as_perf 10 starter.py in.pipe
}

@test "a handler from before common_callchain runs" {
	python3 - <<-'END'
		import tracedata
		text = tracedata.format_text("e", 9, [("int id", 4, 1)], '"%d", REC->id')
		tracedata.write("in.pipe", [("t", text)], lambda _: [b"\5\0\0\0"])
	END
	echo 'def t__e(name, context, cpu, secs, nsecs, pid, comm, id): print(comm, id)' >old.py
	run -0 pscript old.py in.pipe
	[ "$output" = "task 5" ]
}

@test "memory does not grow with the stream" {
	need /usr/bin/time
	need_plain_build
	counting_script
	samples 5000
	short=$(peak_kib pscript count.py in.pipe)
	samples 50000
	between 0 "$(peak_kib pscript count.py <in.pipe)" $((short + 6144))
}
