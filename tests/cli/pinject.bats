#!/usr/bin/env bats

load ../lib/common
load ../lib/stacks

id_of() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# A private copy of the workload, which a test may delete.
copy_work() {
	need_recording
	cp "$(program stacks -fomit-frame-pointer -fno-builtin)" work
}

same_for_perf() {
	perf_reads "$1" >before
	perf_reads "$2" >after
	[ -s before ]
	cmp before after
	perf report --stdio --no-inline -i - <"$1" 2>before.err | grep -v '^#' >before
	perf report --stdio --no-inline -i - <"$2" 2>after.err | grep -v '^#' >after
	cmp before after
	cmp before.err after.err
}

@test "each object gets one BUILD_ID record ahead of its first sample, and samples are untouched" {
	copy_work
	perf_record -e cpu-clock:u -F 4000 ./work 0.05 plain plt >in.pipe
	run -0 pinject -b in.pipe -o out.pipe
	[ -z "$output" ]
	[ "$(sample_digests in.pipe)" = "$(sample_digests out.pipe)" ]
	python3 - "$PWD/work" "$(id_of work)" <<-'PY'
		import sys
		from perfstream import *
		path, wanted = sys.argv[1].encode() + b"\0", bytes.fromhex(sys.argv[2])
		start = length = announced = hits = 0
		for data in read("out.pipe"):
		    if data[0] == MMAP2 and data[72:].startswith(path):
		        start, length = struct.unpack_from("<2Q", data, 16)
		    elif data[0] == BUILD_ID and data[36:].startswith(path):
		        assert data[12:32] == wanted
		        announced += 1
		    elif data[0] == SAMPLE and 0 <= struct.unpack_from("<Q", data, 8)[0] - start < length:
		        assert announced == 1
		        hits += 1
		assert hits > 10 and announced == 1
	PY
	pinject out.pipe >twice.pipe
	python3 -c 'from perfstream import *; assert read("out.pipe", BUILD_ID) == read("twice.pipe", BUILD_ID)'
}

@test "stock perf reads the output as it reads the input, compressed or not" {
	copy_work
	perf_record -e cpu-clock -F 2000 ./work 0.03 plain vdso >flat.pipe
	perf_record -z -g -e cpu-clock,task-clock,page-faults ./work 0.03 plain >several.pipe
	pinject flat.pipe >out.pipe
	same_for_perf flat.pipe out.pipe
	pinject --symbols several.pipe >out.pipe
	same_for_perf several.pipe out.pipe
}

@test "tracepoints pass, and the kernel functions that they print are embedded" {
	need_tracepoints
	[ -d /sys/kernel/tracing/events/kmem/kmalloc ] || skip "the kernel has no kmem:kmalloc"
	perf_record -e kmem:kmalloc,raw_syscalls:sys_enter ls >in.pipe 2>/dev/null
	pinject --symbols in.pipe >out.pipe
	same_for_perf in.pipe out.pipe
	pdump -F event,trace in.pipe >before
	grep -q 'call_site=[a-z_]*+0x' before || skip "kernel addresses are hidden"
	pdump -F event,trace --kallsyms /dev/null out.pipe | cmp - before
}

@test "--list prints the ids of the objects that were hit, and --buildid-all of all" {
	copy_work
	perf_record -e cpu-clock:u -F 4000 ./work 0.03 plain | pfilter --dso work >in.pipe
	[ "$(pinject --list in.pipe)" = "$(id_of work) $PWD/work" ]
	pinject --list --buildid-all in.pipe >all
	libc=$(awk '/libc[.-]/ { print $2 }' all)
	grep -Fx "$(id_of "$libc") $libc" all
	run -2 pinject --list --unwind in.pipe
}

@test "a file that replaced the mapped one lends neither its id nor its names" {
	copy_work
	perf_record -e cpu-clock:u -F 4000 ./work 0.03 plain >in.pipe
	cp "$(program spin)" other
	mv other work
	pinject --list in.pipe >ids 2>err
	run ! grep "$PWD/work" ids
	grep "$PWD/work: no build id" err
	pinject -q --symbols in.pipe >out.pipe
	rm work
	pdump -q out.pipe | grep -F "$PWD/work" >frames
	run ! grep -vF '[unknown]' frames
}

@test "two files that had one path keep their own ids, live" {
	copy_work
	mkfifo live
	pinject --cache cache >out.pipe <live 3>&- &
	python3 - <<-'PY'
		import os, shutil, time
		from perfstream import *
		event = Event()
		with open("live", "wb", buffering=0) as out:
		    out.write(HEADER + event.attr())
		    for pid, source in (1, "work"), (2, shutil.which("env")):
		        shutil.copy(source, f"copy{pid}")
		        os.link(f"copy{pid}", "next")
		        os.rename("next", "shared")
		        status, path = os.stat("shared"), os.path.abspath("shared")
		        mapping = bytearray(event.mmap(pid, 0x10000, 0x8000, path, time=pid * 10))
		        mapping[40:56] = struct.pack("<IIQ", os.major(status.st_dev), os.minor(status.st_dev),
		                                     status.st_ino)
		        out.write(mapping + event.sample(pid, time=pid * 10 + 1, ip=0x11000) + ROUND * 2)
		        deadline = time.time() + 20
		        while len(read("out.pipe", SAMPLE)) < pid:
		            assert time.time() < deadline, "the sample did not come while the input was open"
		            time.sleep(0.01)
	PY
	wait $!
	# With no round marks, both BUILD_ID records are acted on before either mapping.
	python3 -c 'from perfstream import *
write("late.pipe", *(r for r in read("out.pipe") if r[0] not in (EVENT_TYPE, FINISHED_ROUND)))'
	pinject -q --cache second --buildid-dir cache late.pipe >/dev/null
	for copy in copy1 copy2; do
		cmp $copy "second$PWD/shared/$(id_of $copy)/elf"
	done
}

