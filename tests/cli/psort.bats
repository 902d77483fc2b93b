#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr

load ../lib/common
load ../lib/streams

@test "steps back within a round are sorted, and equal times keep their order" {
	generate <<-'END'
		event = Event()
		samples = [event.sample(time=time, ip=serial) for serial, time in enumerate([5, 3, 5, 4, 3, 9, 5, 7])]
		data = HEADER + b"".join([event.attr(), *samples[:6], ROUND, *samples[6:], ROUND])
		assert contents(must("psort", data), SAMPLE) == sorted(samples, key=time_of)
	END
}

@test "any number of rings is merged stably, with many equal times" {
	generate <<-'END'
		import random
		rng, event = random.Random(4), Event()
		for ring_count in 1, 2, 3, 4, 40:
		    time, serial, samples, parts = 1, 0, [], [event.attr()]
		    for _ in range(12):
		        rings, cpu = [[] for _ in range(ring_count)], 0
		        for serial in range(serial, serial + rng.randrange(2000)):
		            time += rng.randrange(2)
		            cpu = rng.randrange(ring_count) if rng.random() < 0.4 else cpu
		            rings[cpu].append(event.sample(time=time, ip=serial))
		        samples += sum(rings, [])
		        parts += [*sum(rings, []), ROUND]
		    output = must("psort", HEADER + b"".join(parts))
		    assert contents(output, SAMPLE) == sorted(samples, key=time_of)
	END
}

@test "late records are delivered and counted, and --full orders them" {
	generate <<-'END'
		event = Event()
		early, late = [event.sample(time=time) for time in (50, 60)], event.sample(time=10)
		data = HEADER + b"".join([event.attr(), *early, ROUND, ROUND, late, ROUND])
		status, output, message = run("psort", data)
		assert status == 0 and "1 records came too late" in message
		assert contents(output, SAMPLE) == [*early, late]
		assert contents(must("psort --full", data), SAMPLE) == [late, *early]
	END
}

@test "without round marks it sorts stably through temporary files, within its memory" {
	need /usr/bin/time
	mkdir spill
	generate <<-'END'
		import random
		rng, event = random.Random(9), Event(IDENTIFIER | IP | TID | TIME | RAW)
		samples = [event.sample(time=rng.randint(1, 5000), ip=n, raw=bytes(3000)) for n in range(45000)]
		write("a.pipe", event.attr(), *samples)
		output = must("psort -S 1M -T spill a.pipe")
		assert contents(output, SAMPLE) == sorted(samples, key=time_of)
	END
	[ -z "$(ls spill)" ]
	run -1 psort -S 1M -T absent a.pipe -o out
	[[ $output == *"absent: cannot use a temporary file"* ]]
	need_plain_build
	between 0 "$(peak_kib psort -S 8M a.pipe)" 16384
	between 0 "$(peak_kib pdump -F tid a.pipe)" 65536
}

@test "it passes on what the two-round rule allows while its input is still open" {
	generate <<-'END'
		import subprocess
		event = Event()
		first, second = event.sample(time=1), event.sample(time=2)
		psort = subprocess.Popen("psort", stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
		psort.stdin.write(HEADER + b"".join([event.attr(), first, ROUND, second, ROUND]))
		seen = b""
		while first not in seen:
		    seen += psort.stdout.read(4096)
		assert second not in seen
		assert second in psort.communicate()[0] and psort.returncode == 0
	END
}

@test "recordings of one event merge into one event, with their samples untouched" {
	generate <<-'END'
		fields = IP | TID | TIME | PERIOD
		parts = [[Event(fields).sample(time=time) for time in range(start, 40, 2)] for start in (1, 2)]
		for name, samples in zip("ab", parts):
		    write(name, Event(fields).attr(), *samples)
		output = must("psort a b")
		assert len(contents(output, ATTR)) == 1
		assert contents(output, SAMPLE) == [sample for pair in zip(*parts) for sample in pair] + parts[0][-1:]
	END
}

@test "colliding ids and tracepoint numbers are reconciled for stock perf" {
	need perf
	generate <<-'END'
		write("a", *tracepoint_stream(500, "first", "x", [1, 4]))
		write("b", *tracepoint_stream(500, "second", "y", [2]))
		one, two = Event(ids=[1], config=2), Event(ids=[2], config=3)
		write("c", one.attr(), two.attr(), one.name("one"), two.name("two"), two.sample(time=3), one.sample(time=5))
	END
	expected="test:first: x=1,test:second: y=2,two:,test:first: x=4,one:"
	psort a b c >merged
	[ "$(perf_script -F trace:event,trace -F sw:event <merged 2>/dev/null | paste -sd,)" = "$expected" ]
	[ "$(pdump -F event,trace merged | squeeze | paste -sd,)" = "$expected" ]
	[ "$(cat a b c | psort --merge | pdump -F event,trace | squeeze | paste -sd,)" = "$expected" ]
}

@test "real recordings of different events merge, and stock perf sees all their samples" {
	need_tracepoints
	perf_record -e cpu-clock -g -- "$(program spin)" 0.05 >a
	perf_record -e raw_syscalls:sys_enter -- true >b
	perf record -q --no-bpf-event -e sched:sched_process_exec -e '{cpu-clock,page-faults}:S' -o c -- "$(program spin)" 0.05
	fields=(-G --ns -F "comm,tid,time,event,ip")
	{ perf_script "${fields[@]}" <a; perf_script "${fields[@]}" <b; perf script "${fields[@]}" -i c | squeeze; } >expected
	psort c b a | perf_script "${fields[@]}" | diff - expected
}

@test "a later input's view of running tasks takes effect when that input starts" {
	generate <<-'END'
		event = Event()
		for name, time in ("before", 10), ("after", 20):
		    write(name, event.attr(), event.comm(7, name), event.sample(pid=7, time=time))
	END
	[ "$(psort after before | pdump -F comm | squeeze | paste -sd,)" = before,after ]
}

@test "inputs from different machines are refused, with a pointer to pdump and preport" {
	generate <<-'END'
		for host in "ab":
		    write(host, feature(3, feature_string(host)), *simple(2))
	END
	run -1 --separate-stderr psort a b
	[[ $stderr == *"different machines"*"pdump or preport"* ]]
	[ -z "$output" ]
}

@test "damage in any merged input marks the result" {
	generate <<<'write("a", *simple(50))'
	head -c 1001 a >b
	run -3 psort a b -o out
	run -3 pcheck out
	run -3 psort --merge b -o out2
	run -3 pcheck out2
}
