#!/usr/bin/env bats
# Recordings from CPUs with two kinds of core, and counters that share the hardware.

load ../lib/common

# hybrid FILE ATOM_NAME ATOM_SAMPLES CORE_NAME CORE_SAMPLES
hybrid() {
	generate "$@" <<-'PY'
		parts, samples = [], []
		for id, name, count in zip((1, 2), sys.argv[2::2], sys.argv[3::2]):
		    event = Event(ids=[id], kind=0, config=id << 34)
		    parts += [event.attr(), event.name(name)]
		    samples += [event.sample(7, time=len(samples) + i + 1) for i in range(int(count))]
		write(sys.argv[1], *sorted(parts, key=lambda part: part[0]), *samples)
	PY
}

# counts FILE NAME=VALUE,ENABLED,RUNNING[/...]...: one thread's counters, with running totals by round.
counts() {
	generate "$@" <<-'PY'
		names, rounds = zip(*(argument.split("=") for argument in sys.argv[2:]))
		events = [Event(0, ids=[id + 1], kind=0, flags=0) for id in range(len(names))]
		parts = [event.attr() for event in events] + list(map(Event.name, events, names))
		parts += [record(73, words(1, 7) + bytes(16)), record(74, struct.pack("<HHh2x", 0, 1, -1))]
		for time, readings in enumerate(zip(*(text.split("/") for text in rounds))):
		    for event, reading in zip(events, readings):
		        parts += [record(76, words(event.ids[0], 0, *map(int, reading.split(","))))]
		    parts += [record(77, words(0, time + 1))]
		write(sys.argv[1], *parts)
	PY
}

tables() {
	preport -q --json "$@" | jq -r '[.events[] | "\(.event)=\(.samples)"] | join(" ")'
}

@test "the kinds of core add up under the event's own name, as any perf spells them" {
	hybrid in.pipe cpu_atom/cycles/ 3 cpu_core/cycles/ 997
	[ "$(tables in.pipe)" = cycles=1000 ]
	[ "$(pdump -q --format folded in.pipe)" = ":7;[unknown] 1000" ]
	hybrid in.pipe cpu_atom/cycles/P 3 cpu_core/cycles:P/ 7
	[ "$(tables in.pipe)" = cycles:P=10 ]
	hybrid in.pipe armv8_cortex_a55/cycles,period=9/u 3 armv8_cortex_a76/cycles,period=9/u 7
	[ "$(tables -e cycles in.pipe)" = cycles/period=9/u=10 ]
}

@test "different events of two kinds of core stay apart" {
	hybrid in.pipe cpu_atom/event=0x3c/ 3 cpu_core/event=0x3c/ 7
	[ "$(tables in.pipe)" = "cpu_atom/event=0x3c/=3 cpu_core/event=0x3c/=7" ]
	hybrid in.pipe cpu_atom/cycles/ 3 cpu_core/instructions/ 7
	[ "$(tables in.pipe)" = "cpu_atom/cycles/=3 cpu_core/instructions/=7" ]
}

@test "-e takes the sum or one kind of core" {
	hybrid in.pipe cpu_atom/cycles/u 3 cpu_core/cycles/u 7
	[ "$(pdump -e cycles -F event in.pipe | wc -l)" = 10 ]
	[ "$(pfilter -e cycles:u in.pipe | tables)" = cycles:u=10 ]
	[ "$(tables -e cpu_atom/cycles/ in.pipe)" = cpu_atom/cycles/u=3 ]
	[ "$(tables -e 'cpu_*' in.pipe)" = "cpu_atom/cycles/u=3 cpu_core/cycles/u=7" ]
}

@test "the gate compares runs that landed on different kinds of core" {
	hybrid atom.pipe cpu_atom/cycles/ 2000 cpu_core/cycles/ 0
	hybrid core.pipe cpu_atom/cycles/ 0 cpu_core/cycles/ 1500
	run -0 preport -q --json --baseline atom.pipe --fail-over 5 core.pipe
	[ "$(jq '.events[0].baseline.samples' <<<"$output")" = 2000 ]
}

@test "a thread's count is not scaled up for the time that it spent on the other kind of core" {
	counts in.pipe cpu_atom/cycles/=100,1000,250 cpu_core/cycles/=900,1000,750
	[ "$(preport in.pipe)" = "# cycles: counted 1000" ]
}

@test "a counter that never ran is not counted, and one that seldom ran says how long" {
	counts in.pipe never=0,500,0/0,1000,0 seldom=7,500,10/7,1000,10 always=0,500,500/0,1000,1000
	diff - <(preport in.pipe) <<-'END'
		# never: not counted
		# seldom: counted 700 (scaled from 1% of the time)
		# always: counted 0
	END
	[ "$(preport --json in.pipe | jq -c '[.events[] | .counted, .running]')" = '[null,0,700,1,0,100]' ]
	pdump -q --format pprof in.pipe | gzip -d | grep -a 'never: 0 samples; not counted' >/dev/null
}
