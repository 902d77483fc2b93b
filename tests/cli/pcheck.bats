#!/usr/bin/env bats
# pcheck and pconv.

load ../lib/common
load ../lib/streams

lossy_stream() {
	generate <<-'END'
		a, b = Event(ids=[1]), Event(ids=[2], config=1)
		write("a.pipe", a.attr(), b.attr(), a.name("a"), b.name("b"),
		      *[a.sample(time=1000 + n) for n in range(90)],
		      a.sideband(LOST, words(1, 10), time=2000), a.sideband(LOST_SAMPLES, words(10)),
		      b.sideband(THROTTLE, words(3000, 2, 2), time=3000),
		      b.sideband(UNTHROTTLE, words(7000, 2, 2), time=7000))
	END
}

@test "pcheck is silent on a whole stream, and --max-lost exits 4 past its limit" {
	lossy_stream
	run -0 pcheck a.pipe
	[ -z "$output" ]
	run -0 pcheck --max-lost 10 a.pipe
	run -4 pcheck --max-lost 9.9% a.pipe
	[[ $output == *"10 samples were lost (10.00%)"* ]]
	run -2 pcheck --max-lost many a.pipe
}

@test "pcheck gives loss and throttling for each event, the span and the writers" {
	need jq
	lossy_stream
	psort a.pipe | pz >a.pz
	[ "$(summary '.events | map([.name, .samples, .lost, .throttled_ns])' a.pz)" = '[["a",90,10,0],["b",0,0,4000]]' ]
	[ "$(summary '[.duration_ns, .records.SAMPLE, .compression_ratio > 2, (.writers | map(split(" ")[0]))]' a.pz)" = \
		'[89,90,true,["psort","pz"]]' ]
	run -0 pcheck -v a.pz
	[[ $output == *"event b: 0 samples, 0 lost, throttled 1 times for 0.000004 s"* ]]
}

@test "pconv's file opens in stock perf with its build ids, into a file or a pipe" {
	need_recording
	spin=$(program spin)
	pcap-record -q -g -e cpu-clock -- "$spin" 0.1 >a.pipe
	pconv a.pipe -o a.data
	pconv a.pipe | cmp - a.data
	perf script -i a.data | squeeze | diff - <(perf_script <a.pipe)
	perf buildid-list -i a.data | grep -F "$(readelf -n "$spin" | awk '/Build ID/ { print $3 }') $spin"
}

@test "pconv indexes AUXTRACE records, and takes events that come late" {
	generate <<-'END'
		first, late = Event(ids=[1]), Event(ids=[2], config=1)
		traces = [auxtrace(bytes([n]) * 64) for n in (1, 2)]
		samples = [first.sample(), late.sample()]
		data = must("pconv", HEADER + b"".join([first.attr(), samples[0], *traces, late.attr(), samples[1]]))
		assert words(2, data.index(traces[0]), 48, data.index(traces[1]), 48) in data
		assert contents(must("pz -d", data), ATTR, SAMPLE) == [first.attr(), late.attr(), *samples]
	END
}

@test "pconv refuses a second stream and says how to merge" {
	generate <<<'write("a.pipe", *simple(2))'
	run -1 pconv a.pipe a.pipe -o out
	[[ $output == *"psort --merge"* ]]
}

@test "pconv leaves the vDSO's id in its mapping, where stock perf still finds its names" {
	generate <<-'END'
		event = Event()
		write("a.pipe", event.attr(), event.mmap(1, 0x1000, 0x1000, "[vdso]", build="11" * 20),
		      event.mmap(1, 0x3000, 0x1000, "/lib", build="22" * 20), event.sample(), event.sample(ip=0x3000))
		data = must("pz -d", must("pconv a.pipe"))
		assert [entry[36:].rstrip(b"\0") for entry in contents(data, BUILD_ID)] == [b"/lib"]
		assert contents(data, MMAP2) == read("a.pipe", MMAP2)
	END
}
