#!/usr/bin/env bats
# pdump's text and raw dump on generated streams.

load ../lib/common
load ../lib/text

@test "numbers of every length print as in perf" {
	need perf
	made numbers
	like_perf numbers.pipe
	like_perf numbers.pipe -F +pid --ns
	like_perf numbers.pipe -F pid,time,flags,ip --reltime
	like_perf numbers.pipe -F time --deltatime --ns
}

@test "data sources, weights and page sizes print as in perf" {
	need perf
	made memory
	like_perf memory.pipe
	like_perf memory.pipe -F weight,ins_lat
}

@test "branch stacks print as in perf" {
	need perf
	made branches
	for fields in brstack brstacksym brstackoff ip,brstack,dso brstacksym,dso brstackoff,dso; do
		like_perf branches.pipe -G -F "$fields"
	done
}

@test "registers have the names of the recorded architecture" {
	need perf
	for arch in x86_64 aarch64 armv7l s390x ppc64le mips; do
		made registers "$arch"
		like_perf registers.pipe -F iregs,uregs
	done
}

@test "BPF output prints as in perf" {
	need perf
	made bpf
	like_perf bpf.pipe
}

@test "each --show-*-events flag prints its records as in perf" {
	need perf
	made sideband
	for kind in task mmap switch namespace cgroup lost bpf text-poke; do
		like_perf sideband.pipe -F +misc,+pid "--show-$kind-events"
		grep -q PERF_RECORD_ ours
	done
}

@test "throttling is counted at the end, and shown in place on request" {
	made sideband
	pdump -q sideband.pipe >text 2>messages
	grep -i throttled messages
	grep -w 77 messages
	run ! grep THROTTLE text
	pdump --show-throttle-events -F time sideband.pipe | grep THROTTLE | cut -d' ' -f5-7 >shown
	diff - shown <<-END
		0.000001: PERF_RECORD_THROTTLE clock
		0.000002: PERF_RECORD_UNTHROTTLE clock
	END
	pdump -D sideband.pipe 2>&1 >/dev/null | grep -i throttled
}

@test "recording text cannot forge a line or steer the terminal" {
	made hostile
	pdump -q hostile.pipe >text
	[ "$(grep -c '^[^#[:space:]]' text)" = 4 ]
	[ "$(grep -c $'^\t' text)" = 4 ]
	[ "$(wc -l <text)" = 12 ]
	grep -F 'a\n\tb\x1b[2J\xff;"     1 ' text
	pdump -q --header --show-{task,mmap,cgroup}-events -F +srcline hostile.pipe >>text
	pdump -D hostile.pipe >>text
	run ! grep -aP '[^\t -~]|^\tb' text
}

@test "a cut stack ends with [cut], in the shape of a frame" {
	need_recording
	perf_record -e cpu-clock:u -F 500 --call-graph dwarf,8 -- "$(program spin)" 0.05 >cut.pipe
	pdump cut.pipe >text 2>messages
	grep -A1 -m1 -xP '\t +0 \[cut\] \(\[unknown\]\)' text | tail -n 1 | grep -x ''
	grep -- --call-graph messages
}

@test "a type's fields can be changed, replaced or hidden" {
	made three_events
	[ "$(pdump -F period -F sw: three_events.pipe | xargs)" = "0 2 4 6" ]
	[ "$(pdump -F event -F hw:+period -F sw:tid three_events.pipe | head -n 2 | xargs)" = \
		"0 cycles:u: 1" ]
	[ "$(pdump -Fhw:-comm,-tid,-time -F -ip three_events.pipe | head -n 1 | xargs)" = "0 cycles:u:" ]
}

@test "--event, --switch-on and --switch-off choose samples" {
	made three_events
	periods() { pdump -F period "$@" three_events.pipe | xargs; }
	[ "$(periods -e cycles)" = "0 2 4 6" ]
	[ "$(periods --event on,off)" = "1 3 5" ]
	[ "$(periods --switch-on on --switch-off off)" = "2 6" ]
	[ "$(periods --switch-off off --show-on-off-events)" = "0 1 2 3" ]
	run -1 pdump -e cycle three_events.pipe
	[[ $output == *"cycles:u"* ]]
}

@test "--event takes a pattern, and a tracepoint without its subsystem" {
	generate <<-'END'
		events = [Event(ids=[n + 1], kind=kind, config=n) for n, kind in enumerate((2, 2, 0))]
		names = [event.name(name) for event, name in zip(events, ("t:enter", "t:leave", "cycles"))]
		samples = [event.sample(time=n + 1, period=n + 1) for n, event in enumerate(events)]
		write("named.pipe", *(event.attr() for event in events), *names, *samples)
	END
	[ "$(pdump -F period -e leave named.pipe | xargs)" = 2 ]
	[ "$(pdump -F period -e 't:*' named.pipe | xargs)" = "1 2" ]
	[ "$(pdump -F period -e enter -e leave named.pipe | xargs)" = 2 ]
	[[ $(pdump --format folded -e leave named.pipe) == *" 2" ]]
	run -1 pdump -e 'u:*' named.pipe
	[[ $output == *"t:enter, t:leave, cycles"* ]]
}

