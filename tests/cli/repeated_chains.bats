#!/usr/bin/env bats
# Those who add samples up look a repeated call chain up only once, after many samples or stacks.

load ../lib/common
load ../lib/profiles

@test "a repeated chain gets the names of its own process and of the latest mapping" {
	need jq
	generate <<-'END'
		from perfstream import Event, CALLCHAIN, CONTEXT_USER, IDENTIFIER, IP, PERIOD, TID, TIME
		event = Event(IP | TID | TIME | PERIOD | IDENTIFIER | CALLCHAIN)
		parts = [event.attr()]

		def mmap(pid, start, name):
		    parts.append(event.mmap(pid, start, 0x1000, f"/absent/{name}", time=len(parts)))

		def samples(pid, ip, count):
		    for _ in range(count):
		        parts.append(event.sample(pid=pid, time=len(parts), ip=ip,
		                                  chain=[CONTEXT_USER, ip, 0x3010]))

		for pid, caller in (1, "first"), (2, "other"):
		    parts.append(event.comm(pid, "app", time=len(parts)))
		    mmap(pid, 0x1000, "a")
		    mmap(pid, 0x2000, "b")
		    mmap(pid, 0x3000, caller)
		samples(1, 0x1010, 17000)
		for pid in 1, 2:
		    samples(pid, 0x1020, 100)
		    samples(pid, 0x2010, 200)
		mmap(1, 0x3000, "second")
		samples(1, 0x1010, 300)
		write("in.pipe", *parts)
	END
	same "a 17500
b 400
first 17300
other 300
second 300" "$(preport -q --json -s dso in.pipe |
		jq -r '.events[0].rows[] | "\(.dso) \(.total_period)"' | sort)"
}

@test "repeated chains keep their counts when the stack is limited" {
	generate <<-'END'
		profile = Profile()
		for _ in range(3):
		    for i in range(400):
		        profile.add(f"main;f{i % 4};g{i}")
		profile.write("in.pipe")
	END
	for limit in 1 2 3; do
		pdump --format folded --max-stack "$limit" in.pipe >stacks
		same 400 "$(grep -c 'g[0-9]*\(_\[k\]\)\? 3$' stacks)"
		same 400 "$(wc -l <stacks)"
	done
	grep -q 'main.*;f3.*;g399' stacks
}
