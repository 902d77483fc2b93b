#!/usr/bin/env bats
# Finding the right file for a mapping, and refusing the wrong one.
# shellcheck disable=SC2030,SC2031 # each test sets its own variables

load ../lib/common
load ../lib/naming

teardown() {
	end_started
}

record_spin() {
	pcap-record -q -e cpu-clock:u -F 2000 -o "$1" -- "${@:2}" 0.05
}

@test "a rebuilt binary gives no names and says why, unless they were embedded" {
	need_recording
	cp "$(program spin)" spin
	record_spin plain.pipe ./spin
	pinject --symbols -o embedded.pipe plain.pipe
	expect_spin plain.pipe
	cp "$(impostor)" spin
	[[ $(names plain.pipe) != *@(wrong|hot)_* ]]
	said "/spin: frames stay unknown: build id mismatch"
	expect_spin embedded.pipe
}

@test "without build ids, a file is used with one warning until it is seen to have changed" {
	need_recording
	cp "$(program spin)" spin
	perf_record -e cpu-clock:u -- ./spin 0.05 >plain.pipe
	expect_spin plain.pipe
	said "no build id was recorded"
	mv spin original
	cp "$(impostor)" spin
	[[ $(names plain.pipe) != *wrong_* ]]
	said "/spin: frames stay unknown: the file was changed or replaced"

	# Overwritten in place, it keeps its inode.
	mv original spin
	expect_spin plain.pipe
	cp "$(impostor)" spin
	touch -d '1 minute' spin
	[[ $(names plain.pipe) != *wrong_* ]]
	cp "$(program spin)" spin
	expect_spin --symfs / plain.pipe
}

@test "a binary overwritten in place is refused in a piped recording without build ids" {
	need_recording
	for clock in '' --clockid=monotonic; do
		cp "$(program spin)" spin
		perf_record -e cpu-clock:u $clock -- ./spin 0.05 >plain.pipe
		expect_spin <(pinject --symbols <(cat plain.pipe))
		cp "$(impostor)" spin
		[[ $(names <(cat plain.pipe)) != *wrong_* ]]
		said "/spin: frames stay unknown: the file was changed or replaced"
		[[ $(names <(pinject --symbols <(cat plain.pipe))) != *wrong_* ]]
		said "/spin: frames stay unknown: the file was changed or replaced"
	done
}

@test "a binary newer than the recording's file is refused, however that file is given" {
	need_recording
	cp "$(program spin)" spin
	perf_record -e cpu-clock:u -- ./spin 0.05 >'standard input'
	expect_spin 'standard input'
	touch -d yesterday 'standard input'
	names 'standard input' </dev/null
	said "/spin: frames stay unknown: the file was changed or replaced"
	names - <'standard input'
	said "/spin: frames stay unknown: the file was changed or replaced"
}

@test "a binary that is dated in the future is not taken for a newer one" {
	need_recording
	cp "$(program spin)" spin
	touch -d tomorrow spin
	perf_record -e cpu-clock:u -- ./spin 0.05 >plain.pipe
	expect_spin plain.pipe
}

@test "without build ids, a binary overwritten between two runs does not lend its old names" {
	cp "$(program spin)" spin
	generate <<-'END'
		elf = Elf("spin")
		def run(pid):
		    return (elf.mapping(pid=pid, with_id=False) + ps.ROUND * 2 +
		            samples([elf.ip(elf.symbols()["hot_a"])], pid=pid, start=pid) + ps.ROUND * 2)
		ps.write("a.pipe", FLAT.attr(), run(PID))
		with open("more", "wb") as out:
		    out.write(run(PID + 1))
	END
	# shellcheck disable=SC2094
	{ cat a.pipe && eventually grep -qs hot_a out && cp "$(impostor)" spin && cat more; } |
		pdump -F ip,sym >out 2>messages
	[ "$(awk '{ print $2 }' out | xargs)" = 'hot_a [unknown]' ]
	said "overwritten during the recording"
}

