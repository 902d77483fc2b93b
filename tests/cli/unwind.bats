#!/usr/bin/env bats
# Unwinding of stack dumps, and the other ways in which a stack is more than its call chain.

load ../lib/common
load ../lib/stacks

# Without the C library's debug symbols, its inner functions have no names.
TO_ENTRY='main [^ ]+ [^ ]+ _start'
KINDS=(plain signal plt vdso realigned register bare thread)

without_frame_pointers() {
	program stacks -fomit-frame-pointer -fno-builtin "$@"
}

need_unwinding() {
	need_recording
	[[ $(uname -m) =~ x86_64|aarch64 ]] || skip "this machine's stacks cannot be unwound"
}

# The recording that several tests share.
all_kinds() {
	local stream=$BATS_FILE_TMPDIR/kinds.pipe
	[ -s "$stream" ] || record_dwarf "$stream" 8192 "$(without_frame_pointers)" 0.2 "${KINDS[@]}"
	echo "$stream"
}

@test "stacks reach the entry through signal handlers, stubs, realigned frames and code without CFI" {
	need_unwinding
	stacks "$(all_kinds)" >found 2>err
	grep -w leaf found >leaves
	every_stack_with in_realigned is "leaf in_realigned $TO_ENTRY" <leaves
	every_stack_with in_bare is "leaf without_cfi in_bare $TO_ENTRY" <leaves
	every_stack_with handler is "leaf handler ([^ ]+ ){1,3}in_signal $TO_ENTRY" <leaves
	every_stack_with thread_main is 'leaf in_plain thread_main [^ ]+ [^ ]+' <leaves
	every_stack_with in_plt is "([^ ]+ )*in_plt $TO_ENTRY" <found
	every_stack_with in_vdso is "([^ ]+ )*in_vdso $TO_ENTRY" <found
	run ! grep 'end early' err
}

@test "a stack is unwound from within clone, which has no CFI around its system call" {
	need_unwinding
	need_tracepoints
	perf_record -e sched:sched_process_fork --call-graph dwarf "$(without_frame_pointers)" 0.01 thread >run.pipe
	stacks run.pipe | every_stack_with in_thread is ".* in_thread $TO_ENTRY"
}

@test "a frame held in a register that an inner function saved is unwound" {
	need_unwinding
	[ "$(uname -m)" = x86_64 ] || skip "the workload does this only on x86-64"
	stacks "$(all_kinds)" | grep -w leaf |
		every_stack_with uses_rbx is "leaf uses_rbx by_rbx in_register $TO_ENTRY"
}

@test "wherever perf's stack reaches the entry, the addresses are the same" {
	need_unwinding
	record_dwarf run.pipe 8192 "$(without_frame_pointers)" 0.1 plain realigned plt signal
	pdump --no-inline -F comm,ip,sym run.pipe >ours
	perf script --no-inline -F comm,ip,sym -i - <run.pipe >theirs
	python3 - <<-'PY'
		def stacks(path):
		    samples = open(path).read().strip("\n").split("\n\n")
		    return [[line.split() for line in text.strip().split("\n")[1:]] for text in samples]

		assert len(stacks("ours")) == len(stacks("theirs"))
		pairs = [(a, b) for a, b in zip(stacks("ours"), stacks("theirs"))
		         if b and b[-1][1] == "_start"]
		assert len(pairs) > 100, len(pairs)
		for ours, theirs in pairs:
		    assert [frame[0] for frame in ours] == [frame[0] for frame in theirs], (ours, theirs)
	PY
}

# Sampling rarely lands in a prologue, a stub or the lazy binder, so this takes every instruction.
check_linker() {
	local layout object=$BATS_FILE_TMPDIR/stepper.o
	need "ld.$1"
	[ "$(uname -m)" = x86_64 ] || skip "the stepper is for x86-64"
	[ -e "$object" ] || cc -O2 -fPIE -c "$ROOT/tests/programs/stepper.c" -o "$object"
	for layout in -pie -no-pie -static; do
		echo "with $layout"
		cc -fuse-ld="$1" "$layout" -Wl,-z,lazy "$object" -o stepper
		env -i ./stepper >states || skip "ptrace is forbidden"
		python3 "$ROOT/tests/lib/stepped.py" steps.pipe <states
		stacks -q steps.pipe >steps
		[ "$(wc -l <steps)" -gt 200 ]
		run ! grep -Evx "([^ ]+ )*stepped $TO_ENTRY" steps
		grep -Eq "^[_a-zA-Z]*getppid handler ([^ ]+ ){2,4}stepped " steps
		grep -Eq "^compare ([^ ]+ ){1,4}stepped " steps
	done
}

@test "every instruction unwinds when linked by bfd, as PIE, not PIE and static" {
	check_linker bfd
}

@test "every instruction unwinds when linked by gold" {
	check_linker gold
}

@test "every instruction unwinds when linked by lld" {
	check_linker lld
}

@test "every instruction unwinds when linked by mold" {
	check_linker mold
}

@test "every instruction of code with frame pointers unwinds the same once its rules are cached" {
	[ "$(uname -m)" = x86_64 ] || skip "the stepper is for x86-64"
	env -i "$(program stepper)" >states || skip "ptrace is forbidden"
	python3 "$ROOT/tests/lib/stepped.py" steps.pipe 2 <states
	stacks -q steps.pipe >steps
	run ! grep -Evx "([^ ]+ )*stepped $TO_ENTRY" steps
	half=$(($(wc -l <steps) / 2))
	[ $half -gt 200 ]
	diff <(head -n $half steps) <(tail -n $half steps)
}

