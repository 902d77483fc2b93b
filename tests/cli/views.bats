#!/usr/bin/env bats
# preport's call trees, and the options that make names and times readable.

load ../lib/common
load ../lib/profiles

setup() {
	common_setup
	need jq
}

calls() {
	generate <<-'END'
		profile = Profile().add("start;main;parse;alloc", 300, 1000).add("start;main;parse", 100, 1000)
		profile.add("start;main;walk;walk;alloc", 200, 1000).add("start;main;walk", 88, 1000)
		for n in range(3):
		    profile.add(f"start;main;rare{n}", 4, 1000)
		profile.add("start;idle", 300, 1000, comm="worker").write("calls.pipe")
	END
}

templates() {
	generate <<-'END'
		profile = Profile()
		for count, name in enumerate([
		        "std::vector<int, std::allocator<int> >::push_back", "std::vector<char>::push_back",
		        "ns::operator<< <a<b> >", "ns::Box<((1)>(2))>::operator->", "push", "ns::push",
		        "(anonymous namespace)::f(int, long)::{lambda(int)#1}::operator()",
		        "<alloc::vec::Vec<fn() -> u8> as core::ops::Drop>::drop",
		        "core::slice::<impl [T]>::sort::<a::B>", "main.(*T).Run", "py::<module>:/a.py", "cut<a<b"]):
		    profile.add([f"caller{count}", name], 20 - count)
		profile.write("templates.pipe")
	END
}

# symbols OPTION...: the sym of each row.
symbols() {
	preport --json "$@" | jq -r '.events[0].rows[].sym'
}

@test "--tree goes from each thread inward, marks its branches and folds the small ones" {
	calls
	same "1 app 70 0
2 start 70 0
3 main 70 0
4 parse 40 10
5 alloc 30 30
4 walk 28.8 8.8
5 walk 20 0
6 alloc 20 20
4 [3 more] 1.2 1.2
1 worker 30 0
2 start 30 0
3 idle 30 30" "$(preport --tree --json calls.pipe |
		jq -r '.events[0].rows[] | "\(.depth) \(.sym) \(.total + 0) \(.self + 0)"')"
	same "+ app,| start,| main,| + parse,| | alloc,| + walk" \
		"$(preport --tree --top 6 calls.pipe | grep -o '[+|] .*' | paste -sd,)"
	same "start main idle" "$(symbols --tree -s sym --depth 2 calls.pipe | xargs)"
	same "app tid 100" "$(symbols --tree -s tid --top 1 calls.pipe)"
	run -0 preport --tree --markdown --absolute calls.pipe
	[[ $output == *'| 400 us | 100 us |'*"| &#124;&ensp;+&ensp;\`parse\` |"* ]]
}

@test "--tree gives each path the share that perf report -g gives it" {
	need_recording
	perf_record -e cpu-clock:u -F 4000 -g -- "$(program spin)" 0.3 >spin.pipe
	perf report -i - --stdio --no-children --no-inline -s comm -g folded,0,caller,function,percent \
		<spin.pipe >perf.txt 2>/dev/null
	preport --tree -s sym --percent-limit 0 --json spin.pipe >tree.json
	python3 - <<-'END'
		import collections, json, re
		def known(path):
		    return tuple("?" if re.match(r"0x|0+$|\[unknown|.*\+0x", name) else name for name in path)
		theirs, ours, path = collections.Counter(), collections.Counter(), []
		for share, names in re.findall(r"^([0-9.]+)% (.*)", open("perf.txt").read(), re.M):
		    names = known(names.split(";"))
		    for depth in range(len(names)):
		        theirs[names[:depth + 1]] += float(share)
		for row in json.load(open("tree.json"))["events"][0]["rows"]:
		    path[row["depth"] - 1:] = [row["sym"]]
		    ours[known(path)] += row["total"]
		paths = [path for path in theirs if path[-1].startswith("hot_") and theirs[path] > 5]
		assert len(paths) >= 2, theirs
		for path in paths:
		    assert abs(theirs[path] - ours[path]) <= 0.1, (path, theirs, ours)
	END
}

@test "--callees divides a function's total among what it calls and itself" {
	calls
	same "alloc 75,[self] 25" "$(preport --callees parse --json calls.pipe |
		jq -r '[.events[0].rows[] | "\(.sym) \(.share + 0)"] | join(",")')"
	same "parse alloc walk alloc" "$(symbols --callees main --depth 2 --percent-limit 5 calls.pipe | xargs)"
}