@test "pinject embeds from an unproven file only if it is pointed to it" {
	cp "$(program spin)" spin
	PROBE_NO_ID=1 probe plain.pipe spin hot_a
	expect_names hot_a plain.pipe
	pinject --symbols -o strict.pipe plain.pipe
	pinject --symbols --symfs / -o pointed.pipe plain.pipe
	expect_names '[unknown]' strict.pipe
	said "cannot be shown to be the mapped one"
	rm spin
	expect_names hot_a pointed.pipe
}

@test "without a build id, a file for another architecture is refused" {
	generate "$(program spin)" <<-'END'
		elf = Elf(sys.argv[1])
		ps.write("a.pipe", FLAT.attr(), text_feature(ARCH, "s390x"), elf.mapping(with_id=False),
		         samples([elf.ip(elf.symbols()["hot_a"])]))
	END
	expect_names '[unknown]' a.pipe
	said "another architecture"
}

# Attaches to $started, ends it, and leaves only a stream with embedded names.
attach_and_embed() {
	pcap-record -q -e cpu-clock:u -F 2000 -p "$started" --duration 0.3 -o plain.pipe
	expect_spin plain.pipe
	pinject --symbols -o embedded.pipe plain.pipe
	end_started
	[[ $(names plain.pipe) != *@(wrong|hot)_* ]]
	expect_spin embedded.pipe
}

runs_spin() {
	[ "$(cat "/proc/$started/comm")" = spin ]
}

# Runs spin as box/spin in a private mount namespace; the host has another binary at that path.
start_spin_in_box() {
	need_recording
	need_namespaces
	mkdir inside box
	cp "$(program spin)" inside/spin
	cp "$(impostor)" box/spin
	unshare --mount sh -c 'mount --bind inside box && exec box/spin 60' 3>&- &
	started=$!
	eventually runs_spin
}

@test "a binary in a private mount namespace is named, not the host's at that path" {
	start_spin_in_box
	attach_and_embed
}

@test "a live pipeline keeps a container's binary for samples that it reads after the exit" {
	start_spin_in_box
	generate "$started" <<-'END'
		elf, pid = Elf("inside/spin"), int(sys.argv[1])
		ps.write("a.pipe", FLAT.attr(), elf.mapping(pid=pid, path=os.path.abspath("box/spin")),
		         samples([0], pid=pid), ps.ROUND * 2)
		with open("more", "wb") as out:
		    out.write(samples([elf.ip(elf.symbols()["hot_a"])], pid=pid, start=9))
	END
	is_gone() {
		[ ! -e "/proc/$started/exe" ]
	}
	# shellcheck disable=SC2094
	{ cat a.pipe && eventually grep -qs unknown out && kill "$started" && eventually is_gone && cat more; } |
		pdump -F ip,sym >out
	grep hot_a out
}

@test "the binary of a process that has ended is reached through a neighbour in its container" {
	need_namespaces
	mkdir inside box
	cp "$(program spin)" inside/spin
	cp "$(impostor)" box/spin
	unshare --mount sh -c 'mount --bind inside box && touch mounted && exec sleep 60' 3>&- &
	started=$!
	eventually test -e mounted
	generate "$started" <<-'END'
		elf = Elf("inside/spin")
		ps.write("a.pipe", FLAT.attr(), FLAT.mmap(int(sys.argv[1]), BASE, 4096, "/bin/sleep"),
		         elf.mapping(path=os.path.abspath("box/spin")), samples([elf.ip(elf.symbols()["hot_a"])]))
	END
	expect_names hot_a a.pipe
	end_started
	expect_names '[unknown]' a.pipe
}

@test "a binary that was replaced before the attach is named" {
	need_recording
	cp "$(program spin)" spin
	cp "$(impostor)" next
	./spin 60 3>&- &
	started=$!
	eventually runs_spin
	mv next spin
	attach_and_embed
}

@test "a deleted binary is named from stock perf's recording, which has no build ids" {
	need_recording
	cp "$(program spin)" spin
	./spin 60 3>&- &
	started=$!
	eventually runs_spin
	rm spin
	perf_record -e cpu-clock:u -p "$started" -- sleep 0.3 >plain.pipe
	expect_spin plain.pipe
}

