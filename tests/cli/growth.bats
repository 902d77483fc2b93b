#!/usr/bin/env bats
# Streams with very many processes, mappings or pieces.

load ../lib/common
load ../lib/naming

# expect_flat_memory FILE: pdump needs little more memory for it than for the file `small`.
expect_flat_memory() {
	need /usr/bin/time
	[[ $(ldd "$(command -v pdump)" 2>&1) != *asan* ]] || skip "the sanitizer holds on to freed memory"
	/usr/bin/time -f %M -o small.kib pdump small >/dev/null 2>&1
	/usr/bin/time -f %M -o large.kib pdump "$1" >/dev/null 2>messages
	[ "$(cat large.kib)" -lt $(($(cat small.kib) + 12000)) ] || fail "$(cat small.kib large.kib)"
}

@test "more JIT processes than descriptors all have names, and those without share one warning" {
	mkdir -p root/tmp
	generate <<-'END'
		for pid in range(PID, PID + 200):
		    with open(f"root/tmp/perf-{pid}.map", "w") as out:
		        out.write(f"1000 10 of_{pid}\n")
		ps.write("a.pipe", FLAT.attr(), *(FLAT.mmap(pid, 0x1000, 4096, "//anon") + samples([0x1000], pid=pid)
		                                  for pid in range(PID, PID + 300)))
	END
	ulimit -n 64
	expect_names "$(seq -f 'of_%.0f' 5000000 5000199 | xargs)$(printf ' [unknown]%.0s' {1..100})" --symfs root a.pipe
	said .
	said "and 99 more"
}

@test "psort merges more inputs than it has descriptors" {
	mkdir in
	generate <<-'END'
		for number in range(300):
		    ps.write(f"in/{number}", FLAT.attr(), *(samples([time], start=time) for time in (1000 + number, 2000 - number)))
	END
	ulimit -n 64
	{ seq 1000 1299 && seq 1701 2000; } | xargs printf '%x\n' >expected
	psort in/* | pdump -q -F ip | tr -d ' ' | cmp - expected
	cat in/* | psort --merge | pdump -q -F ip | tr -d ' ' | cmp - expected
	psort in/* | pcheck
	head -c -5 in/7 >in/cut
	run -3 psort -o merged in/cut in/*
	run -3 pcheck merged
}

@test "exited children of a process with many mappings take no memory of their own" {
	generate <<-'END'
		for name, children in ("small", 1), ("large", 1000):
		    ps.write(name, FLAT.attr(), *(FLAT.mmap(7, BASE - 0x2000 * n, 4096, "//anon") for n in range(5000)),
		             *(FLAT.task(ps.FORK, pid, 7, time=pid) + FLAT.mmap(pid, 4096, 4096, "//anon", time=pid)
		               + FLAT.task(ps.EXIT, pid, 7, time=pid) for pid in range(100, 100 + children)))
	END
	expect_flat_memory large
}

@test "unloaded BPF programs are forgotten, and a sampled one is named" {
	generate <<-'END'
		def program(number, flags):
		    body = struct.pack("<QIHH", 0xffffffffc0000000, 256, 1, flags) + ps.string(f"bpf_prog_{number}")
		    return FLAT.sideband(ps.KSYMBOL, body)
		for name, count in ("small", 1), ("large", 80000):
		    ps.write(name, FLAT.attr(), *(program(n, flags) for n in range(count) for flags in (0, 1)),
		             program("last", 0), samples([0xffffffffc0000010], misc=ps.KERNEL))
	END
	expect_names bpf_prog_last large
	expect_flat_memory large
}

@test "each of many builds at one path keeps its own embedded names, as does a repeated JIT entry" {
	mkdir -p root/tmp
	generate <<-'END'
		def names(n):
		    return note(str(n).encode(), 1, entry(1, b"/conftest\0"), entry(2, 1, 0, 0, 0, 0, 20, n.to_bytes(20, "big")),
		                entry(1, f"main{n}\0".encode()), entry(4, 2, 3, 0, 16, 1), entry(6, 4, 5, 0, 0, 0))
		ps.write("a.pipe", FLAT.attr(), *(names(n) + FLAT.mmap(n, BASE, 4096, "/conftest", build=f"{n:040x}")
		                                  + samples([BASE + 5], pid=n, start=n) for n in range(1, 2001)))
		ps.write("b.pipe", FLAT.attr(), FLAT.mmap(PID, 0x1000, 4096, "//anon"), samples([0x1000, 0x1010]))
		with open(f"root/tmp/perf-{PID}.map", "w") as out:
		    out.write("1000 10 one\n1010 10 two\n" * 50000)
	END
	expect_names "$(seq -f 'main%.0f' 2000 | xargs)" a.pipe
	expect_names 'one two' --symfs root b.pipe
	silent
}
