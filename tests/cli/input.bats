#!/usr/bin/env bats
# The forms of input that every command reads, and what it says of those that it cannot.
# shellcheck disable=SC2154 # bats sets $stderr

load ../lib/common
load ../lib/streams

@test "a file through a pipe, gzip and zstd all read as the plain file does" {
	need_recording
	need zstd
	perf record -q --no-bpf-event -g -e cpu-clock -o plain.data -- "$(program spin)" 0.1
	pdump plain.data >expected
	grep -q hot_a expected
	# shellcheck disable=SC2002 # the point is that it cannot seek
	cat plain.data | pdump | cmp - expected
	gzip -c plain.data | pdump | cmp - expected
	zstd -q plain.data -o plain.zst
	pdump plain.zst | cmp - expected
	pz plain.data | gzip | zstd -q | pdump | cmp - expected
}

@test "tracepoints survive each filter, and the trip from file to pipe and back" {
	need_tracepoints
	perf record -q --no-bpf-event -e raw_syscalls:sys_enter,sched:sched_process_exec -o a.data -- ls >/dev/null
	perf script -i a.data | squeeze >expected
	grep -q 'NR [0-9]' expected
	for filter in psort pz pinject; do
		$filter a.data | perf_script | cmp - expected
	done
	pz a.data | pconv -o b.data
	perf script -i b.data | squeeze | cmp - expected
}

@test "concatenated recordings of every form keep their own events" {
	need jq
	generate <<-'END'
		import gzip
		clock, faults = Event(config=0), Event(config=2, sample_type=IP | TID | TIME)
		pipe = HEADER + b"".join(simple(3, clock))
		file = perf_data([faults], b"".join(simple(5, faults)[1:]), {3: feature_string("h")})
		open("all", "wb").write(pipe + file + gzip.compress(pipe) + must("pz", file) + pipe)
	END
	expected='cpu-clock:HG 3,page-faults:HG 5,cpu-clock:HG 3,page-faults:HG 5,cpu-clock:HG 3'
	for filter in cat psort pz pinject "pz --dense"; do
		$filter <all >out
		pcheck out
		[ "$(summary '.events[] | "\(.name) \(.samples)"' out | paste -sd,)" = "$expected" ]
	done
}

@test "a login banner is skipped with a warning, and so is trailing text" {
	generate <<<'write("a.pipe", *simple(9))'
	{ printf 'Welcome to \033[1mhost\033[0m\r\n'; pz a.pipe; echo '[ recorder: done ]'; } >noisy
	run -0 --separate-stderr pcheck --json noisy
	[ "$(jq .samples <<<"$output")" = 9 ]
	[[ $stderr == *'Welcome to \x1b[1mhost'*banner*'trailing text'*'[ recorder: done ]'* ]]
}

@test "CRLF, text, an empty input and a missing file are each named" {
	generate <<-'END'
		stream = HEADER + b"".join(simple(300))
		file = perf_data([Event()], stream[16:], {3: feature_string("h")})
		for name, data in ("plain", stream), ("sealed", must("psort", stream)), ("file", file):
		    open(name, "wb").write(data.replace(b"\n", b"\r\n"))
	END
	for file in plain sealed file; do
		run ! pcheck "$file"
		[[ $output == *"ssh -t"* ]]
		run ! pcheck <(cat "$file")
		[[ $output == *"ssh -t"* ]]
	done
	run -1 pcheck <<<"spin 12 1.000000: cpu-clock:"
	[[ $output == *"this is text"* ]]
	run -1 pcheck </dev/null
	[[ $output == *empty* ]]
	run -1 pcheck absent
	[ "$output" = "pcheck: absent: cannot open: No such file or directory" ]
	run -1 pcheck "$(command -v pcheck)"
	[[ $output == *"an ELF file"* ]]
}

@test "any attr size and any end-of-features mark are read, here and by stock perf" {
	need perf
	generate <<-'END'
		for size, mark in (64, 3), (72, 20), (128, 31), (136, 32), (176, 37), (512, 300):
		    event = Event(size=size)
		    write(f"{size}.pipe", feature(3, feature_string("h")), feature(mark, b""), *simple(4, event))
	END
	for file in *.pipe; do
		[ "$(psort "$file" | perf_script -F tid | wc -l)" = 4 ]
		psort "$file" | perf report --stdio -n -s comm -i - | grep ' 4 .*spin'
		pconv "$file" -o out.data
		[ "$(perf script -i out.data -F tid | wc -l)" = 4 ]
	done
}

@test "version 1 and short file headers are read" {
	generate <<-'END'
		event = Event(size=64)
		records = simple(6, event)
		for magic, size in (b"PERFFILE", 104), (b"PERFFILE", 72), (b"PERFILE2", 72):
		    data = perf_data([event], b"".join(records[1:]), magic=magic, header_size=size)
		    assert contents(must("pz -d", data)) == records[:-1]
	END
}

