#!/usr/bin/env bats
# pdump's text on real recordings, beside stock perf's.

load ../lib/common
load ../lib/text

record() {
	perf record -q --no-bpf-event -o "$@"
}

# The samples of spin's own code, so that no difference in the system's symbols matters.
only_spin() {
	awk -v RS= -v ORS='\n\n' '/^[^\n]*\n[^\n]* (hot_[ab]|multiply)/'
}

@test "every field of a sample prints as in perf" {
	need_recording
	record all.data -e cpu-clock:u -F 500 -d -W --phys-data --data-page-size --code-page-size \
		--sample-cpu --user-regs -I -k monotonic -- "$(program spin)" 0.03 ||
		skip "this perf or kernel lacks a sample field"
	like_perf all.data -F comm,pid,tid,cpu,misc,tod,time,period,event,addr,data_src,weight,ip,dso \
		-F +iregs,+uregs,+phys_addr,+data_page_size,+code_page_size
	pdump all.data | grep hot_ >ours
	perf script -i all.data | grep hot_ | diff - ours
	pdump -F ip,sym,srcline,srccode all.data | grep -A1 -E '^  spin.c:[0-9]+$' | grep -cE '^\|[0-9]+'
	pdump -F ip,srcline --full-source-path all.data | grep -F "  $ROOT/tests/programs/spin.c:"
}

@test "srccode prints source files and C++ headers, but no other file that a recording names" {
	need_recording
	mkdir -p include/c++
	while read -r name expected; do
		cp "$ROOT/tests/programs/spin.c" "$name"
		cc -D_GNU_SOURCE -O1 -g -pthread -x c "$name" -o spin
		record spin.data -e cpu-clock:u -F 500 -- ./spin 0.03
		pdump -F ip,srcline,srccode spin.data >text
		grep -qF "  ${name##*/}:" text
		grep -qE '^\|[0-9]+ .*(steps|value)' text && seen=shown || seen=refused
		[ "$seen" = "$expected" ] || fail "$name was $seen"
	done <<-END
		plain.c shown
		.hidden.c refused
		secret refused
		include/c++/vector shown
		include/c++/../../secret refused
	END
}

@test "stacks print as in perf, and inlined functions come before their caller" {
	need_recording
	record g.data -e cpu-clock:u -F 500 -g -- "$(program spin)" 0.05
	pdump --no-inline --max-stack 2 g.data | only_spin >ours
	[ -s ours ]
	perf script -i g.data --no-inline --max-stack 2 | only_spin | diff - ours
	like_perf g.data -G -F comm,tid,time,ip
	like_perf g.data -F comm,tid
	pdump g.data | grep -A1 -m1 -E ' multiply\+0x[0-9a-f]+ \(inlined\)$' | grep ' hot_[ab]+0x.*/spin)$'
}

@test "tracepoints print as in perf, beside other events" {
	need_tracepoints
	record tp.data -e raw_syscalls:sys_enter,raw_syscalls:sys_exit,sched:sched_process_exec \
		-e page-faults -- sh -c 'sleep 0.01; true'
	like_perf tp.data -F sw:comm,tid,period,event,ip
	like_perf tp.data -F trace
	like_perf tp.data -F sw: -F trace:+pid --show-task-events --ns
}

@test "counters read in their leader's samples print as events of their own" {
	need_tracepoints
	record group.data -e '{cpu-clock,page-faults,raw_syscalls:sys_enter}:S' -c 200000 -- \
		"$(program spin)" 0.02
	like_perf group.data -F comm,tid,time,period,event,ip
	pdump group.data | grep -E 'raw_syscalls:sys_enter: $'
}

@test "the header has perf's lines about the recording" {
	need_recording
	record h.data -e '{cpu-clock,page-faults}' -k monotonic -- true
	for detail in --header-only -I; do
		perf script -i h.data --header-only "$detail" | grep -vE \
			'^# (captured on|header version|data offset|data size|feat offset|missing)' >theirs
		pdump --header-only "$detail" h.data | diff theirs -
	done
	cat <(pdump --header-only h.data) <(pdump -q h.data) | diff - <(pdump -q --header h.data)
}

@test "the corpus's branch, weight, switch and namespace records print as in perf" {
	need_shared
	need perf
	local data=$SHARED/corpus/quipper/perf.data
	like_perf "$data.branch-4.14" -F +brstack,-sym,-symoff
	like_perf "$data.branch-4.14" -F brstackoff
	like_perf "$data.branch_stack_hw_index" -F tid,brstackoff,brstacksym,dso
	like_perf "$data.weight_struct" -F -sym,-symoff,-dso
	like_perf "$data.ctx_switch_namespaces-4.14" -F +misc,-sym,-symoff \
		--show-{switch,namespace,task,mmap}-events
}

@test "a big-endian recording prints as it did on its own machine" {
	need_shared
	for file in "$SHARED"/corpus/guest/s390x{.data,-z.pipe}; do
		pdump -q "$file" | grep '^[^[:space:]]' >ours
		grep '^[^[:space:]]' "$file.txt" | diff - ours
	done
}

@test "an arm64 recording keeps its samples and addresses, and gets no names from here" {
	need_shared
	local file=$SHARED/corpus/guest/arm64-cycles.pipe
	pdump -q "$file" >ours
	diff <(grep -A1 cycles: "$file.txt" | cut -c1-17) <(grep -A1 cycles: ours | cut -c1-17)
	[ "$(grep -c cycles: ours)" = 240 ]
	[ "$(awk '/^\t/ { print $2 }' ours | sort -u)" = "[unknown]" ]
}

@test "counter readings print as in perf" {
	need_shared
	pdump "$SHARED/corpus/guest/stat.data" | diff "$SHARED/corpus/guest/stat.data.txt" -
}
