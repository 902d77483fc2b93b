#!/usr/bin/env bats

load ../lib/common
load ../lib/stacks

# Six samples, at 1 to 6 seconds.
made_up() {
	python3 - <<-'PY'
		from perfstream import *
		fields = IP | TID | TIME | CPU | PERIOD | IDENTIFIER
		clock, faults = Event(fields, [1]), Event(fields, [2], config=2)
		S = 10**9
		write("in.pipe", clock.attr(), faults.attr(), clock.name("cpu-clock:u"), faults.name("faults"),
		      clock.comm(10, "web"), clock.comm(10, "a,b", tid=11), clock.comm(20, "sh"),
		      clock.sample(10, time=1 * S, cpu=0), clock.sample(10, 11, time=2 * S, cpu=1),
		      faults.sample(20, time=3 * S, cpu=2), clock.sample(20, time=5 * S + 1, cpu=3),
		      clock.comm(20, "worker", time=4 * S), faults.sample(10, 11, time=4 * S, cpu=0),
		      clock.sample(20, time=6 * S, cpu=7), ROUND)
	PY
}

# keeps "SECONDS..." OPTION...: and --invert keeps the others.
keeps() {
	local kept dropped
	kept=$(pfilter "${@:2}" in.pipe | pdump -F time | awk '{ print int($1) }' | xargs)
	dropped=$(pfilter "${@:2}" --invert in.pipe | pdump -F time | awk '{ print int($1) }' | xargs)
	[ "$kept" = "$1" ] || fail "${*:2} keeps $kept, not $1" || return
	[ "$(xargs -n 1 <<<"$kept $dropped" | sort | xargs)" = "1 2 3 4 5 6" ]
}

@test "by process, thread and CPU" {
	made_up
	keeps "1 2 4" --pid 10
	keeps "1 3 5 6" --tid 10,20
	keeps "1 2 3 4 5 6" -p 10 -p 20
	keeps "1 3 4 5" --cpu 0,2-3
	keeps "4" --tid 11 -C 0
	keeps "" --pid 99
}

@test "by the name that a thread had at the time" {
	made_up
	keeps "3" --comm sh
	keeps "1 5 6" --comms 'w*'
	keeps "2 4" --comm a,b
	printf 'web\nsh\n' >names
	keeps "1 3" --comm file://names
}

@test "by event, with a warning for one that the input lacks" {
	made_up
	keeps "1 2 5 6" --event cpu-clock
	keeps "3 4" -e faults,cycles
	run -0 pfilter --event cpu in.pipe -o out.pipe
	[[ $output == *"no event is named cpu; choose from cpu-clock:u, faults" ]]
}

@test "by time, to the nanosecond" {
	made_up
	keeps "2 3 4" --time 2,5
	keeps "2 3 4 5" --time 1.5,5.000000001
	keeps "1 2" --time ,2
	keeps "1 6" --time "0.5,1 5.5,"
}

@test "wrong usage exits 2" {
	for option in --pid=x --pid=3-1 '--tid=1,' --cpu=-1 --time=2,1 --time=10% --time=1,2,3 --comm= \
		--comm=file://missing; do
		run -2 pfilter "$option" /dev/null
	done
}

@test "choosing by a field that the samples lack fails, down the pipeline too" {
	python3 -c 'from perfstream import *; write("in.pipe", Event().attr(), Event().sample())'
	run -1 sh -c 'pfilter --cpu 0 in.pipe >out.pipe'
	[[ $output == *--sample-cpu* ]]
	run -3 pdump out.pipe
}

@test "every other record passes byte for byte, in order" {
	made_up
	pfilter --pid 20 in.pipe >out.pipe
	python3 - <<-'PY'
		from perfstream import *
		wanted = [r for r in read("in.pipe") if r[0] != SAMPLE or r[24] == 20]
		assert [r for r in read("out.pipe") if r[0] != EVENT_TYPE] == wanted
	PY
}

@test "counters that samples read are not charged with what was dropped or cut off" {
	python3 - <<-'PY'
		from perfstream import *
		events = [Event(IP | TID | TIME | IDENTIFIER | 1 << 4, [n], config=n) for n in (1, 2)]
		for event in events:
		    event.bytes = event.bytes[:32] + words(4 | 8) + event.bytes[40:]
		write("in.pipe", *(e.attr() for e in events), events[0].name("lead"), events[1].name("other"),
		      *(events[0].sample(pid, time=n, tail=words(2, 100 * n, 1, n * n, 2))
		        for n, pid in enumerate([1, 2, 2, 1], 1)))
	PY
	pfilter --pid 1 in.pipe >out.pipe
	[ "$(pdump -F period,event out.pipe | xargs)" = "100 lead: 1 other: 100 lead: 7 other:" ]
	[ "$(pfilter --pid 2 -e other in.pipe | pdump -F period,event | xargs)" = "3 other: 5 other:" ]
	psplit --time 3ns -o piece in.pipe
	[ "$(pdump -F period,event piece_0001 | xargs)" = "100 lead: 7 other:" ]
}

@test "by function or object anywhere in the stack, and stock perf reads the result" {
	need_recording
	cp "$(program stacks -fomit-frame-pointer -fno-builtin)" work
	record_dwarf in.pipe 8192 ./work 0.06 plain realigned plt
	stacks in.pipe >all
	pfilter --symbol in_plain,in_plt in.pipe >out.pipe
	stacks out.pipe | cmp - <(grep -w 'in_plain\|in_plt' all)
	[ "$(perf_reads out.pipe -G -F time | wc -l)" = "$(grep -cw 'in_plain\|in_plt' all)" ]
	pfilter --symbol 'in_pl*' --invert in.pipe | stacks | cmp - <(grep -v in_pl all)
	pfilter --dso 'libc.so*' --symbol leaf in.pipe | stacks | cmp - <(grep -w leaf all)
	pfilter --dso "$PWD/work" --symbol leaf in.pipe | stacks | cmp - <(grep -w leaf all)
	pfilter --dso libm.so.6 in.pipe | stacks | cmp - /dev/null
}

@test "inlined functions match, from embedded names too" {
	need_recording
	cp "$(program spin)" work
	perf_record -e cpu-clock:u -F 4000 -g ./work 0.03 | pinject --symbols >in.pipe
	rm work
	inlined=$(pdump in.pipe | grep -c ' multiply.*(inlined)')
	[ "$inlined" -gt 20 ]
	pfilter --symbol multiply in.pipe >out.pipe
	[ "$(sample_digests out.pipe | wc -l)" = "$inlined" ]
	[ "$(pdump out.pipe | grep -c ' multiply.*(inlined)')" = "$inlined" ]
	pfilter --no-inline --symbol multiply in.pipe | stacks | cmp - /dev/null
}

@test "tracepoints are chosen with or without their subsystem, and stay decodable" {
	need_tracepoints
	perf_record -e raw_syscalls:sys_enter,raw_syscalls:sys_exit true >in.pipe
	perf_reads in.pipe | grep sys_exit | squeeze >wanted
	pfilter --event sys_exit in.pipe >out.pipe
	perf_reads out.pipe | squeeze | cmp - wanted
}