@test "attrs that come late go ahead of the records that need them" {
	generate <<-'END'
		a, b, c = Event(ids=[1]), Event(ids=[2], config=1), Event(ids=[3], config=2)
		name, samples = a.comm(7, "late"), [event.sample(time=5) for event in (a, b, c, a)]
		data = HEADER + b"".join([*samples[:2], ROUND, a.attr(), b.attr(), name])
		assert contents(must("pz -d", data)) == [a.attr(), b.attr(), name, *samples[:2]]

		data = HEADER + b"".join([a.attr(), b.attr(), samples[2], c.attr(), samples[3]])
		assert contents(must("pz -d", data)) == [a.attr(), b.attr(), c.attr(), *samples[2:]]

		status, output, message = run("pz -d", HEADER + b"".join([a.attr(), b.attr(), *samples]))
		assert status == 3 and "never declares" in message and len(contents(output, SAMPLE)) == 3

		# A lone event owns every sample, as in perf, so a second one comes too late.
		data = HEADER + b"".join([a.attr(), samples[0], samples[0], samples[1]])
		assert len(contents(must("pz -d", data), SAMPLE)) == 3
		status, output, message = run("pz -d", data + b.attr())
		assert status == 3 and "too late" in message and len(contents(output, SAMPLE)) == 3
		must("pz -d", HEADER + b"".join([a.attr(), samples[0], b.attr(), samples[1]]))
	END
}

@test "deferred call chains are joined, whichever comes first" {
	generate <<-'END'
		fields = IDENTIFIER | IP | TID | TIME | CALLCHAIN | RAW
		deferring, plain = Event(fields, flags=SAMPLE_ID_ALL | 3 << 38), Event(fields)
		def sample(time, *tail):
		    return plain.sample(pid=7, time=time, chain=[CONTEXT_KERNEL, 0xffff0001, *tail], raw=b"tail")
		def chain(cookie, *frames):
		    return plain.sideband(CALLCHAIN_DEFERRED, words(cookie, len(frames), *frames), pid=7, time=9)
		data = [deferring.attr(), chain(2, 0x21), sample(1, CONTEXT_DEFERRED, 1), ROUND,
		        sample(2, CONTEXT_DEFERRED, 1), sample(3), ROUND, chain(1, 0x11, 0x12),
		        sample(4, CONTEXT_DEFERRED, 2), sample(5, CONTEXT_DEFERRED, 3)]
		status, output, message = run("pz -d", HEADER + b"".join(data))
		assert status == 0 and "1 samples have only kernel frames" in message
		assert contents(output) == [plain.attr(), sample(1, CONTEXT_USER, 0x11, 0x12),
		                            sample(2, CONTEXT_USER, 0x11, 0x12), sample(3),
		                            sample(4, CONTEXT_USER, 0x21), sample(5)]
	END
}

@test "what perf 6.1 would refuse is carried past it, and comes back in a file" {
	need jq perf
	generate <<-'END'
		event = Event()
		late, large = words(0x3e), struct.pack("<I", 1) + struct.pack("<I", 200000) + b"x" * 200000
		data = perf_data([event], b"".join([record(85, bytes(32)), *simple(4)[1:]]),
		                 {3: feature_string("h"), 11: large, 33: late})
		open("new.data", "wb").write(data)
		back = must("pconv", must("psort", must("pz", data)))
		assert large in back and back.endswith(late)
	END
	psort new.data | perf report --stdio -n -s comm -i - | grep ' 4 .*spin'
	[ "$(psort new.data | summary .records.SCHEDSTAT_CPU)" = 1 ]
}

@test "an event with more ids than one ATTR holds stays one event, with its name" {
	need jq perf
	generate <<-'END'
		many, other = Event(ids=range(1, 20001)), Event(ids=[30000], config=1)
		def described(event, name):
		    return event.bytes + struct.pack("<I", len(event.ids)) + feature_string(name) + words(*event.ids)
		names = struct.pack("<II", 2, 128) + described(many, "many") + described(other, "other")
		samples = [Event(ids=[id]).sample() for id in (1, 20000, 30000)]
		open("a.data", "wb").write(perf_data([many, other], b"".join(samples), {12: names}))
	END
	[ "$(psort a.data | summary '[.events[] | .name, .samples]')" = '["many",2,"other",1]' ]
	[ "$(psort a.data | perf_script -F event | paste -sd' ')" = "many: many: other:" ]
}