@test "a deleted binary is reached through a child, once its parent is gone" {
	need_root
	cp "$(program spin)" spin
	./spin 60 3>&- &
	started=$!
	eventually runs_spin
	generate "$started" <<-'END'
		child, elf = int(sys.argv[1]), Elf("spin")
		line = next(line for line in open(f"/proc/{child}/maps") if "r-x" in line and elf.path in line)
		start, end = (int(address, 16) for address in line.split()[0].split("-"))
		ips = [start + elf.symbols()["hot_a"] - elf.address + elf.offset % 4096]
		write("a.pipe", FLAT.attr(),
		      FLAT.mmap(PID, start, end - start, elf.path, int(line.split()[2], 16), build=elf.id),
		      FLAT.task(ps.FORK, child, PID, time=1), samples(ips, start=2),
		      samples(ips, pid=child, start=3))
	END
	rm spin
	expect_names '[unknown] hot_a' a.pipe
}

strip_spin() {
	cp "$(program spin "$@")" spin
	probe a.pipe spin hot_a hot_b+4
	objcopy --only-keep-debug spin spin.dbg
	strip spin
	expect_names '[unknown] [unknown]' a.pipe
	said "stripped"
}

@test "a debuglink is followed, and checked by build id" {
	strip_spin
	objcopy --add-gnu-debuglink=spin.dbg spin
	expect_names 'hot_a hot_b' a.pipe
	silent
	mkdir .debug
	mv spin.dbg .debug
	objcopy --only-keep-debug "$(impostor)" spin.dbg
	expect_names 'hot_a hot_b' a.pipe
	rm -r .debug
	expect_names '[unknown] [unknown]' a.pipe
}

@test "without a build id, a debuglink is checked by its checksum" {
	strip_spin -Wl,--build-id=none
	objcopy --add-gnu-debuglink=spin.dbg spin
	touch a.pipe
	expect_names 'hot_a hot_b' a.pipe
	echo >>spin.dbg
	expect_names '[unknown] [unknown]' a.pipe
}

@test "a .build-id debug file is found, with or without the binary" {
	strip_spin
	install_by_id spin.dbg root/usr/lib/debug
	expect_names 'hot_a hot_b' --symfs root a.pipe
	install -D spin "root/$PWD/spin"
	expect_names 'hot_a hot_b' --symfs root a.pipe
	install_by_id spin.dbg store
	expect_names 'hot_a hot_b' --buildid-dir store a.pipe
}

@test "names come from MiniDebugInfo" {
	need xz
	strip_spin
	strip --strip-debug spin.dbg
	xz spin.dbg
	objcopy --add-section .gnu_debugdata=spin.dbg.xz spin
	expect_names 'hot_a hot_b' a.pipe
	silent
}

@test "every linker and kind of executable gives the same names, from a debug file alone too" {
	need ld.gold ld.lld mold
	cc -O2 -g -fPIE -c "$ROOT/tests/programs/spin.c"
	for linker in bfd gold lld mold; do
		for kind in -pie -no-pie -static; do
			cc spin.o "-fuse-ld=$linker" "$kind" -Wl,--build-id -o "spin-$linker$kind"
		done
	done
	generate spin-* <<-'END'
		with open("a.pipe", "wb") as out:
		    out.write(ps.HEADER + FLAT.attr())
		    for pid, elf in enumerate(map(Elf, sys.argv[1:]), PID):
		        at = elf.symbols()
		        ips = map(elf.ip, (at["hot_a"], at["hot_b"] + 4, at["main"] + 1))
		        out.write(elf.mapping(pid=pid) + samples(ips, pid=pid, start=pid * 3))
		        os.makedirs(f"store/.build-id/{elf.id[:2]}", exist_ok=True)
		        output("objcopy", "--only-keep-debug", elf.path, f"store/.build-id/{elf.id[:2]}/{elf.id[2:]}.debug")
	END
	expected=$(printf 'hot_a hot_b main %.0s' spin-* | xargs)
	expect_names "$expected" a.pipe
	rm spin-*
	expect_names "$expected" --buildid-dir store a.pipe
}