@test "--unwind leaves pdump's output as it was, cut marks and their report included" {
	copy_work
	perf_record -e cpu-clock -e page-faults/call-graph=no/ -F 4000 -m 1024 --call-graph dwarf,6000 \
		./work 0.06 plain signal deep thread >in.pipe
	pinject -q --unwind in.pipe >out.pipe
	for format in text folded; do
		pdump --format $format in.pipe 2>before.err >before
		pdump --format $format out.pipe 2>after.err | cmp - before
	done
	grep 'cut short' before.err >report
	grep -o '.*cut short' after.err | cmp - <(grep -o '.*cut short' report)
	[ $(($(stat -c %s in.pipe) / $(stat -c %s out.pipe))) -ge 10 ]
}

@test "--unwind writes plain call chains for stock perf, with attrs to match" {
	copy_work
	record_dwarf in.pipe 8192 ./work 0.05 plain realigned deep
	pinject -q --unwind in.pipe >out.pipe
	perf_reads out.pipe -F comm,ip,sym | one_line_each 1 >theirs
	pdump -q --no-inline -F comm,ip,sym in.pipe | one_line_each 1 | sed 's/ 0$//' | cmp - theirs
	perf report --stdio --header --children --no-inline -i - <out.pipe >table 2>err
	[ -z "$(complaints err)" ]
	grep -w in_realigned table
	perf evlist -v -i - <out.pipe | cat - table | grep sample_type >attrs
	[ "$(grep -c CALLCHAIN attrs)" = 2 ]
	run ! grep -i 'regs_user\|stack_user\|exclude_callchain_user' attrs
}

@test "--unwind keeps the dumps of an architecture that it cannot unwind" {
	python3 - <<-'PY'
		from perfstream import *
		event = Event(IP | TID | TIME | CALLCHAIN | 3 << 12)
		event.bytes = event.bytes[:80] + words(0xff0fff, 16) + event.bytes[96:]
		state = words(2, *range(20), 16, 1, 2, 16)
		write("in.pipe", event.attr(), feature(6, feature_string("riscv64")), event.sample(tail=state))
	PY
	pinject --unwind in.pipe >out.pipe 2>err
	grep '1 of 1 stack dumps are not unwound' err
	python3 -c 'from perfstream import *; assert read("in.pipe", ATTR, SAMPLE) == read("out.pipe", ATTR, SAMPLE)'
}

@test "--symbols makes stack dumps print the same without the binary, unwound or not" {
	copy_work
	record_dwarf in.pipe 8192 ./work 0.06 plain signal realigned plt bare
	pdump -F +srcline in.pipe >before
	grep -q 'stacks.c:[0-9]' before
	pinject --symbols in.pipe >dumps.pipe
	pinject --symbols --unwind in.pipe >chains.pipe
	[ "$(sample_digests in.pipe)" = "$(sample_digests dumps.pipe)" ]
	rm work
	pdump -F +srcline dumps.pipe | cmp - before
	pdump -F +srcline chains.pipe | cmp - before
	pinject --symbols --unwind dumps.pipe | pdump -F +srcline | cmp - before
	pinject --symbols chains.pipe >again.pipe
	pdump -F +srcline again.pipe | cmp - before
	between 0 "$(stat -c %s again.pipe)" $(($(stat -c %s chains.pipe) + 1024))
}

@test "--symbols covers branch stacks" {
	cp "$(program spin -no-pie)" work
	nm work | awk '/ hot_[ab]/ { print $1 }' >addresses
	python3 - "$(id_of work)" <<-'PY'
		import os, sys
		from perfstream import *
		event = Event(IP | TID | TIME | 1 << 11)
		source, target = (int(line, 16) for line in open("addresses"))
		write("in.pipe", event.attr(),
		      event.mmap(1, 0x400000, 0x10000, os.path.abspath("work"), build=sys.argv[1]),
		      event.sample(tail=words(1, source, target, 0)))
	PY
	pinject --symbols in.pipe >out.pipe
	rm work
	pdump -F brstacksym out.pipe | grep 'hot_a.*+0x0/hot_b.*+0x0'
}

@test "--cache keeps the objects for stock perf and for us" {
	copy_work
	record_dwarf in.pipe 8192 ./work 0.03 plain
	stacks in.pipe >before
	pinject --cache cache in.pipe >out.pipe
	id=$(id_of work)
	cmp work "cache/.build-id/${id:0:2}/${id:2}/elf"
	rm work
	stacks --buildid-dir cache out.pipe | cmp - before
	perf --buildid-dir "$PWD/cache" script --no-inline -G -F ip,sym -i - <out.pipe | grep -w leaf
}

@test "concatenated streams each get their own ids and names" {
	copy_work
	perf_record -g -e cpu-clock:u -F 4000 ./work 0.02 plain >in.pipe
	pdump in.pipe >once
	cat in.pipe in.pipe | pinject --symbols >out.pipe
	rm work
	pdump out.pipe | cmp - <(cat once once)
}

@test "a cut input and a full disk are loud" {
	copy_work
	record_dwarf in.pipe 8192 ./work 0.02 plain
	head -c $(($(stat -c %s in.pipe) / 2 | 1)) in.pipe >cut.pipe
	run -3 pinject --unwind --symbols cut.pipe -o out.pipe
	run -3 --separate-stderr pdump -G -F time out.pipe
	[ "${#lines[@]}" = "$(sample_digests cut.pipe | wc -l)" ]
	run -1 pinject in.pipe -o /dev/full
	run -1 pinject --list in.pipe -o /dev/full
}