@test "rules come from .debug_frame in a separate debug file" {
	need_unwinding
	cp "$(without_frame_pointers -fno-asynchronous-unwind-tables -fno-unwind-tables)" work
	objcopy --only-keep-debug work work.debug
	objcopy --strip-debug --add-gnu-debuglink=work.debug work
	readelf -S work.debug 2>&1 | grep -F .debug_frame
	record_dwarf run.pipe 8192 ./work 0.03 plain
	stacks run.pipe | every_stack_with leaf is "leaf in_plain $TO_ENTRY"
}

@test "stacks too deep for the dump are marked and counted, and a larger dump cures it" {
	need_unwinding
	need jq
	record_dwarf small.pipe 4096 "$(without_frame_pointers)" 0.05 deep plain
	pdump --format json small.pipe >samples 2>err
	jq -r 'select(.type == "sample" and .frames[0].symbol == "leaf") |
		"\(.frames[1].symbol) \(.cut // false)"' samples | sort -u >marks
	[ "$(cat marks)" = $'in_plain false\nrecurse true' ]
	cut=$(jq -c 'select(.cut)' samples | wc -l)
	grep -E "^pdump: $cut of [0-9]+ stacks \([0-9.]+%\) are cut short.*--call-graph dwarf,SIZE" err

	record_dwarf large.pipe 32768 "$(without_frame_pointers)" 0.02 deep
	stacks large.pipe | every_stack_with leaf is "leaf (recurse ){60}in_deep $TO_ENTRY"
}

@test "without the binary, frame pointers carry the stack through it" {
	need_unwinding
	cp "$(program stacks -O0)" work
	record_dwarf run.pipe 32768 ./work 0.03 deep
	rm work
	stacks -q run.pipe >found
	[ "$(grep -cE '^(\[unknown\] ){63}.* ' found)" -ge 20 ]
}

@test "stacks that end for lack of unwind information are reported" {
	need_unwinding
	cp "$(without_frame_pointers)" work
	record_dwarf run.pipe 8192 ./work 0.03 plain
	rm work
	pdump run.pipe 2>err >/dev/null
	grep -E 'stacks \([0-9.]+%\) end early' err
}

ARM64_STACKS="leaf caller handler [unknown] interrupted run _start
leaf caller run _start
leaf caller without_cfi run _start"

@test "arm64: leaves, signed return addresses, signal frames and code without CFI, on any host" {
	local folder=$FIXTURES/unwind-arm64
	stacks --symfs "$folder" "$folder/dwarf.pipe.zst" >found
	[ "$(grep ^leaf found | sort -u)" = "$ARM64_STACKS" ]
	pinject --unwind --symbols --symfs "$folder" "$folder/dwarf.pipe.zst" | stacks | cmp - found
}

@test "arm64: a frame-pointer chain gets the leaf's caller from the link register" {
	local folder=$FIXTURES/unwind-arm64
	stacks --symfs "$folder" "$folder/fp.pipe.zst" >found
	every_stack_with leaf is 'leaf caller .*run _start' <found
	run ! grep 'caller caller' found
	pinject --symbols --symfs "$folder" "$folder/fp.pipe.zst" | stacks | cmp - found
}

@test "an LBR call stack follows the kernel's chain, as in perf" {
	need perf
	python3 - <<-'PY'
		from perfstream import *
		event = Event(IP | TID | TIME | CALLCHAIN | 1 << 11)
		event.bytes = event.bytes[:72] + words(1 | 1 << 11) + event.bytes[80:]
		calls = words(3, 0x3000, 0x4000, 0, 0x2000, 0x2f00, 0, 0x1000, 0x1f00, 0)
		kernel = [CONTEXT_KERNEL, 0xffffffff81000010, 0xffffffff81000020]
		write("lbr.pipe", event.attr(), event.comm(1, "work"),
		      event.sample(ip=0x4010, chain=[CONTEXT_USER, 0x4010], tail=calls),
		      event.sample(time=2, ip=kernel[1], chain=kernel + [CONTEXT_USER, 0x4010], tail=calls,
		                   misc=KERNEL))
	PY
	pdump -F comm,ip lbr.pipe | one_line_each 1 >ours
	[ "$(head -n 1 ours)" = "4000 3000 2000 1000" ]
	perf script -F comm,ip -i - <lbr.pipe | one_line_each 1 | diff - ours
}

@test "random registers and dumps end the stack, not the command" {
	need_unwinding
	python3 - "$(all_kinds)" <<-'PY'
		import random, sys
		from perfstream import *
		random.seed(4)
		parts = []
		for _, kind, data in split(open(sys.argv[1], "rb").read()):
		    if kind == SAMPLE:
		        data = bytearray(data)
		        for _ in range(40):
		            to, source = (8 * random.randrange(10, 80) for _ in range(2))
		            if len(data) > 8192 and data[to:to + 8] != words(8192):
		                data[to:to + 8] = random.choice([data[source:source + 8], random.randbytes(8)])
		    parts.append(data)
		write("noise.pipe", *parts)
	PY
	pdump -q --no-inline noise.pipe >before
	pinject -q --unwind noise.pipe | pdump -q --no-inline | cmp - before
	[ "$(pdump -q -F time noise.pipe | wc -l)" = "$(pdump -q -F time "$(all_kinds)" | wc -l)" ]
}
