#!/usr/bin/env bats
# preport --baseline as a gate: totals, times, repeated runs, cut stacks and inlining.

load ../lib/common
load ../lib/profiles

setup() {
	common_setup
	need jq
}

# recording FILE STACK=SAMPLES...: a millisecond for each sample.
recording() {
	generate <<-END
		profile = Profile()
		for stack, count in (item.split("=") for item in "${*:2}".split()):
		    profile.add(stack.replace("/", ";"), int(count), 1000000)
		profile.write("$1")
	END
}

# runs NAME SAMPLES...: NAME1.pipe and so on, each with its samples divided evenly between a and b.
runs() {
	generate <<-END
		for run, count in enumerate("${*:2}".split(), 1):
		    Profile().add("a", int(count) // 2, 1000000).add("b", int(count) // 2, 1000000).write(f"$1{run}.pipe")
	END
}

@test "repeated baselines, globs and folders add up, and the heading counts each side" {
	mkdir old new
	runs old/ 100 200 300
	runs new/ 100 100
	for baseline in "old/*.pipe" old "old/1.pipe --baseline old/[23].pipe"; do
		read -ra words <<<"$baseline"
		run -0 preport --baseline "${words[@]}" new/*.pipe
		[[ ${lines[0]} == "# cpu-clock: 2 recordings, 200 samples"* ]]
		[[ ${lines[1]} == "# Baseline: 3 recordings, 600 samples"* ]]
	done
	run -0 preport -q --baseline old/*.pipe new/*.pipe
	[[ $output == *"old/2.pipe counts as input, but lies beside the baseline old/1.pipe"* ]]
	run -1 preport --baseline 'none/*.pipe' new/1.pipe
}

@test "a gate refuses to judge a handful of samples" {
	recording long.pipe a=2000
	recording short.pipe a=2
	for gate in --fail-over --fail-total; do
		run -1 preport --baseline long.pipe "$gate" 5 short.pipe
		[[ $output == *"too few samples to judge"* ]]
		run -1 preport --baseline short.pipe "$gate" 5 long.pipe
	done
	run -0 preport --baseline long.pipe short.pipe
}

@test "--fail-total catches an even slowdown, which no share shows" {
	runs old 1000 1020 980
	runs slow 1300 1340 1260 1300
	run -0 preport --baseline 'old*' --fail-over 5 slow*
	run -4 preport --baseline 'old*' --fail-total 10 slow*
	[[ $output == *"the total grew from 1.00 s to 1.30 s, by 30.00%"* ]]
	run -0 preport --baseline 'old*' --fail-total 30 slow*
	run -0 preport --baseline 'slow*' --fail-total 10 old*
	run -4 preport --baseline old1.pipe --fail-total 10 --json -o out.json slow1.pipe
	jq -e '.events[0].total | .baseline == 1e9 and .input == 1.3e9 and .verdict == "FAIL"' out.json
	run -2 preport --fail-total 10 old1.pipe
}

@test "the spread among runs widens the margin, but one disturbed run hides no slowdown" {
	runs old 500 1500 1000 700 1300
	runs new 600 1800 1200 840 1560
	run -0 preport --baseline 'old*' --fail-total 10 --absolute --fail-over 5 new*
	[[ $output == *"record more runs"* ]]
	runs old 1000 1010 990 1000 1000
	runs new 1300 1310 1290 1300 4000
	run -4 preport --baseline 'old*' --fail-total 10 new*
}

@test "shares that vary from run to run are no regression" {
	recording old1 a=3000 b=1000
	recording old2 a=1000 b=3000
	recording new1 a=3400 b=600
	recording new2 a=1800 b=2200
	run -0 preport --baseline 'old*' --fail-over 5 new1 new2
	run -4 preport --baseline old2 --fail-over 5 new2
}

@test "--fail-total compares the counts of --stat" {
	need_recording
	count() { pcap-record -q --stat -e page-faults -o "$1" -- python3 -S -c "b'x' * ($2 << 20)"; }
	count old 1
	count same 1
	count grown 100
	run -0 preport --baseline old --fail-total 10 same
	run -4 preport --baseline old --fail-total 10 grown
	run -1 preport --baseline old --fail-over 10 same
}

@test "--absolute does not blame a function because another got faster" {
	recording old.pipe a=2000 b=2000
	recording faster.pipe a=1000 b=2000
	recording slower.pipe a=2600 b=2600
	run -4 preport --baseline old.pipe --fail-over 5 faster.pipe
	run -0 preport --baseline old.pipe --absolute --fail-over 5 faster.pipe
	[[ $(squeeze <<<"$output") == *"2.00 s 1.00 s -25.00 "*" shrank a"* ]]
	run -4 preport --baseline old.pipe --absolute --fail-over 5 slower.pipe
	[[ $output == *"b grew from 2.00 s to 2.60 s, by 15.00 points"* ]]
}

@test "call chains tell a change of inlining from a slowdown" {
	recording called.pipe main/f=500 main/f/helper=1500 main/g=2000
	recording inlined.pipe main/f=2000 main/g=2000
	recording slower.pipe main/f=5000 main/g=2000
	recording more.pipe main/f=2000 main/f/helper=3000 main/g=2000
	for mode in --stdio --absolute --children; do
		run -0 preport "$mode" --baseline called.pipe --fail-over 5 inlined.pipe
		run -0 preport "$mode" --baseline inlined.pipe --fail-over 5 called.pipe
		[[ $output == *"inlining  helper"* ]]
		run -4 preport "$mode" --baseline called.pipe --fail-over 5 slower.pipe
		run -4 preport "$mode" --baseline inlined.pipe --fail-over 5 more.pipe
	done
}

@test "debug information tells a change of inlining without call chains" {
	need_recording
	for how in always_inline noinline; do
		pcap-record -q -e cpu-clock:u -F 4000 -o "$how" -- "$(program moved_loop -O2 -g "-DHOW=$how")"
	done
	run -0 preport --baseline noinline --fail-over 20 always_inline
	[[ $output == *"inlining  main"* ]]
	run -0 preport --baseline always_inline --fail-over 20 noinline
	[[ $output == *"inlining  mix"* ]]
}

@test "stacks that were cut in the baseline are no regression, and hide no other" {
	generate <<-'END'
		def write(path, whole, cut, in_b):
		    profile = Profile().add("main;a", whole).add("main;b", in_b)
		    user, leaf = CONTEXT_USER, profile.address("a")
		    for _ in range(cut):
		        profile.parts.append(profile.events[0].sample(
		            pid=profile.pid("app"), time=profile.tick(), ip=leaf, period=1, cpu=0, misc=KERNEL,
		            chain=[CONTEXT_KERNEL, leaf, user, user, 0x1000, user]))
		    profile.write(path)
		write("cut.pipe", 3600, 400, 1000)
		write("whole.pipe", 4000, 0, 1000)
		write("grown.pipe", 3500, 0, 1500)
	END
	run -0 preport --baseline cut.pipe --children --fail-over 5 whole.pipe
	[[ $output == *"cut stacks may hide 8.00"* ]]
	run -4 preport --baseline cut.pipe --children --fail-over 5 grown.pipe
	[[ $output == *"b grew from"* && $output != *"main grew"* ]]
}