@test "every linker gives the same recorded stacks" {
	need_recording
	need ld.gold ld.lld mold
	cc -O2 -g -fPIE -fno-omit-frame-pointer -c "$ROOT/tests/programs/spin.c"
	for how in bfd:-static gold:-no-pie lld:-pie mold:-pie; do
		cc spin.o "-fuse-ld=${how%:*}" "${how#*:}" -Wl,--build-id -o "spin-${how%:*}"
	done
	# shellcheck disable=SC2016
	pcap-record -q -g -e cpu-clock:u -F 4000 -o a.pipe -- \
		sh -c 'for spin in ./spin-*; do $spin 0.03; done'
	pdump -q --format folded a.pipe >stacks
	for linker in bfd gold lld mold; do
		grep -q "^spin-$linker;.*;main;hot_a;multiply.* " stacks
		grep -q "^spin-$linker;.*;main;hot_b;multiply.* " stacks
	done
}

# expect_stubs FILE OBJDUMP: each stub that a call goes through has the name of its target.
expect_stubs() {
	generate "$@" >expected <<-'END'
		elf = Elf(sys.argv[1])
		calls = re.findall(r"(?:call|bl)\s+(\w+) <(clock|strtod|strtol)[@$]plt>",
		                   output(sys.argv[2], "-d", elf.path))
		assert len(calls) >= 3, calls
		ps.write("a.pipe", FLAT.attr(), elf.mapping(),
		         samples(elf.ip(int(address, 16) + 4) for address, _ in calls))
		print(*(name + "@plt" for _, name in calls))
	END
	expect_names "$(cat expected)" a.pipe
}

@test "PLT stubs are named as objdump names them" {
	need ld.lld mold
	[ "$(uname -m)" = x86_64 ] || skip "not x86-64"
	cc -O2 -fcf-protection -c "$ROOT/tests/programs/spin.c"
	for flag in -Wl,-z,lazy -Wl,-z,ibtplt -fuse-ld=lld -fuse-ld=mold; do
		cc spin.o "$flag" -Wl,--build-id -o spin
		expect_stubs spin objdump
	done
}

@test "PLT stubs on arm64" {
	need aarch64-linux-gnu-gcc
	aarch64-linux-gnu-gcc -O2 "$ROOT/tests/programs/spin.c" -o spin
	expect_stubs spin aarch64-linux-gnu-objdump
}

@test "aliases and mangled names are printed as perf script prints them" {
	need perf
	cat >aliases.s <<-'END'
		.macro alias name, binding
		\binding \name
		.type \name, @function
		.size \name, 4
		\name:
		.endm
		.text
		alias weak_and_longest, .weak; alias __strong, .globl; .long 0
		alias local_and_longest, .local; alias global, .globl; .long 0
		alias __hidden_and_longest, .globl; alias open, .globl; .long 0
		alias brief, .globl; alias lengthy, .globl; .long 0
		alias _ZN2ns3BoxIlE4areaEv.cold, .globl; .long 0
		alias _ZN4core3fmt5write17h0123456789abcdefE, .globl; .long 0
		alias _RNvCs1234_7mycrate4main, .globl; .long 0
		alias camlList__map_12, .globl; .long 0
		alias _Znot_mangled, .globl; .long 0
		label: .long 0, 0
		alias last, .globl; .long 0
	END
	cc -shared -nostdlib -Wl,--build-id aliases.s -o aliases.so
	generate <<-'END'
		elf = Elf("aliases.so")
		start, size = elf.sections[".text"]
		ps.write("a.pipe", FLAT.attr(), elf.mapping(),
		         samples(map(elf.ip, range(start, start + size, 2))))
	END
	for flag in --no-inline --no-demangle; do
		perf script "$flag" -F ip,sym,symoff,dso -i - <a.pipe | squeeze >theirs
		pdump "$flag" -F ip,sym,symoff,dso a.pipe | squeeze >ours
		diff theirs ours
	done
	expect_names 'ns::Box<long>::area' <(probe /dev/stdout aliases.so _ZN2ns3BoxIlE4areaEv.cold)
}

