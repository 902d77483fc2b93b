#!/usr/bin/env bats
# The copies of decompressed debug sections that are kept between runs.

load ../lib/common
load ../lib/naming

# build NAME: makes `work`, which inlines NAME and has over a megabyte of compressed debug strings.
build() {
	{
		printf 'enum padding {\n' && seq -f 'name_%01000g,' 1100 && printf '} padding;\n'
		echo "static inline __attribute__((always_inline)) void $1(void) { __asm__(\"nop\"); }"
		echo "void outer(void) { $1(); } int main(void) {}"
	} | cc -O2 -g -gz -Wl,--build-id=0x0123456789abcdef -x c - -o built
	cat built >work
	generate <<-'END'
		elf, event = Elf("work"), ps.Event(FLAT.sample_type | ps.CALLCHAIN)
		start = elf.ip(elf.symbols()["outer"])
		ps.write("a.pipe", event.attr(), elf.mapping(event, path=os.path.abspath("work")),
		         samples(range(start, start + 8), event))
	END
	PERFPIPE_CACHE_DIR='' pdump -q a.pipe >expected
	grep -q "$1" expected
}

setup() {
	common_setup
	unset PERFPIPE_CACHE_DIR XDG_CACHE_HOME
	copies=.cache/perfpipe-dwarf
	build inlined_one
}

@test "a copy of a section is private, is reused, and changes no output" {
	[ ! -e .cache ]
	pdump -q a.pipe | cmp - expected
	copy=$(echo "$copies"/*.debug_str)
	[ "$(stat -c %a "$copy")" = 600 ]
	touch -d 2001-01-01 "$copy"
	ln "$copy" first
	pdump -q a.pipe | cmp - expected
	[ "$copy" -ef first ]
	[ "$(date -r "$copy" +%Y)" != 2001 ]
}

@test "a copy of a section that is cut, altered or another user's is made anew" {
	pdump -q a.pipe >/dev/null
	copy=$(echo "$copies"/*.debug_str)
	cp "$copy" good
	head -c 100000 good >short
	sed 's/inlined_one/inlined_two/' good >altered
	for kind in short altered; do
		run ! cmp -s good $kind
		cp $kind "$copy"
		pdump -q a.pipe | cmp - expected
		cmp good "$copy"
	done
	need_root
	chown 65534 "$copy"
	pdump -q a.pipe | cmp - expected
	[ "$(stat -c %u "$copy")" = 0 ]
}

@test "a file that is rebuilt in place with the same build id does not get its old inline frames" {
	pdump -q a.pipe >/dev/null
	copy=$(echo "$copies"/*.debug_str)
	build inlined_two
	pdump -q a.pipe | cmp - expected
	grep -q inlined_two "$copy"
}

@test "the copies of sections that were used least recently make room" {
	mkdir -p "$copies"
	truncate -s 512M "$copies"/old.debug_info "$copies"/recent.debug_info
	touch -d 2001-01-01 "$copies"/old.debug_info
	pdump -q a.pipe | cmp - expected
	[ ! -e "$copies"/old.debug_info ]
	[ -e "$copies"/recent.debug_info ]
}
