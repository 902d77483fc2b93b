#!/usr/bin/env bats
# Inline frames and lines, and names that travel in the stream.

load ../lib/common
load ../lib/naming

# Samples 1,000 seeded addresses of FILE's code, with one caller each, and lists the addresses.
sample_everywhere() {
	generate "$@" <<-'END'
		import random
		elf, pid = Elf(sys.argv[1]), int(sys.argv[3])
		start, size = elf.sections[".text"]
		addresses = random.Random(pid).choices(range(start, start + size), k=1000)
		ps.write(sys.argv[2], CPU.attr(), this_machine(), elf.mapping(CPU, pid), *(
		    CPU.sample(pid=pid, time=time, ip=ip, chain=[ps.CONTEXT_USER, ip, elf.ip(addresses[-time])])
		    + ps.ROUND * (time % 100 == 0) for time, ip in enumerate(map(elf.ip, addresses), 1)))
		with open("addresses", "w") as out:
		    print(*map(hex, addresses), sep="\n", file=out)
	END
}

# expect_addr2line BINARY REFERENCE TOOL
expect_addr2line() {
	sample_everywhere "$1" a.pipe 7
	pdump -q --format json -F +srcline --no-demangle --max-stack 1 a.pipe >ours
	"$3" -aif -e "$2" <addresses >theirs
	generate "$3" <<-'END'
		import json
		with open("ours") as lines:
		    ours = [r["frames"] for r in map(json.loads, lines) if r["type"] == "sample"]
		with open("theirs") as text:
		    theirs = [block.splitlines() for block in re.split(r"^0x\w+\n", text.read(), flags=re.M)[1:]]
		assert len(ours) == len(theirs) == 1000
		for frames, lines in zip(ours, theirs):
		    places = [f"{f['file']}:{f['line']}" if f.get("line") else None for f in frames]
		    wanted = [None if line.endswith(("?", ":0")) else line.split(" (")[0] for line in lines[1::2]]
		    if sys.argv[1] == "addr2line" and "inlined.cpp:" in lines[1] and places[0]:
		        # With DWARF 5, binutils 2.40 starts each sequence of lines in the wrong file.
		        places[0], wanted[0] = places[0].split(":")[1], wanted[0].split(":")[1]
		    assert places == wanted, (frames, lines)
		    assert [f["symbol"] for f in frames[1:-1]] == lines[2:-2:2], (frames, lines)
		assert sum(len(frames) > 2 for frames in ours) > 300
	END
}

@test "inline frames and lines agree with addr2line for DWARF 4" {
	need c++
	expect_addr2line "$(program inlined -gdwarf-4)" "$(program inlined -gdwarf-4)" addr2line
}

@test "inline frames and lines agree with addr2line for DWARF 5, compressed too" {
	need c++
	objcopy --compress-debug-sections "$(program inlined -gdwarf-5)" packed
	expect_addr2line packed "$(program inlined -gdwarf-5)" addr2line
}

@test "inline frames and lines come from sections that zstd compressed" {
	need c++
	objcopy --compress-debug-sections=zstd "$(program inlined -gdwarf-4)" packed ||
		skip "objcopy lacks zstd"
	expect_addr2line packed "$(program inlined -gdwarf-4)" addr2line
}

@test "inline frames and lines agree with llvm-addr2line, files included" {
	need c++ llvm-addr2line
	expect_addr2line "$(program inlined -gdwarf-5)" "$(program inlined -gdwarf-5)" llvm-addr2line
}

@test "DWARF that dwz shared is found, and checked by its build id" {
	need c++ dwz
	for version in 4 5; do
		cp "$(program inlined -gdwarf-$version)" one
		cp one two
		sample_everywhere one a.pipe 7
		pdump -F +srcline a.pipe >expected
		# With -5 the link is DWARF 5's own, which has a checksum for an id.
		dwz "$([ $version = 5 ] && echo -5 || echo -q)" -m "$PWD/shared.debug" one two
		pdump -F +srcline a.pipe 2>messages | cmp - expected
		run ! grep 'inline frames' messages
		if command -v llvm-objcopy; then
			llvm-objcopy --compress-debug-sections=zlib shared.debug
			pdump -F +srcline a.pipe | cmp - expected
		fi
		cp two shared.debug
		pdump a.pipe 2>messages | cmp - <(pdump --no-inline a.pipe)
		said "gnu_debugaltlink"
	done
}

@test "split DWARF is followed, unless its file is a FIFO" {
	cc -O2 -g -gsplit-dwarf -c "$ROOT/tests/programs/spin.c"
	cc spin.o -o spin
	sample_everywhere spin a.pipe 7
	[ "$(pdump -q a.pipe | grep -c 'multiply.*(inlined)')" -gt 0 ]
	rm spin.dwo
	mkfifo spin.dwo
	pdump -q a.pipe | cmp - <(pdump -q --no-inline a.pipe)
}

VIEWS=('-F +srcline' --no-inline '--no-inline -F +srcline' --no-demangle -G '--format json -F +srcline')

# views FILE...: the output under every option that shapes names.
views() {
	local view
	for view in "${VIEWS[@]}"; do
		# shellcheck disable=SC2086
		pdump -q $view "$@" | grep -v '^{"type":"[^s]' || return
	done
}

@test "a recording with embedded names prints the same when its binaries are deleted, rebuilt or hidden" {
	need c++
	need_recording
	cp "$(program inlined -gdwarf-5)" app
	pcap-record -q -g -e cpu-clock -F 4000 -o plain.pipe -- ./app
	pinject -q --symbols -o embedded.pipe plain.pipe
	views plain.pipe >expected
	grep -q 'shapes::largest' expected
	grep -q '(inlined)' expected
	cp "$(program inlined -gdwarf-4)" app
	views embedded.pipe | cmp - expected
	rm app
	views --symfs empty --kallsyms /dev/null embedded.pipe | cmp - expected
}