@test "a return address is named after the call before it, if there is one" {
	[ "$(uname -m)" = x86_64 ] || skip "not x86-64"
	printf '%s\n' .text '.type dies, @function' 'dies: .long 0; call dies' 'next: .quad 0' \
		'handler: call dies' 'label: .long 0' >a.s
	cc -shared -nostdlib -Wl,--build-id a.s -o a.so
	generate <<-'END'
		elf = Elf("a.so")
		chain = (elf.ip(elf.symbols()[name]) for name in ("next", "next", "handler", "label"))
		ps.write("a.pipe", CPU.attr(), elf.mapping(CPU),
		         CPU.sample(pid=PID, chain=[ps.CONTEXT_USER, *chain]))
	END
	[ "$(pdump -F ip,sym,symoff a.pipe | awk 'NF { print $2 }' | xargs)" = \
		'next+0x0 dies+0x9 handler+0x0 label+0x0' ]
}

@test "many runs, copies and inputs of one binary load it once" {
	cp "$(program spin)" spin
	cp spin copy
	generate <<-'END'
		elf = Elf("spin")
		ip = elf.ip(elf.symbols()["hot_a"])
		ps.write("a.pipe", FLAT.attr(), *(
		    elf.mapping(pid=pid, path=os.path.abspath(["spin", "copy"][pid % 2])) + samples([ip], pid=pid)
		    for pid in range(PID, PID + 200)))
	END
	[ "$(names -v a.pipe a.pipe | grep -o hot_a | wc -l)" = 400 ]
	said "loaded [0-9]* symbols"
}

@test "two files with one build id keep their own names" {
	for name in one two; do
		printf '%s\n' .text "$name: .long 0" >a.s
		cc -shared -nostdlib -Wl,--build-id=0x0123456789abcdef a.s -o $name.so
	done
	generate <<-'END'
		ps.write("a.pipe", FLAT.attr(), *(
		    elf.mapping(pid=pid) + samples([elf.ip(elf.sections[".text"][0])], pid=pid, start=pid)
		    for pid, elf in enumerate(map(Elf, ["one.so", "two.so"]), PID)))
	END
	expect_names 'one two' a.pipe
}

@test "a FIFO, a device, a directory or a file in /proc that a recording names is not read" {
	mkfifo fifo
	for path in "$PWD/fifo" /dev/null "$PWD" /proc/self/status; do
		PROBE_PATH=$path probe a.pipe "$(program spin)" hot_a
		expect_names '[unknown]' a.pipe
		said "frames stay unknown: not a"
	done
}

@test "a damaged ELF file costs only its own names, with one message" {
	generate "$(program spin)" "$(impostor)" <<-'END'
		good, bad = Elf(sys.argv[1]), Elf(sys.argv[2])
		ps.write("a.pipe", FLAT.attr(), good.mapping(), bad.mapping(pid=7, path=os.path.abspath("bad")),
		         samples([bad.ip(bad.symbols()["wrong_a"])] * 2, pid=7),
		         samples([good.ip(good.symbols()["hot_a"])], start=9))
	END
	for size in 0 20 100 1000 10000; do
		head -c "$size" "$(impostor)" >bad
		expect_names '[unknown] [unknown] hot_a' a.pipe
		said .
		said damaged
	done
}

# garble FILE SECTION SPARED: copies it to `spin`, with all but the section's first bytes overwritten.
garble() {
	local offset size
	read -r offset size < <(readelf -SW "$1" | sed 's/.*]//' |
		awk -v name="$2" '$1 == name { print $4, $5 }')
	cp "$1" spin
	head -c $((0x$size - $3)) /dev/zero | tr '\0' y |
		dd of=spin seek=$((0x$offset + $3)) oflag=seek_bytes conv=notrunc status=none
}

