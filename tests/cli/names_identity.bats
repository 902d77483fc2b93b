#!/usr/bin/env bats
# Which file is the mapped one, where a build id is shared or missing, or the file has gone.
# shellcheck disable=SC2030,SC2031 # each test sets its own variables

load ../lib/common
load ../lib/naming

teardown() {
	end_started
}

# twins [FLAG...]: `one` and `two` have one build id, and each has `never` where the other has
# `busy`. in.pipe samples `busy` in both.
twins() {
	local busy='int busy(int n) { return n + 3; }' never='int never(int n) { return n + 5; }'
	echo "$busy $never int main(void) {}" >one.c
	echo "$never $busy int main(void) {}" >two.c
	for name in one two; do
		cc -O1 -g -fno-toplevel-reorder -Wl,--build-id=0x00112233445566778899aabbccddeeff00112233 \
			$name.c "$@" -o $name
	done
	generate <<-'END'
		parts = []
		for pid, elf in enumerate(map(Elf, ("one", "two")), PID):
		    parts += elf.mapping(pid=pid), samples([elf.ip(elf.symbols()["busy"])], pid=pid, start=pid)
		write("in.pipe", FLAT.attr(), *parts)
	END
}

@test "files that share a build id each give their own names, from the cache too" {
	twins
	expect_names 'busy busy' in.pipe
	pinject --symbols -o embedded.pipe in.pipe
	pinject --cache .debug -o /dev/null in.pipe
	expect_names 'busy busy' in.pipe
	rm one two
	expect_names 'busy busy' embedded.pipe
	expect_names 'busy busy' in.pipe
	rm -r ".debug/$PWD/two"
	expect_names 'busy [unknown]' in.pipe
}

@test "a debug file with the right build id is refused if it is of other code" {
	twins
	objcopy --only-keep-debug one one.debug
	objcopy --only-keep-debug two two.debug
	install_by_id one.debug .debug
	strip --strip-debug one two
	expect_names 'busy busy' in.pipe
	strip one two
	objcopy --add-gnu-debuglink=two.debug two
	expect_names 'busy busy' in.pipe
}

@test "a file from BOLT is not trusted by its build id alone" {
	echo '.section .note.bolt_info, "", %note; .long 0, 0, 0' >bolt.s
	twins bolt.s -Wl,-z,noexecstack
	expect_names 'busy busy' in.pipe
	install_by_id one .debug
	touch -d '1 minute ago' in.pipe
	touch -d '2 minutes ago' one
	cp one two
	expect_names 'busy [unknown]' in.pipe
	said "two: frames stay unknown: the file is newer than the recording, and BOLT"
}

@test "a module is found by its name and build id under /lib/modules" {
	echo 'int work(int n) { return n * n; }' >code.c
	cc -O1 -c code.c
	mkdir -p root/lib/modules/9.9/{kernel/net,updates}
	ld --build-id=0x1234abcd -r code.o -o root/lib/modules/9.9/kernel/net/nf-nat.ko
	xz root/lib/modules/9.9/kernel/net/nf-nat.ko
	objcopy --redefine-sym work=wrong code.o
	ld --build-id=0x99 -r code.o -o root/lib/modules/9.9/updates/nf_nat.ko
	generate <<-'END'
		start = 0xffffffffc0001000
		for name, digits in ("right", "1234abcd"), ("other", "77"):
		    write(name + ".pipe", FLAT.attr(), this_machine(release="9.9"),
		          build_id("[nf_nat]", digits, KERNEL), kernel_mapping(start, 0x1000, "[nf_nat]", 0),
		          samples([start], misc=KERNEL))
	END
	expect_names work --symfs root right.pipe
	expect_names '[unknown]' --symfs root other.pipe
}

@test "the advice for a missing build id depends on whether the file has one" {
	PROBE_NO_ID=1 probe with.pipe "$(program spin)" hot_a
	expect_names hot_a with.pipe
	said "no build id was recorded.*record with pcap-record"
	probe without.pipe "$(program spin -Wl,--build-id=none)" hot_a
	expect_names hot_a without.pipe
	said "no build id was recorded.*link it with -Wl,--build-id"
	pinject --cache cache without.pipe 2>>messages >/dev/null
	run -1 grep pcap-record messages
}

@test "a program's text keeps its names and stacks when it moves to anonymous memory" {
	need_recording
	pcap-record -q -e cpu-clock:u --call-graph dwarf -o in.pipe -- "$(program huge_text)"
	pdump --format folded in.pipe | grep '^huge_text;_start;.*;main;busy '
	pinject --symbols in.pipe | pdump --symfs /nonexistent --format folded | grep ';main;busy '
}

@test "anonymous code is the program's between two parts of its text, but never a library's" {
	generate "$(program spin)" <<-'END'
		elf = Elf(sys.argv[1])
		start, hot = BASE + elf.offset, elf.ip(elf.symbols()["hot_a"])
		def part(path, first, end):
		    return FLAT.mmap(PID, first, end - first, path, first - BASE, build=elf.id)
		moved, sample = FLAT.mmap(PID, hot, 16, "//anon"), samples([hot])
		write("attached.pipe", FLAT.attr(), part(elf.path, start, start + 16),
		      part(elf.path, start + 32, hot), moved,
		      part(elf.path, hot + 16, start + elf.size), sample)
		os.symlink(elf.path, "libspin.so")
		write("library.pipe", FLAT.attr(), FLAT.mmap(PID, 0x1000, 0x1000, "/program"),
		      elf.mapping(path=os.path.abspath("libspin.so")), moved, sample)
	END
	expect_names hot_a attached.pipe
	expect_names '[unknown]' library.pipe
}

@test "a flight recorder's binary keeps its names when it is upgraded before the snapshot" {
	need_recording
	cp "$(program spin)" spin
	mkfifo go
	pcap-record -e cpu-clock:u -F 2000 --overwrite -o flight.pipe -- \
		sh -c './spin 0.1; echo >ran; read -r line <go' 2>messages 3>&- &
	started=$!
	eventually test -e ran
	eventually grep -q "$PWD/spin" /proc/$started/maps
	cp "$(impostor)" new
	mv new spin
	echo >go
	wait $started
	silent
	expect_spin flight.pipe
	[ "$(find .debug -type f | wc -l)" = 1 ]
}

@test "V8's copy of its built-in functions is named, and other anonymous code is not" {
	cat >v8.s <<-'END'
		.globl _start
		_start: .skip 64
		v8_Default_embedded_blob_code_: .skip 4096
		Builtins_Sort: .skip 600000
		.section .rodata
		v8_Default_embedded_blob_code_size_: .long 604096
	END
	cc -static -nostdlib -Wl,--build-id,-z,noexecstack v8.s -o v8
	generate <<-'END'
		copies = (0x10000000, 0x94000), (0x20000000, 0x200000)
		write("in.pipe", FLAT.attr(), Elf("v8").mapping(),
		      *(FLAT.mmap(PID, start, size, "//anon") for start, size in copies),
		      samples([start + 5000 for start, _ in copies]))
	END
	expect_names 'Builtins_Sort [unknown]' in.pipe
	pinject -q --symbols -o embedded.pipe in.pipe
	rm v8
	expect_names 'Builtins_Sort [unknown]' embedded.pipe
}