@test "--short-names folds arguments and keeps the function's own name" {
	templates
	same "std::vector<...>::push_back
std::vector<...>::push_back
ns::operator<< <...>
ns::Box<...>::operator->
push
ns::push
(anonymous namespace)::f(...)::{lambda(...)#1}::operator()
<alloc::vec::Vec<...> as core::ops::Drop>::drop
core::slice::<impl [T]>::sort::<...>
main.(*T).Run
py::<module>:/a.py
cut<a<b" "$(symbols --short-names --no-children templates.pipe)"
}

@test "a terminal gets short names and thread names, and a pipe the table as it was" {
	need script
	templates
	run -0 script -qec 'preport -s tid,sym templates.pipe' /dev/null
	[[ $output == *" app "*"vector<...>::"* && $output != *allocator* ]]
	run -0 script -qec 'preport --no-short-names templates.pipe' /dev/null
	[[ $output == *allocator* ]]
	run -0 preport -s tid,sym templates.pipe
	[[ $output == *allocator* && $output != *" app "* ]]
	preport -s tid --json templates.pipe | jq -e '.events[0].rows[0] | .tid == 100 and .comm == "app"'
}

@test "a symbol may be a short name or a glob, and the closest reading wins" {
	templates
	for symbol in 'std::vector<...>::push_back' std::vector::push_back push_back 'std::*_back'; do
		same "caller0 caller1" "$(symbols -q --callers "$symbol" templates.pipe | xargs)"
	done
	same caller1 "$(symbols --callers '*<char>*' templates.pipe)"
	same caller4 "$(symbols --callers push templates.pipe)"
	run -0 preport --callers push_back templates.pipe
	[[ $output == *"push_back stands for 2 functions"* ]]
	run -1 preport --callees ush_back templates.pipe
	[[ $output == *"did you mean std::vector<...>::push_back?" ]]
}

@test "--absolute shows times in readable units, and counts for other events" {
	generate <<-'END'
		profile = Profile(["cpu-clock", "faults"]).add("a", period=1234000000).add("b", period=999600)
		profile.add("c", period=12345).add("d", period=850).add("a", period=7, event=1).write("a.pipe")
	END
	same "1.23 s a,1.00 ms b,12.3 us c,850 ns d,7 a" \
		"$(preport --absolute --no-children -s sym a.pipe | grep -v '^#' | squeeze | cut -d' ' -f3- | paste -sd,)"
}

@test "--hide-kernel charges system calls to the function that made them" {
	need_recording
	perf_record -e cpu-clock -F 2000 -g -- dd if=/dev/zero of=/dev/null bs=1M count=3000 status=none >dd.pipe
	kernel_share() {
		preport -q -s dso --json "$@" dd.pipe |
			jq '[.events[0].rows[] | select(.dso | startswith("[kernel")) | .self] | add // 0'
	}
	[ "$(kernel_share)" != 0 ] || skip "the kernel cannot be sampled"
	between 60 "$(kernel_share)" 100
	between 0 "$(kernel_share --hide-kernel)" 20
	[ "$(kernel_share --hide-kernel --no-children)" = "$(kernel_share --hide-kernel)" ]
}

@test "--split-unknown names stripped functions by address, also once the file is gone" {
	need_recording
	for flags in "-pie" "-no-pie"; do
		built=$(program spin "$flags")
		strip -o stripped "$built"
		perf_record -e cpu-clock:u -F 4000 -g -- ./stripped 0.2 | pinject -q >plain.pipe
		expected=$(nm "$built" | sed -n 's/^0*\([0-9a-f]*\) . hot_a$/stripped+0x\1/p')
		same "$expected" "$(symbols -q --split-unknown --top 1 plain.pipe)"
		same "[unknown]" "$(symbols -q --top 1 plain.pipe)"
		preport -q --tree plain.pipe >tree.txt
		grep -F "$expected" tree.txt
		pinject -q --symbols plain.pipe >embedded.pipe
		rm stripped
		preport -q --tree embedded.pipe | diff tree.txt -
		same "[unknown]" "$(symbols -q --top 1 embedded.pipe)"
		pdump -q --format flame embedded.pipe | grep -cF "$expected"
	done
}
