#!/usr/bin/env bats
# Whose map file names generated code, and when it may be written.

load ../lib/common
load ../lib/naming

teardown() {
	end_started
	[ ! -f maps ] || xargs rm -f <maps
}

need_generator() {
	need_recording
	[ "$(uname -m)" = x86_64 ] || skip "the generated code is for x86-64"
	generator=$(program generator)
}

record_generator() {
	pcap-record -q -e cpu-clock:u -F 1000 -- "$generator" "$@"
}

# expect_generated NAME [OPTION...] FILE: the generated code has samples, and all have this name.
expect_generated() {
	local found
	found=$(pdump -G -F ip,sym "${@:2}" 2>messages | awk '$1 ~ /^1000000.$/ { print $2 }' | sort -u | xargs)
	[ "$found" = "$1" ] || fail "expected: $1; found: $found; $(cat messages)"
}

@test "a map file from before the process started, or after it exited, gives no names" {
	need_generator
	record_generator announce run >a.pipe
	expect_generated generated a.pipe
	touch -d '1 minute ago' "$(cat maps)"
	expect_generated '[unknown]' a.pipe
	said "older than the process"
	touch -d '1 minute' "$(cat maps)"
	expect_generated '[unknown]' a.pipe
	said "after the process had exited"
	expect_generated '[unknown]' - <a.pipe
	pz a.pipe | pdump -q >/dev/null 2>messages
	said "names may be another's"
	install -D "$(cat maps)" "root$(cat maps)"
	expect_generated generated --symfs root a.pipe
}

@test "a map file that is written at exit names the samples that a live pinject has passed on" {
	need_generator
	record_generator run pause announce | pinject -q --symbols >embedded.pipe &
	started=$!
	eventually grep -qs "no map file" embedded.pipe
	cp embedded.pipe early.pipe
	touch go
	wait "$started"
	pinject -q --symbols -o again.pipe early.pipe 2>/dev/null || [ $? = 3 ]
	xargs rm <maps
	expect_generated generated embedded.pipe
	pdump -G -F ip,sym again.pipe >text 2>/dev/null || [ $? = 3 ]
	grep -q generated text
	pinject -q --symbols embedded.pipe | expect_generated generated -
}

@test "forked children have their ancestors' generated code, in pieces too" {
	need_generator
	record_generator announce fork fork run >a.pipe
	expect_generated generated a.pipe
	psplit --time 10ms -o pieces/p a.pipe
	expect_generated generated pieces/p_0002
	psort pieces/* | expect_generated generated -
}

@test "a map file names code that is mapped from a file that is not ELF" {
	need_generator
	record_generator file announce run >a.pipe
	expect_generated generated a.pipe
	[[ $(cat messages) != *image.dll* ]]
	pinject -q --symbols -o embedded.pipe a.pipe
	xargs rm <maps
	expect_generated generated embedded.pipe
}

@test "stacks go through generated code by its jitdump's unwind table, embedded or not" {
	need_generator
	pcap-record -q -e cpu-clock:u -F 1000 --call-graph dwarf -o a.pipe -- "$generator" dump fork run
	pdump -q --format folded a.pipe | grep 'generated ' >before
	grep -q 'main;run_code;generated ' before
	[ "$(grep -vc 'main;run_code;generated ' before)" = 0 ]
	pinject -q --symbols -o embedded.pipe a.pipe
	rm jit-*.dump
	pdump -q --format folded embedded.pipe | grep 'generated ' | cmp - before
}

@test "a jitdump is read past the piece of a buffer that a forked child has flushed into it" {
	mkdir root
	generate <<-'END'
		first = ("load", 5, 1, 0x1000, 16, "before")
		with open(f"root/jit-{PID}.dump", "wb") as out:
		    out.write(jitdump(first) + jitdump(first, ("load", 6, 2, 0x2000, 16, "after"))[95:])
		ps.write("a.pipe", FLAT.attr(), FLAT.mmap(PID, 0x1000, 0x2000, "//anon"),
		         FLAT.mmap(PID, BASE, 4096, f"/jit-{PID}.dump"), samples([0x1000, 0x2000], start=10))
	END
	expect_names 'before after' --symfs root a.pipe
	said 'skipped 1 damaged'
}

@test "a jitdump is read past such a piece at the end of the reader's window too" {
	mkdir root
	generate <<-'END'
		first = jitdump(("load", 5, 1, 0x1000, 16, "before"))
		filler = 256 * 1024 - 32 - len(first)
		with open(f"root/jit-{PID}.dump", "wb") as out:
		    out.write(first + ps.words(3 | filler << 32).ljust(filler, b"\0") + b"\xff" * 24
		              + jitdump(("load", 6, 2, 0x2000, 16, "after"))[40:])
		ps.write("a.pipe", FLAT.attr(), FLAT.mmap(PID, 0x1000, 0x2000, "//anon"),
		         FLAT.mmap(PID, BASE, 4096, f"/jit-{PID}.dump"), samples([0x1000, 0x2000], start=10))
	END
	expect_names 'before after' --symfs root a.pipe
	said 'skipped 1 damaged'
}

@test "each holder of a pid keeps its own embedded names, however long the first is remembered" {
	mkdir -p root/{0,1}
	generate <<-'END'
		def life(number, time):
		    with open(f"root/{number}/jit-{PID}.dump", "wb") as out:
		        out.write(jitdump(("load", 0, 1, 0x1000 << number, 16, f"holder{number}")))
		    return (FLAT.task(ps.FORK, PID, 1, time=time) + FLAT.mmap(PID, 0x1000, 0x2000, "//anon", time=time + 1)
		            + FLAT.mmap(PID, BASE, 4096, f"/{number}/jit-{PID}.dump", time=time + 2)
		            + samples([0x1000, 0x2000], start=time + 3))
		others = (FLAT.task(kind, pid, 1, time=pid) for pid in range(100, 2100) for kind in (ps.FORK, ps.EXIT))
		ps.write("a.pipe", FLAT.attr(), life(0, 10), FLAT.task(ps.FORK, PID, PID, tid=50, time=18),
		         FLAT.task(ps.EXIT, PID, 1, tid=50, time=19), FLAT.task(ps.EXIT, PID, 1, time=20), life(1, 30),
		         *others, samples([0x2000], start=5000))
	END
	pinject -q --symbols --symfs root -o embedded.pipe a.pipe
	expect_names 'holder0 [unknown] [unknown] holder1 holder1' embedded.pipe
}
