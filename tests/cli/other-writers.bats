#!/usr/bin/env bats
# Recordings from other tools, old kernels and our earlier releases, and ours in perf's hands.

load ../lib/common
load ../lib/streams

BOOT_ID=0f0e0d0c-1111-2222-3333-444455556666

@test "perf inject keeps every sample of a file that pconv wrote" {
	need_recording
	pcap-record -q -e page-faults -c 1 -- true | pconv -o perf.data
	perf inject -b -i perf.data -o out.data
	[ "$(perf script -F tid -i out.data | wc -l)" = "$(summary .samples perf.data)" ]
	pdump --header-only out.data | grep -F "$(cat /proc/sys/kernel/random/boot_id)"
}

@test "a boot id in feature 36 or in a note is read, and is written only as the note" {
	local input stage
	for input in "$FIXTURES"/boot-id-{feature.pipe,feature.data,v1.pipe}; do
		for stage in psort pconv 'pz --dense' 'pinject -q' 'pfilter --pid 7'; do
			$stage "$input" >out
			pdump --header-only out | grep -x "# boot id : $BOOT_ID"
		done
		generate "$input" <<-'PY'
			data = must("pconv " + sys.argv[1])
			assert not int.from_bytes(data[72:104], "little") >> 32
			for stream in must("psort " + sys.argv[1]), must("psort", data):
			    notes = [note[8:16] for note in contents(stream, EVENT_UPDATE)]
			    assert notes == [words(0x7065726670690005)], notes
			    assert all(one[8:16] != words(36) for one in contents(stream, FEATURE))
		PY
	done
}

@test "spare bytes after a file's last section are no damage, but the rest of a recording is" {
	generate <<-'PY'
		records = simple(10)
		file = perf_data([Event()], b"".join(records[1:]), {3: feature_string("host")})
		wanted = must("pdump -q -F time", file)
		for spare in bytes(8), bytes(10240), b"\1\2\3", b"\xff\1" * 20:
		    assert must("pdump -q -F time", file + spare) == wanted
		    assert must("pdump -q -F time", file + spare + file) == 2 * wanted
		assert run("pcheck", file + b"".join(records))[0] == 3
	PY
}

@test "simpleperf's own records survive a filter, in a form that perf reads" {
	need perf
	generate <<-'PY'
		own = record(32769, words(1, 2, 3))
		open("in.data", "wb").write(perf_data([Event()], own + b"".join(simple(10)[1:])))
		assert own in must("psort", must("pconv", must("pz in.data")))
	PY
	[ "$(psort in.data | perf_script -F tid,ip | wc -l)" = 10 ]
	pconv in.data -o out.data
	[ "$(perf script -F tid,ip -i out.data | wc -l)" = 10 ]
}

@test "simpleperf's tracing data is found inside its record" {
	need perf
	generate <<-'PY'
		parts = tracepoint_stream(77, "tick", "count", [10, 20, 30])
		stream = parts if isinstance(parts, bytes) else HEADER + b"".join(parts)
		open("perf.pipe", "wb").write(stream)
		usual, = contents(stream, TRACING_DATA)
		blob = usual[struct.unpack_from("<H", usual, 6)[0]:]
		for kind in TRACING_DATA, 32777:
		    inside = record(kind, struct.pack("<I", len(blob)) + blob + bytes(-len(blob) % 64))
		    open(f"{kind}.pipe", "wb").write(stream.replace(usual, inside))
	PY
	pdump perf.pipe >expected
	grep count= expected
	for input in 66.pipe 32777.pipe; do
		pdump "$input" | diff expected -
		psort "$input" | perf_script | diff <(perf_script <perf.pipe) -
	done
}

@test "a thread name that is longer than the kernel allows stays whole" {
	name=com.example.android.displayingbitmaps:sandboxed_process0
	generate "$name" <<<'e = Event(); write("in.pipe", e.attr(), e.comm(7, sys.argv[1]), e.sample(7))'
	[ "$(pfilter --comm "$name" in.pipe | pdump -F comm | xargs)" = "$name" ]
}

@test "an MMAP2 without prot and flags names its file" {
	need perf
	generate <<-'PY'
		event = Event()
		def old(start, path):
		    body = struct.pack("<ii6Q", 7, 7, start, 0x1000, 0, 0, 0, 0) + string(path)
		    return event.sideband(MMAP2, body, 7, misc=USER)
		write("in.pipe", event.attr(), old(0x1000, "/no/such/library.so"), old(0x2000, "/a"),
		      event.sample(7, time=1, ip=0x1008), event.sample(7, time=2, ip=0x2008))
	PY
	[ "$(pdump -q -F ip,dso in.pipe | xargs)" = "1008 (/no/such/library.so) 2008 (/a)" ]
	[ "$(psort in.pipe | perf script -F ip,dso -i - | xargs)" = "1008 (/no/such/library.so) 2008 (/a)" ]
}

@test "a sealed stream is read whole after an unsealed one that was cut anywhere" {
	generate <<-'PY'
		import json
		event = Event(IP | TID | TIME | CALLCHAIN)
		def stream(count, depth):
		    return b"".join([HEADER, event.attr(), feature(3, feature_string("host")),
		                     event.comm(7, "spin"), event.mmap(7, 0x1000, 0x1000, "/a"),
		                     *(event.sample(7, time=1 + i, chain=[9] * depth) for i in range(count))])
		first, second = stream(3, 100), must("pinject -q", must("psort", stream(200, 5)))
		for cut in range(len(first) - 836, len(first), 4):
		    status, lines, said = run("pcheck --json", first[:cut] + second)
		    counts = [json.loads(line)["samples"] for line in lines.splitlines()]
		    assert (status, counts[1:]) == (3, [200]), (cut, counts, said)
	PY
}
