#!/usr/bin/env bats
# The copy of the running kernel's symbols that is kept between runs.

load ../lib/common

setup() {
	common_setup
	need_root
	need_recording
	unset PERFPIPE_CACHE_DIR XDG_RUNTIME_DIR XDG_CACHE_HOME
	copy=.cache/perfpipe-kallsyms
	pcap-record -q -g -e cpu-clock -F 10000 -o a.pipe -- dd if=/dev/zero of=/dev/null bs=1 count=50000 status=none
	PERFPIPE_CACHE_DIR='' pdump -q a.pipe >expected
	grep -qE '\+0x[0-9a-f]+ \(\[kernel.kallsyms\]\)' expected || skip "the kernel hides its symbols"
}

@test "the copy is private, is reused, and changes no output" {
	[ ! -e .cache ]
	pdump -q a.pipe | cmp - expected
	first=$(stat -c '%a %i %y' "$copy")
	[[ $first == "600 "* ]]
	pdump -q a.pipe | cmp - expected
	[ "$(stat -c '%a %i %y' "$copy")" = "$first" ]
}

@test "a copy that is cut, altered, of another boot or another user's is made anew" {
	pdump -q a.pipe >/dev/null
	cp "$copy" good
	head -c 100000 good >short
	sed 's/sys_/XXX_/g' good >altered
	{ head -c 8 good && printf another! && tail -c +17 good; } >stale
	for kind in short altered stale; do
		run ! cmp -s good $kind
		cp $kind "$copy"
		pdump -q a.pipe | cmp - expected
		cmp good "$copy"
	done
	chown 65534 "$copy"
	pdump -q a.pipe | cmp - expected
	[ "$(stat -c %u "$copy")" = 0 ]
}

@test "nothing is written into another user's home" {
	mkdir theirs
	chown 65534 theirs
	HOME=$PWD/theirs pdump -q a.pipe | cmp - expected
	[ -z "$(ls -A theirs)" ]
}
