#!/usr/bin/env bats
# What needs a machine of its own: recording system-wide, kprobes and changed sysctls.

load ../lib/common
load guest

setup_file() {
	[ "$(uname -m)" = x86_64 ] || export MISSING="the host's build does not run on amd64"
	have qemu-system-x86_64 || return 0
	boot amd64 "$(command -v pcap-record)" "$(program spin)" "$(program markers)"
}

# The CPUs and functions of spin that have more than a stray sample.
hot_spots() {
	awk '/hot_/ && ++count[$1 " " $3] == 20 { print $1, $3 }' | sort | xargs
}

@test "-a samples every CPU" {
	ended all 0
	[ "$(hot_spots <all.txt)" = '[000] hot_a [001] hot_b' ]
	[ "$(pdump -F cpu all.pipe 2>/dev/null | wc -l)" = "$(wc -l <all.txt)" ]
	same_attrs all
}

@test "-C samples only its CPU" {
	ended cpu1 0
	[ "$(hot_spots <cpu1.txt)" = '[001] hot_b' ]
	run ! grep -vF '[001]' cpu1.txt
	same_attrs cpu1
}

@test "-a records a CPU again when it comes back online" {
	ended hotplug 0 'opened again on CPU 1'
	[ "$(awk '/hot_a/ && ++count[$1] == 20 { print $1, $2 }' hotplug.txt | xargs)" = 'first [001] second [001]' ]
	pcheck hotplug.pipe
	ended latecomer 0 'CPU 1 was offline at the start'
}

@test "-a has build ids, and leaves a plain perf record beside it unharmed" {
	ended beside 0
	run ! grep build_id all.ours
	between 60 "$(grep hot_ beside.txt | share hot_a)" 90
	pdump --show-mmap-events beside.pipe | grep "<$(build_id_of "$(program spin)")>.*/bin/spin"
}

@test "a recording into which the kernel leaked the build-id flag keeps its names" {
	ended leaked 0
	python3 -c 'import perfstream, sys
sys.exit(not any(int.from_bytes(record[4:6], "little") & 1 << 14 for record in perfstream.read("victim.pipe", perfstream.MMAP2)))' ||
		skip "this kernel does not leak the flag"
	mkdir -p bin
	cp "$(program spin)" bin
	between 60 "$(pdump --symfs . -F ip,sym victim.pipe | grep hot_ | share hot_a)" 90
}

@test "kprobes fetch strings and results" {
	ended kprobe 0
	grep -A1 'file="/script" at=-100' kprobe.txt | grep 'retval=3'
	grep -A1 'file="/no/such/file"' kprobe.txt | grep 'retval=-2'
	pdump kprobe.pipe | grep 'kprobe:do_sys_openat2: .* file="/script" at=-100'
}

@test "a kprobe that cannot be made is explained" {
	ended misspelt 125 'did you mean do_sys_openat2'
	ended forbidden 125 'does not allow a probe there'
}

@test "a marker behind a semaphore is recorded on Debian's kernel" {
	ended marker 0
	[ "$(grep -c arg1= marker.txt)" = 1000 ]
}

@test "neither probes nor mounts are left, and others' probes stay" {
	grep -q sysfs mounts
	run ! grep 'tracefs\|debugfs' mounts
	diff probes.after-exit /dev/null
	grep perfpipe_ probes.after-kill
	[ "$(cat probes.after-next)" = 'p:other/probe vfs_read' ]
}

@test "each paranoid level is explained" {
	ended paranoid3 125 'paranoid is 3, which forbids all use*set it to 2'
	ended paranoid2 125 'paranoid is 2, which forbids recording whole CPUs*set it to 0'
	[ "$(cat paranoid0.status)" = 0 ] || fail "$(cat paranoid0.err)"
}

@test "the default rate is lowered to the kernel's maximum" {
	ended slow 0 'sampling at 1000 Hz'
}