@test "inline frames do not depend on .debug_aranges, even if it is incomplete or wrong" {
	for unit in a b; do
		echo "static inline __attribute__((always_inline)) void in_$unit(void) { __asm__(\"nop\"); }
			void $unit(void) { in_$unit(); }" >$unit.c
	done
	echo 'int main(void) {}' >main.c
	cc -O2 -g -fcf-protection=none -Wl,--build-id a.c b.c main.c -o whole
	objcopy --dump-section .debug_aranges=ranges whole
	generate <<-'END'
		data = bytearray(open("ranges", "rb").read())
		size = 4 + int.from_bytes(data[:4], "little")
		open("incomplete", "wb").write(data[size:])
		open("widened", "wb").write(2 * (data[:24] + words(0x40) + data[32:size]) + data[2 * size:])
		data[6:10], data[size + 6:size + 10] = data[size + 6:size + 10], data[6:10]
		open("swapped", "wb").write(data)
		open("garbled", "wb").write(b"\xf0" * len(data))
	END
	for kind in ranges incomplete widened swapped garbled; do
		objcopy --update-section .debug_aranges=$kind whole "with-$kind"
		generate "with-$kind" <<-'END'
			elf = Elf(sys.argv[1])
			ips = (elf.ip(elf.symbols()[name]) for name in "ab")
			write("a.pipe", CPU.attr(), elf.mapping(CPU), samples(ips, CPU))
		END
		[ "$(pdump -F ip,sym a.pipe | awk 'NF { print $2 }' | xargs)" = "in_a a in_b b" ]
	done
}

@test "merged code has the inline frames of its first unit, even if .debug_aranges lacks that" {
	need ld.gold
	for unit in a b; do
		echo "static inline __attribute__((always_inline)) void in_$unit(void) { __asm__(\"nop\"); }
			void $unit(void) { in_$unit(); }" >$unit.c
		cc -O2 -g -fcf-protection=none -ffunction-sections -c $unit.c
	done
	objcopy --remove-section .debug_aranges a.o
	echo 'void a(void), b(void); int main(void) { a(); b(); }' >main.c
	cc -g -fuse-ld=gold -Wl,--build-id,--icf=all a.o b.o main.c -o merged
	generate <<-'END'
		elf = Elf("merged")
		assert elf.symbols()["a"] == elf.symbols()["b"]
		write("a.pipe", CPU.attr(), elf.mapping(CPU), samples([elf.ip(elf.symbols()["a"])], CPU))
	END
	[ "$(pdump -F ip,sym a.pipe | awk 'NF && !n++ { print $2 }')" = in_a ]
}

@test "a garbled section gives no garbled names, and one message" {
	cp "$(program spin)" good
	PROBE_PATH=$PWD/spin probe a.pipe good hot_a
	for section in .strtab .debug_info .debug_abbrev .debug_line; do
		garble good $section 0
		pdump -F ip,sym,srcline a.pipe >out 2>messages
		said .
		said damaged
		grep "$([ $section = .strtab ] && echo unknown || echo hot_a)" out
	done
}

@test "a garbled compressed section costs only lines, with one message" {
	objcopy --compress-debug-sections "$(program spin)" good
	PROBE_PATH=$PWD/spin probe a.pipe good hot_a
	for section in .debug_info .debug_abbrev .debug_line; do
		for spared in 0 8 16 40; do
			garble good $section $spared
			pdump -F ip,sym,srcline a.pipe >out 2>messages
			said .
			said 'inline frames or lines'
			grep hot_a out
			run ! grep 'spin\.c' out
		done
	done
}

