#!/usr/bin/env bats
# What the commands write, judged by a verifier that knows only perfpipe-stream(5).

load ../lib/common
load ../lib/streams

@test "the manual is enough to verify what every filter writes" {
	generate "$FIXTURES" <<-'END'
		import gzip, random, sealcheck
		long = auxtrace(random.Random(1).randbytes((2 << 20) + 8))
		records = [*tracepoint_stream(500, "a", "x", range(1, 6000)), auxtrace(bytes(8)), long]
		data = HEADER + b"".join(records)
		for command in "psort", "pz", "pz -d", "pz --dense", "pinject", "pfilter --pid 7":
		    first, second = sealcheck.verify(must(command, must("pz -d", data + data)))
		    assert first.whole and second.whole and set(first.kinds) == {0, 1, 2, 3}, command
		    assert [line.split()[0] for line in first.writers] == ["pz", command.split()[0]]
		    assert long in second.records, command
		assert sealcheck.verify(must("pz -d", data))[0].records == records
		assert not sealcheck.verify(run("pz", data[:9001])[1])[0].whole
		assert sealcheck.verify(gzip.open(sys.argv[1] + "/seal-v1.pipe.gz").read())[0].whole
	END
}

@test "by the manual's rules, every cut and every flipped byte is noticed" {
	generate <<-'END'
		import sealcheck
		data = must("psort", HEADER + b"".join(simple(20)))
		assert len(sealcheck.verify(data)[0].records) > 20
		for at in range(len(data)):
		    for harmed in data[:at], data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1:]:
		        try:
		            sealcheck.verify(harmed)
		        except sealcheck.Broken:
		            continue
		        assert False, at
	END
}

@test "a long chain of writers keeps its first and its latest 63" {
	generate <<-'END'
		import sealcheck
		data = must("psort", HEADER + b"".join(simple(1)))
		for _ in range(65):
		    data = must("pz -d", data)
		names = [line.split()[0] for line in sealcheck.verify(must("psort", data))[0].writers]
		assert names == ["psort", *["pz"] * 62, "psort"]
	END
}
