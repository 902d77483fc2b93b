#!/usr/bin/env bats
# Cuts, flipped bits and full disks never pass as success. tests/unit/seal.c tries every byte.
# shellcheck disable=SC2154 # bats sets $stderr

load ../lib/common
load ../lib/streams

@test "a cut stream gives every whole record and exit 3, sealed or not" {
	generate <<-'END'
		plain = HEADER + b"".join(simple(200))
		for data in plain, must("psort", plain):
		    boundaries = {at for at, _, _ in split(plain)} if data is plain else set()
		    for cut in set(range(1, len(data), 211)) - boundaries:
		        status, output, message = run("pz -d", data[:cut])
		        assert status == 3 and "at byte" in message, (cut, status, message)
		        assert contents(output, SAMPLE) == contents(data[:cut], SAMPLE), cut
	END
}

@test "a cut perf.data file gives its whole records and exit 3" {
	generate <<-'END'
		event, records = Event(), b"".join(simple(50)[1:])
		data = perf_data([event], records, {3: feature_string("host")})
		start = data.index(records)
		for cut in range(1, len(data), 37):
		    status, output, message = run("pz -d", data[:cut])
		    assert status == 3, (cut, status, message)
		    assert contents(output, SAMPLE) == contents(records[:max(cut - start, 0)], SAMPLE), cut
	END
}

@test "reading resumes after a flipped bit, and the message names the bytes" {
	generate <<-'END'
		import re
		data = bytearray(must("psort", HEADER + b"".join(simple(20000))))
		flipped = len(data) // 2
		data[flipped] ^= 4
		status, output, message = run("pz -d", bytes(data))
		first, last = map(int, re.search(r"skipped bytes (\d+) to (\d+)", message).groups())
		assert status == 3 and first <= flipped <= last < first + 8192, message
		assert contents(output, SAMPLE) == [
		    record for at, kind, record in split(bytes(data)) if kind == SAMPLE and not first <= at <= last]
	END
}

@test "a block that is dropped, repeated or shortened is noticed, and the rest is read" {
	generate <<-'END'
		data = must("psort", HEADER + b"".join(simple(20000)))
		_, _, second, third, *_ = [at for at, kind, _ in split(data) if kind == EVENT_TYPE]
		last = contents(data, SAMPLE)[-1]
		for harmed in (data[:second] + data[third:], data[:third] + data[second:],
		               data[:second + 9000] + data[second + 9005:], data[:second + 9000] + data):
		    status, output, _ = run("pz -d", harmed)
		    assert status == 3 and contents(output, SAMPLE)[-1] == last
	END
}

@test "the last stage exits 3 too, without pipefail" {
	generate <<<'write("a.pipe", *simple(500))'
	pz -d a.pipe >cut.pipe
	truncate -s 9000 cut.pipe
	run -3 --separate-stderr bash -c 'psort cut.pipe 2>/dev/null | pz 2>/dev/null | pdump -F tid'
	[[ $stderr == *"an earlier stage"* ]]
	[ "${#lines[@]}" -gt 150 ]
	run -3 pconv cut.pipe -o cut.data
	run -3 pcheck cut.data
}

@test "without a seal, garbage and malformed records are damage" {
	generate <<-'END'
		event = Event(IP | TID | TIME | CALLCHAIN)
		good = simple(3, event)
		overlong = event.sample(chain=[1])[:-16] + words(9, 1)
		for bad, samples in (bytes(64), 3), (b"\xff" * 64, 3), (overlong, 6), (record(COMM, words(1)), 6):
		    status, output, _ = run("pz -d", HEADER + b"".join([*good, bad, *good[2:]]))
		    assert (status, len(contents(output, SAMPLE))) == (3, samples), bad
	END
}

@test "a failed write is exit 1 in every writer, and what was written is readable" {
	need jq
	generate <<<'write("a.pipe", *simple(60000))'
	for command in psort pz "pz -d" pinject pconv pdump "pcheck -v"; do
		run -1 bash -c "$command a.pipe >/dev/full"
		[[ $output == *"No space left on device"* ]]
	done
	for command in psort pconv; do
		run -1 bash -c "ulimit -f 512; $command a.pipe -o $command.out"
		run -3 pcheck "$command.out"
		between 10000 "$(summary .samples "$command.out")" 11000
	done
}

@test "-o makes a private file, and a failed run keeps an older one" {
	need jq
	generate <<<'write("a.pipe", *simple(500))'
	(umask 0 && psort a.pipe -o out)
	[ "$(stat -c %a out)" = 600 ]
	cp out before
	run -1 psort -o out <<<"not a recording"
	cmp out before
	run -1 bash -c 'ulimit -f 1; pz -d a.pipe -o out'
	cmp out before
	head -c 9001 a.pipe >cut.pipe
	run -3 psort cut.pipe -o out
	cmp out.old before
	pz before -o before
	[ "$(summary '[.samples, .compression]' before)" = '[500,"zstd"]' ]
	run -1 psort absent -o never
	[ "$(echo *)" = "a.pipe before cut.pipe out out.old" ]
}

@test "a closed reader ends a command quietly by SIGPIPE, even where that was ignored" {
	generate <<<'write("a.pipe", *simple(90000))'
	# shellcheck disable=SC2016
	run -0 bash -c 'trap "" PIPE; psort a.pipe | head -c 1 >/dev/null; echo "${PIPESTATUS[0]}"'
	[ "$output" = 141 ]
}

@test "binary output to a terminal is refused with a hint" {
	need script
	generate <<<'write("a.pipe", *simple(1))'
	for command in psort pz pinject pconv; do
		run -1 script -qec "$command a.pipe" /dev/null </dev/null
		[[ $output == *"not written to a terminal"* ]]
	done
}