@test "a format warns of each option of the text that it ignores" {
	made three_events
	for format in raw json folded flame pprof trace; do
		pdump --format $format -o plain three_events.pipe 2>plain.messages
		run ! grep ignores plain.messages
		pdump --format $format -F +pid --ns --reltime --show-task-events -o out \
			three_events.pipe 2>messages
		cmp plain out
		[ "$(grep -oP "format $format ignores \K[-\w]+" messages | xargs)" = \
			"-F --ns --reltime --show-task-events" ]
	done
	pdump --format json --deltatime three_events.pipe 2>&1 | grep 'ignores --deltatime'
	pdump --format json -F +srcline three_events.pipe >out 2>messages
	pdump -F +pid --ns --show-task-events three_events.pipe >out 2>>messages
	run ! grep ignores messages
}

@test "--help, completion and the manual name the same formats" {
	formats=$(pdump --help | grep -oP -- '--format NAME +choose from \K.*' | tr -d ,)
	[[ $formats == "text raw json "* ]]
	# shellcheck disable=SC2016 # the inner shell expands these
	[ "$(bash -c 'source "$0"; COMP_WORDS=(pdump --format ""); COMP_CWORD=2
		_perfpipe pdump "" --format; echo "${COMPREPLY[@]}"' "$ROOT/lib/cli/completion.bash")" = "$formats" ]
	for format in ${formats#text raw }; do
		grep -ix ".SH $format" "$ROOT/man/perfpipe-formats.5"
	done
}

@test "samples are chosen by thread, CPU and time as in perf" {
	need perf
	made numbers
	like_perf numbers.pipe --pid 2,3
	like_perf numbers.pipe --tid 4 -c :4,:5
	like_perf numbers.pipe --time 1.5,100
	[ "$(pdump -C 1,3-4 -F cpu numbers.pipe | sort -u | xargs)" = "[001] [003] [004]" ]
	[ "$(pdump -q --format json --pid 2 numbers.pipe | grep -c '"type":"sample"')" = \
		"$(pdump -q --pid 2 numbers.pipe | wc -l)" ]
}

@test "a field that was not recorded is an error, not a missing column" {
	made three_events
	echo older >out
	run -1 pdump -F cpu,time -o out three_events.pipe
	[[ $output == *"have no cpu; record with --sample-cpu"* ]]
	[ "$(cat out)" = older ]
	run -1 pdump -F +tod three_events.pipe
	[[ $output == *"-k monotonic"* ]]
}

@test "wrong usage exits 2 and says why" {
	while IFS='|' read -r options reason; do
		read -ra words <<<"$options"
		run -2 pdump "${words[@]}" </dev/null
		[[ $output == *"$reason"* ]] || fail "$options: $output"
	done <<-END
		-F nonsense|not a field
		-F +brcntr|use perf script
		-F comm,+pid|cannot be mixed
		-F ,|no field
		-F gpu:comm|not one of
		-F sw:trace|only tracepoints
		-F ip,symoff|needs sym
		--format bmp|choose from text, raw, json
		--title x|--format flame
		--header --format json|--format text
		--reltime --deltatime|exclude
	END
}

@test "output is the same after the frame cache overflows" {
	made many_names
	pdump -q -F ip,dso many_names.pipe | awk 'NF { if ($1 != sprintf("%x", n++ % 30000) ||
		length($2) != 602) exit 1 } END { exit n != 60000 }'
}

@test "the raw dump shows every record and every sample field" {
	made everything
	pdump -D everything.pipe >dump
	[ "$(grep -c '\]: PERF_RECORD_' dump)" = 15 ]
	while read -r text; do
		grep -qF -- "$text" dump || fail "no $text"
	done <<-END
		PERF_RECORD_SAMPLE(IP, 0x2): 1/1: 0x1000 period: 1 addr: 0xda7a
		1: 0000000000001000
		raw: size 4
		0000000000000010 -> 0000000000000020
		branch hw index: 55
		AX    0x00000000000000aa
		BX    0x00000000000000bb
		ustack: size 8 of 16
		weight: 131073,0x3,0x0
		data_src: 0x142 |OP LOAD|LVL L1 hit
		phys_addr: 0xcafe
		code page size: 2M
		transaction: 6
		cgroup: 4
		aux: size 8
		value 000000000000002c
		PERF_RECORD_AUX offset: 0x1 size: 0x2 flags: 0x2 [O]
		PERF_RECORD_ITRACE_START pid: 7 tid: 8
		aabbccdd /x
		id: 1 idx: 2 cpu: 3 tid: 4
		PERF_RECORD_CPU_MAP: 2-5
		sixteen bytes...
		shift: 31 mult: 32 zero: 33
		PERF_RECORD_UNKNOWN_200
	END
	[ "$(pdump -G -F retire_lat,cgroup everything.pipe | xargs)" = "0 /a/b" ]
}

@test "an address alone is not looked up, so nothing is said about its name" {
	python3 -c 'from perfstream import *
e = Event()
write("a.pipe", e.attr(), e.mmap(1, 0x1000, 0x1000, "/absent"), e.sample(ip=0x1234))'
	run -0 pdump -F ip a.pipe
	[ "$output" = "             1234" ]
}