@test "garbled debug strings give no garbled inline frames or lines, and one message" {
	cp "$(program spin)" good
	generate <<-'END'
		elf, event = Elf("good"), ps.Event(FLAT.sample_type | ps.CALLCHAIN)
		start = elf.ip(elf.symbols()["hot_a"])
		ps.write("a.pipe", event.attr(), elf.mapping(event, path=os.path.abspath("spin")),
		         samples(range(start, start + 64), event))
	END
	cp good spin
	pdump -F ip,sym,srcline a.pipe | grep -c multiply
	for section in .debug_str .debug_line_str; do
		for filler in 'b"y" * size' 'bytes(size)' 'bytes(random.choices(range(1, 256), k=size - 1)) + b"\0"'; do
			objcopy --dump-section $section=contents good
			python3 -c "import os, random, sys
size = os.path.getsize('contents')
random.seed(1)
open('contents', 'wb').write($filler)"
			objcopy --update-section $section=contents good spin
			pdump -F ip,sym,srcline a.pipe >out 2>messages
			said .
			said damaged
			grep -q hot_a out
			run ! grep -E 'yyy|\\x' out
		done
	done
}

@test "a file that is truncated or overwritten where its path no longer leads is not read" {
	for next in /dev/null "$(impostor)"; do
		rm -f out moved
		cp "$(program spin)" spin
		generate <<-'END'
			elf = Elf("spin")
			at = elf.symbols()
			ps.write("a.pipe", FLAT.attr(), elf.mapping(), samples([elf.ip(at["hot_a"])]), ps.ROUND * 2)
			with open("more", "wb") as out:
			    out.write(samples([elf.ip(at["hot_b"])], start=9))
		END
		# shellcheck disable=SC2094
		{ cat a.pipe && eventually grep -qs hot_a out && mv spin moved && cat "$next" >moved && cat more; } |
			pdump -F ip,sym,srcline >out 2>messages
		grep -q hot_b out
		said "overwritten while in use"
	done
}

@test "a binary that is overwritten during a live run is not read any further" {
	cp "$(program spin)" spin
	probe a.pipe spin hot_a
	generate <<-'END'
		elf = Elf("spin")
		with open("more", "wb") as out:
		    out.write(samples([elf.ip(elf.symbols()["hot_b"])], start=9))
		with open("a.pipe", "ab") as out:
		    out.write(ps.ROUND * 2)
	END
	# shellcheck disable=SC2094
	{ cat a.pipe && eventually grep -qs hot_a out && : >spin && cat more; } |
		pdump -F ip,sym,srcline >out 2>messages
	grep -q hot_b out
	said "overwritten while in use"
}

# many_names FILE PREFIX: a library whose string table is too large to be copied whole.
many_names() {
	seq 1000 4999 | awk -v prefix="$2" '{
		name = sprintf("%s%d_%0300d", prefix, $1, 0)
		printf ".type %s, @function\n.size %s, 4\n%s: .long 0\n", name, name, name
	}' >many.s
	cc -shared -nostdlib -Wl,--build-id many.s -o "$1"
}

@test "a large table's names are read one by one, but not once they are overwritten with others" {
	many_names own.so own
	many_names other.so bad
	for next in /dev/null other.so own.so; do
		rm -f out
		cp own.so a.so
		generate <<-'END'
			elf = Elf("a.so")
			first = elf.ip(elf.sections[".text"][0])
			ps.write("a.pipe", FLAT.attr(), elf.mapping(), samples([first + 4 * 3999, first]), ps.ROUND * 2)
			with open("more", "wb") as out:
			    out.write(samples([first + 1, first + 4], start=9))
		END
		# shellcheck disable=SC2094
		{ cat a.pipe && eventually grep -qs own1000 out && cat $next >a.so && cat more; } |
			pdump -F ip,sym >out 2>messages
		found=$(awk '{ print $2 }' out | cut -d_ -f1 | xargs)
		if [ $next = own.so ]; then
			[ "$found" = "own4999 own1000 own1000 own1001" ]
		else
			[ "$found" = "own4999 own1000 own1000 [unknown]" ]
			said "frames stay unknown: the file was overwritten"
		fi
	done
}