@test "a fault outside any stream reaches the last stage too" {
	generate <<-'END'
		whole = must("psort", HEADER + b"".join(simple(50)))
		open("whole", "wb").write(whole)
		open("cut", "wb").write(perf_data([Event()], ROUND)[:150])
		for command in "psort", "psort --merge", "pz", "pz --dense", "pinject", "pfilter --pid 7":
		    status, output, _ = run(command, whole[:10])
		    assert (status, run("pcheck", output)[0]) == (3, 3), command
		for command in "psort", "pz", "pz --dense", "pinject", "pfilter --pid 7", "pconv":
		    for data in whole + whole[:10], whole + bytes(64):
		        status, output, _ = run(command, data)
		        verdict, plain, _ = run("pz -d", output)
		        assert (status, verdict) == (3, 3), command
		        assert plain.count(HEADER) == 1 and len(contents(plain, SAMPLE)) == 50, command
		for operands, expected in ("whole cut", 3), ("absent whole", 1), ("whole absent", 1):
		    status, output, _ = run(f"pz {operands}")
		    assert (status, run("pcheck", output)[0]) == (expected, 3), operands
	END
}

@test "a stream is closed while its input stays open, and a later fault still gets through" {
	generate <<-'END'
		import subprocess
		whole = must("psort", HEADER + b"".join(simple(5)))
		def is_closed(data):
		    return any(seal[18] == 3 for seal in contents(data, EVENT_TYPE))
		for command in "psort", "pz", "pinject", "pfilter --pid 7":
		    stage = subprocess.Popen(["timeout", "60", *command.split()], stdin=subprocess.PIPE,
		                             stdout=subprocess.PIPE, bufsize=0)
		    stage.stdin.write(whole)
		    seen = b""
		    while not is_closed(seen):
		        more = stage.stdout.read(4096)
		        assert more, command
		        seen += more
		    must("pcheck", seen)
		    seen += stage.communicate(whole[:10])[0]
		    assert (stage.returncode, run("pcheck", seen)[0]) == (3, 3), command
	END
}

@test "a directory that lacks one ring's file is damaged, and the other rings are read" {
	need jq
	mkdir rings
	generate <<-'END'
		event = Event()
		index = perf_data([event], event.comm(7, "spin"), {3: feature_string("h"), 24: words(1)})
		open("rings/data", "wb").write(index)
		for ring in range(12):
		    open(f"rings/data.{ring}", "wb").write(event.sample(time=1 + ring))
	END
	pcheck rings
	rm rings/data.10
	run -3 pcheck rings
	[[ $output == *"data.10 is missing"* ]]
	[ "$(summary .samples rings)" = 11 ]
}

@test "the recordings that follow a killed recorder's file are read" {
	generate <<-'END'
		import gzip
		whole = perf_data([Event()], b"".join(simple(4)[1:]))
		killed = whole[:48] + words(0) + whole[56:]
		for second in whole, HEADER + b"".join(simple(4)), gzip.compress(whole):
		    status, output, message = run("pz -d", killed + second)
		    assert status == 3 and message.count("\n") == 1 and "killed" in message, message
		    assert len(contents(output, SAMPLE)) == 8
	END
}

@test "a wrapper that is cut before its first byte of output is damaged, not empty" {
	need zstd
	generate <<-'END'
		for wrapper in "gzip", "zstd -q":
		    status, _, message = run("pcheck", must(wrapper, HEADER + b"".join(simple(500)))[:12])
		    assert status == 3 and "cut short" in message and "empty" not in message, message
	END
}

@test "a stream that is cut inside a record does not swallow the one that follows" {
	generate <<-'END'
		first, second = HEADER + b"".join(simple(9)[:-1]), HEADER + b"".join(simple(5, Event(config=2)))
		for following in second, must("psort", second):
		    for missing in range(1, 41):
		        status, output, _ = run("pz -d", first[:-missing] + following)
		        after = output.rsplit(HEADER, 1)[1]
		        assert status == 3 and contents(after) == contents(second), missing
		        assert contents(output, SAMPLE)[:8] == contents(first, SAMPLE)[:8], missing
	END
}

@test "stock perf reads the tracepoints of a file that lost its tracing data" {
	need perf
	generate <<-'END'
		attr, _, *samples = tracepoint_stream(500, "lost", "x", [1, 2])
		event = Event()
		event.bytes = attr[8:136]
		data = perf_data([event], b"".join(samples), {1: tracing_blob(500, "lost", "x")})
		open("cut", "wb").write(data[:-9])
		open("killed", "wb").write(data[:48] + words(0) + data[56:data.index(samples[1]) + len(samples[1])])
	END
	expected="7 unknown:tracepoint_500:,7 unknown:tracepoint_500:"
	for file in cut killed; do
		run -3 psort "$file" -o "$file.pipe"
		run -3 pconv "$file" -o "$file.data"
		[ "$(perf_script -F trace:tid,event,trace <"$file.pipe" | paste -sd,)" = "$expected" ]
		[ "$(perf script -F trace:tid,event,trace -i "$file.data" | squeeze | paste -sd,)" = "$expected" ]
		run -3 --separate-stderr pdump -F tid,event,trace "$file"
		[ "$(squeeze <<<"$output" | paste -sd,)" = "$expected" ]
	done
}

@test "an ATTR record that is too short, among a file's records, is skipped as damage" {
	generate <<-'END'
		event = Event()
		data = perf_data([event], event.sample() + record(ATTR, words(1)) + event.sample())
		status, output, message = run("pz -d", data)
		assert status == 3 and "malformed ATTR" in message and len(contents(output, SAMPLE)) == 2
	END
}
