#!/usr/bin/env bats
# Which file is the mapped one, where a build id is shared or missing, or the file has gone.

load ../lib/common
load ../lib/naming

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