@test "payloads of any size pass through every filter intact, in bounded memory" {
	need /usr/bin/time
	generate <<-'END'
		import random
		payloads = [auxtrace(random.Random(1).randbytes(8) * count) for count in (0, 3, 40000, 700000)]
		data = HEADER + b"".join(simple(2) + payloads + simple(2)[2:])
		for command in "psort", "pz", "pz --dense", "pinject", "pfilter --pid 7", "pconv":
		    output = must("pz -d", must(command, data))
		    assert contents(output, AUXTRACE) == payloads and len(contents(output, SAMPLE)) == 4, command
		write("big.pipe", *simple(2), auxtrace(bytes(100 << 20)))
	END
	need_plain_build
	between 0 "$(pz big.pipe | peak_kib psort)" 32768
}

@test "a file's tracing data loses its kallsyms, which stock perf cannot take from a pipe" {
	need perf
	generate <<-'END'
		attr, _, *samples = tracepoint_stream(500, "old", "x", [1, 2])
		event = Event()
		event.bytes = attr[8:136]
		blob = tracing_blob(500, "old", "x", kallsyms=b"ffffffff81000000 T _text\n")
		open("a.data", "wb").write(perf_data([event], b"".join(samples), {1: blob}))
	END
	[ "$(psort a.data | perf_script -F event,trace | paste -sd,)" = "test:old: x=1,test:old: x=2" ]
}

@test "each limit is refused by name" {
	need zstd
	generate <<-'END'
		import gzip
		def refused(data, words):
		    status, _, message = run("pcheck", data)
		    assert status == 1 and "limit" in message and words in message, (status, message)
		event = Event()
		start = HEADER + event.attr()
		refused(HEADER + Event(size=64).attr() * 65537, "events")
		refused(HEADER + Event(ids=range(8000)).attr() * 525, "ids")
		refused(start + record(EVENT_UPDATE, words(0x7065726670690001, 0, 1 << 30)), "feature")
		refused(start + record(COMPRESSED, must("zstd -q", record(COMPRESSED, b"x" * 8))), "nested")
		refused(must("zstd -q --long=30", start), "window")
		refused(start + record(COMPRESSED, must("zstd -q --long=30", ROUND)), "window")
		bomb = must("zstd -q -1", record(200, bytes(65520)) * 1024)
		refused(start + record(COMPRESSED, bomb * 9) if len(bomb) < 7000 else b"", "inflates")
		for _ in range(5):
		    start = gzip.compress(start)
		refused(start, "nested")
	END
}

@test "seeded streams come back from each filter and form with the same records" {
	generate <<-'END'
		for seed in range(12):
		    records = random_records(seed)
		    data, kept = HEADER + b"".join(records), [r for r in records if r != ROUND]
		    assert contents(must("pz -d", must("pz", data))) == kept, seed
		    ordered = contents(must("psort", data))
		    assert sorted(ordered) == sorted(kept), seed
		    samples = contents(data, SAMPLE)
		    assert contents(b"".join(ordered), SAMPLE) == sorted(samples, key=time_of), seed
		    assert contents(must("pz -d", must("pconv", data)), SAMPLE, COMM, 40, 200) == \
		        contents(data, SAMPLE, COMM, 40, 200), seed
	END
}

@test "the stored fixture of seal version 1 still opens" {
	need jq
	[ "$(summary '[.whole, .sealed, .samples, .records.AUXTRACE, .writers]' "$FIXTURES/seal-v1.pipe.gz")" = \
		'[true,true,300,1,["psort 0.1.0","pz 0.1.0"]]' ]
}

@test "a big-endian recording reads as its own machine printed it" {
	pdump -q -G "$FIXTURES/s390x-z.pipe" | squeeze >ours
	[ "$(wc -l <ours)" = 473 ]
	grep -F sched: ours | cmp - "$FIXTURES/s390x-z.sched.txt"
}

@test "every field of a big-endian pipe or file, 32-bit or 64, comes out as its little-endian twin" {
	generate <<-'END'
		from byteorder import Writer
		for form in Writer.pipe, Writer.file:
		    expected = contents(must("pz -d", form(Writer("<"))))
		    assert len(contents(b"".join(expected), SAMPLE)) == 2
		    for bits in 32, 64:
		        converted = contents(must("pz -d", form(Writer(">", bits))))
		        assert converted == expected, [pair for pair in zip(converted, expected) if len(set(pair)) > 1]
	END
}

@test "an overwrite ring's tracepoints, declared after their samples, reach stock perf in order" {
	need jq
	need_tracepoints
	perf_record --overwrite -e raw_syscalls:sys_enter -e cpu-clock -- "$(program spin)" 0.02 >late.pipe
	psort late.pipe | perf_script -F trace:comm,time,event,trace -F sw:comm,time,event --ns >printed
	[ "$(wc -l <printed)" = "$(summary .samples late.pipe)" ]
	grep -q '^spin .*NR [0-9]' printed
	cut -d' ' -f2 printed | sort -cn
}