@test "a large table in MiniDebugInfo gives its names" {
	need xz
	many_names a.so own
	generate <<-'END'
		elf = Elf("a.so")
		ps.write("a.pipe", FLAT.attr(), elf.mapping(), samples([elf.ip(elf.sections[".text"][0] + 8)]))
	END
	objcopy --only-keep-debug a.so a.dbg
	xz -1 a.dbg
	objcopy --strip-all --add-section .gnu_debugdata=a.dbg.xz a.so
	pdump -F ip,sym a.pipe | grep own1002_
}

@test "the cache serves stock perf and us once the binary is gone" {
	need perf
	cp "$(program spin)" spin
	probe a.pipe spin hot_a
	pinject --cache cache a.pipe >/dev/null
	cmp spin "cache/$PWD/spin/$(build_id_of spin)/elf"
	cp "$(impostor)" spin
	expect_names hot_a --buildid-dir cache a.pipe
	perf --buildid-dir "$PWD/cache" script -F ip,sym -i - <a.pipe | grep hot_a
}

@test "a recorded path cannot lead out of the cache" {
	mkdir -p deep/er
	cp "$(program spin)" spin
	PROBE_PATH=/../..$PWD/spin probe a.pipe spin hot_a
	pinject --cache deep/er/cache a.pipe >/dev/null
	[ "$(find deep -name elf)" = "deep/er/cache$PWD/spin/$(build_id_of spin)/elf" ]
}

# Starts a server that accepts connections, counts them and never answers.
start_mute_server() {
	python3 -c '
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
held = []
while True:
    held.append(server.accept())
    print("connection", flush=True)' >server.log 3>&- &
	started=$!
	eventually test -s server.log
}

@test "a mute debuginfod server is not asked, or costs one time-out if it is" {
	need debuginfod-find
	generate <<-'END'
		ps.write("a.pipe", FLAT.attr(), *(
		    FLAT.mmap(PID, n << 20, 4096, f"/missing/{n}", build=f"{n:040}") + samples([n << 20])
		    for n in range(1, 4)))
	END
	start_mute_server
	DEBUGINFOD_URLS=http://127.0.0.1:$(head -n 1 server.log)
	export DEBUGINFOD_URLS DEBUGINFOD_TIMEOUT=1 no_proxy=127.0.0.1
	expect_names '[unknown] [unknown] [unknown]' a.pipe
	[ "$(grep -c connection server.log)" = 0 ]
	expect_names '[unknown] [unknown] [unknown]' --debuginfod a.pipe
	said "debuginfod: no answer in time"
	[ "$(grep -c connection server.log)" = 1 ]
}

@test "a real debuginfod server supplies a debug file" {
	need debuginfod debuginfod-find ip
	need_namespaces
	strip_spin
	mkdir served
	mv spin.dbg served
	# The server cannot be bound to one address, so it gets a network that has only loopback.
	# shellcheck disable=SC2016
	unshare --net sh -c 'ip link set lo up && exec debuginfod -F -p 8002 -d :memory: served' \
		>server.log 2>&1 3>&- &
	started=$!
	eventually grep -q 'started http server' server.log
	export DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1
	is_served() {
		rm -rf probe
		DEBUGINFOD_CACHE_PATH=$PWD/probe nsenter -n -t "$started" debuginfod-find debuginfo "$PWD/spin"
	}
	eventually is_served
	export DEBUGINFOD_CACHE_PATH=$PWD/fetched
	nsenter -n -t "$started" pdump -F ip,sym a.pipe | grep unknown
	nsenter -n -t "$started" pdump --debuginfod -F ip,sym a.pipe | grep hot_a
	rm -r spin fetched
	nsenter -n -t "$started" pdump --debuginfod -F ip,sym a.pipe | grep hot_a
}

@test "a limit on address space costs no names, or says that it did" {
	need_plain_build
	cp "$(program spin)" spin
	truncate -s 16M spin
	probe a.pipe spin hot_a
	for kib in 80000 110000 140000; do
		(ulimit -v $kib && expect_names hot_a a.pipe)
	done
	truncate -s 1G spin
	(ulimit -v 140000 && expect_names '[unknown]' a.pipe)
	said 'spin: not read, for lack of memory'
}
