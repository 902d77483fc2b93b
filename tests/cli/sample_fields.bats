#!/usr/bin/env bats
# What precise samples, group reads and memory samples mean in each output.

load ../lib/common
load ../lib/naming

# precise_streams: each sample's ip is in hot_a, but its chain starts elsewhere.
precise_streams() {
	generate "$(program spin)" <<-'END'
		elf = Elf(sys.argv[1])
		a, b, main = (elf.ip(elf.symbols()[name] + 8) for name in ("hot_a", "hot_b", "main"))
		fields, user = IP | TID | TIME | PERIOD | IDENTIFIER | CALLCHAIN, CONTEXT_USER
		pebs = Event(fields, kind=0, flags=SAMPLE_ID_ALL | 2 << 15)
		lbr = Event(fields | 1 << 11, kind=0)
		lbr.bytes = lbr.bytes[:72] + words(1 | 1 << 11) + lbr.bytes[80:]
		for name, event, more in (
		        ("sibling", pebs, dict(chain=[user, b, main])),
		        ("callee", pebs, dict(chain=[user, b, a + 4, main])),
		        ("kernel", pebs, dict(chain=[CONTEXT_KERNEL, 0xffffffff81000000, user, b, main])),
		        ("exact", Event(fields, kind=0), dict(chain=[user, b, main], misc=USER | 1 << 14)),
		        ("lbr", lbr, dict(chain=[user, a], tail=words(1, main, b, 0)))):
		    write(name + ".pipe", event.attr(), event.comm(PID, "spin"), elf.mapping(event),
		          event.sample(PID, ip=a, **more))
	END
}

@test "aggregates and selection take a precise sample's ip as its leaf" {
	precise_streams
	for name in sibling callee kernel exact lbr; do
		[ "$(pdump --no-inline --format folded $name.pipe | cut -d' ' -f1)" = 'spin;main;hot_a' ]
		[ "$(preport -q --no-inline --top 1 $name.pipe | awk 'END { print $NF }')" = hot_a ]
		pfilter --symbol hot_a $name.pipe | pinject --symbols >embedded.pipe
		pdump --symfs /nonexistent --format folded embedded.pipe | grep ';hot_a'
	done
	[ "$(pdump --no-inline -F ip,sym sibling.pipe | awk 'NF { print $2 }' | xargs)" = 'hot_b main' ]
}

@test "a tracepoint that is read in its leader's sample has no fields in any output" {
	need_tracepoints
	pcap-record -q -e '{raw_syscalls:sys_enter,raw_syscalls:sys_exit}:S' -o in.pipe -- true
	for format in json trace; do
		pdump -q --format $format in.pipe >out
		grep -q sys_exit out
		grep -q '"id":' out
		run -1 grep '"ret"' out
	done
	cat >exits.py <<-'END'
		def raw_syscalls__sys_exit(name, context, cpu, secs, nsecs, pid, comm, chain, id, ret):
		    print(id, ret)
	END
	[ "$(pscript -q exits.py in.pipe | sort -u)" = 'None None' ]
}

@test "a script has the global context, and a sample's ids and instruction latency" {
	generate <<-'END'
		event = Event(IP | TID | TIME | ID | STREAM_ID | 1 << 24, ids=(7,))
		write("in.pipe", event.attr(), event.sample(tail=words(5 | 9 << 32)))
	END
	cat >keys.py <<-'END'
		from perf_trace_context import perf_sample_srcline
		def process_event(p):
		    s = p["sample"]
		    print(s["id"], s["stream_id"], s["weight"], s["ins_lat"], perf_sample_srcline(perf_script_context))
	END
	run -0 pscript -q keys.py in.pipe
	[ "$output" = '7 7 5 9 (None, 0)' ]
}

@test "the miss buffer, the memory-side cache and uncached memory have their names" {
	generate <<-'END'
		event = Event(IP | TID | TIME | 1 << 15)
		write("in.pipe", event.attr(), *(event.sample(tail=words(2 | n << 33)) for n in (5, 6, 8)))
	END
	[ "$(pdump -q -F data_src in.pipe | cut -d'|' -f3 | xargs)" = \
		'LVL L2 MHB LVL Memory-side Cache LVL Uncached' ]
}

@test "a fiber's stack is whole when it reaches the fiber's entry" {
	need_recording
	for flag in -fno-omit-frame-pointer -fomit-frame-pointer; do
		pcap-record -q -e cpu-clock:u --call-graph dwarf -o in.pipe -- "$(program fiber $flag)"
		pdump --format folded in.pipe >direct 2>messages
		grep -E '^fiber;[^;]*;fiber_entry;in_fiber ' direct
		pinject --symbols in.pipe | pdump --symfs /nonexistent --format folded 2>>messages | diff - direct
		run -1 grep -E 'end early|cut short' messages
	done
}