@test "embedded names need nothing from the mount namespace" {
	need_recording
	need_namespaces
	need_plain_build
	pcap-record -q -g -e cpu-clock -F 4000 -o plain.pipe -- sh -c 'ls -lR /usr/include >/dev/null'
	pinject -q --symbols -o embedded.pipe plain.pipe
	pdump -F +srcline plain.pipe >expected 2>expected.messages
	mkdir -p root/own
	# Only pdump and its own libraries, under other names, are in this root.
	cp "$(command -v pdump)" root/own
	ldd root/own/pdump | grep -o '/[^ ]*' | xargs -I{} cp {} root/own
	loader=$(cd root && echo own/ld-*)
	unshare --mount --root root "/$loader" --library-path /own /own/pdump -F +srcline \
		<embedded.pipe 2>messages | cmp - expected
	diff expected.messages messages
}

@test "embedded names survive embedding again, filtering, merging and splitting" {
	need c++
	cp "$(program inlined -gdwarf-5)" app
	sample_everywhere app a.pipe 7
	sample_everywhere app b.pipe 8
	psort a.pipe b.pipe >both.pipe
	pdump -q -F +srcline both.pipe >expected
	pfilter --time 0.0000005, both.pipe | pdump -q -F +srcline >expected.late
	pinject -q --symbols -o a.named a.pipe
	pinject -q --symbols -o b.named b.pipe
	rm app
	psort a.named b.named >merged
	pdump -q -F +srcline merged | cmp - expected
	pinject -q --symbols merged | pz | pdump -q -F +srcline | cmp - expected
	pfilter --time 0.0000005, merged | pdump -q -F +srcline | cmp - expected.late
	psplit -q --size 64K -o piece merged
	mapfile -t pieces < <(printf '%s\n' piece* | sort -V)
	[ "${#pieces[@]}" -gt 2 ]
	pdump -q -F +srcline "${pieces[@]}" | cmp - expected
}

@test "an address that was embedded as unknown stays so, unless a source is given" {
	cp "$(program spin)" spin
	probe a.pipe spin hot_a
	strip spin
	pinject --symbols -o stripped.pipe a.pipe
	rm spin
	pinject --symbols -o missing.pipe a.pipe
	cp "$(program spin)" spin
	expect_names '[unknown]' stripped.pipe
	said stripped
	expect_names hot_a --symfs / stripped.pipe
	expect_names hot_a missing.pipe
}

@test "two builds at one path keep their own embedded names" {
	mkdir store
	install_by_id "$(program spin)" store
	install_by_id "$(impostor)" store
	generate "$(program spin)" "$(impostor)" <<-'END'
		old, new = Elf(sys.argv[1]), Elf(sys.argv[2])
		ip = old.ip(old.symbols()["hot_a"])
		ps.write("a.pipe", FLAT.attr(), old.mapping(path="/app", time=1), samples([ip], start=2),
		         new.mapping(path="/app", time=3), samples([ip], start=4))
	END
	pinject --symbols --buildid-dir store -o embedded.pipe a.pipe
	expect_names 'hot_a wrong_a' embedded.pipe
}

@test "the stored format is read as specified" {
	python3 "$FIXTURES/embedded-names.py" made.pipe
	cmp made.pipe "$FIXTURES/embedded-names.pipe"
	pdump -F ip,sym,symoff,dso,srcline "$FIXTURES/embedded-names.pipe" 2>messages | squeeze |
		diff - "$FIXTURES/embedded-names.txt"
	said "/app: frames stay unknown: it was stripped"
}

@test "a lost, damaged or newer note costs only its own names" {
	generate <<-'END'
		head = FLAT.attr() + FLAT.mmap(PID, BASE, 4096, "/app")
		first = note(b"w", 1, entry(1, b"/app\0"), entry(2, 1, 0, 0, 0, 0, 0))
		second = [entry(1, b"one\0"), entry(4, 2, 3, 0x10, 8, 1), entry(6, 4, 0, 0, 0, 0)]
		third = note(b"w", 5, entry(6, 4, 1, 0, 0, 0), entry(1, b"two\0"), entry(4, 2, 5, 0x20, 8, 1),
		             entry(6, 6, 0, 0, 0, 0))
		for name, middle in (("whole", note(b"w", 3, *second)), ("lost", b""),
		                     ("newer", note(b"w", 3, *second, version=2)),
		                     ("damaged", note(b"w", 3, entry(99), *second))):
		    ps.write(name + ".pipe", head, first, middle, third, samples([BASE + 0x11, BASE + 0x20]))
	END
	expect_names 'one two' whole.pipe
	silent
	expect_names '[unknown] two' lost.pipe
	said "are lost"
	expect_names '[unknown] two' newer.pipe
	said "newer perfpipe"
	run -3 --separate-stderr pdump -F ip,sym damaged.pipe
	[[ $output == *unknown*two ]]
}

@test "a note that comes after an address was first seen still names it" {
	generate <<-'END'
		late = note(b"w", 1, entry(1, b"/app\0"), entry(2, 1, 0, 0, 0, 0, 0), entry(1, b"late\0"),
		            entry(4, 2, 3, 0x10, 8, 1), entry(6, 4, 0, 0, 0, 0))
		ps.write("a.pipe", FLAT.attr(), FLAT.mmap(PID, BASE, 4096, "/app"), samples([BASE + 0x10]),
		         ps.ROUND * 2, late, samples([BASE + 0x10], start=9))
	END
	expect_names '[unknown] late' a.pipe
}
