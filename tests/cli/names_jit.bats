#!/usr/bin/env bats
# Names for generated code.

load ../lib/common
load ../lib/naming

MAP=root/tmp/perf-5000000.map

# Real runtimes write their map files into /tmp.
teardown() {
	end_started
	[ -z "${map_file:-}" ] || rm -f "$map_file"
}

# sample_jit FILE ADDRESS...: samples at times 10, 20 and so on, in a process that has a jitdump.
sample_jit() {
	mkdir -p root/tmp
	generate "$@" <<-'END'
		event = ps.Event(flags=ps.SAMPLE_ID_ALL | 1 << 25)
		event.bytes = event.bytes[:92] + struct.pack("<i", 1) + event.bytes[96:]
		if "OTHER_CLOCK" in os.environ:
		    event = FLAT
		ps.write(sys.argv[1], event.attr(), event.mmap(PID, 0x1000, 0x10000, "//anon"),
		         event.mmap(PID, BASE, 4096, f"/tmp/jit-{PID}.dump"),
		         *(samples([int(ip, 16)], event, start=10 * n) for n, ip in enumerate(sys.argv[2:], 1)))
	END
}

@test "a map file is read in the spellings that runtimes use, and damage costs only its own line" {
	sample_jit a.pipe 1000 101f 1020 2000 3000 9000
	printf '1000 20 JS:*hot app.js:1\n0x0000000000002000 0X10 java\r\n\nnonsense\n3000 8 last' >$MAP
	expect_names 'JS:*hot app.js:1 JS:*hot app.js:1 [unknown] java last [unknown]' --symfs root a.pipe
	said "skipped 1 damaged lines"
	said "frames stay unknown"
}

@test "code in a file that is not ELF is named by the map file of its own process" {
	mkdir -p root/tmp
	echo '1000 100 precompiled' >root/tmp/perf-5000001.map
	generate <<-'END'
		write("a.pipe", FLAT.attr(), FLAT.mmap(PID, 0x1000, 0x1000, "/app/Library.dll"),
		      FLAT.task(ps.FORK, PID + 1, PID, time=1), samples([0x1010], start=2),
		      samples([0x1010], pid=PID + 1, start=3), samples([0x1010], start=4))
	END
	expect_names '[unknown] precompiled [unknown]' --symfs root a.pipe
}

@test "a map file's entries may end in a bare carriage return" {
	sample_jit a.pipe 1000 2000 3000
	printf '1000 20 one\r2000 10 two\r3000 8 three\r' >$MAP
	expect_names 'one two three' --symfs root a.pipe
	silent
}

@test "an address that a map file gives twice takes the last name, with a warning" {
	sample_jit a.pipe 1000 1400
	printf '1000 800 old\n1000 10 new\n' >$MAP
	expect_names 'new old' --symfs root a.pipe
	said "the last was taken"
}

@test "a map file is followed as it grows, and embedded names follow it" {
	sample_jit a.pipe 1000
	generate <<-'END'
		with open("a.pipe", "ab") as first, open("more", "wb") as second:
		    first.write(ps.ROUND * 2)
		    second.write(samples([0x1000, 0x2000], start=10**9))
	END
	echo '1000 10 early' >$MAP
	# shellcheck disable=SC2094
	{
		cat a.pipe
		eventually grep -qs early embedded.pipe
		printf '1000 10 replaced\n2000 10 late\n' >>$MAP
		cat more
	} | pinject --symbols --symfs root >embedded.pipe
	expect_names 'early replaced late' embedded.pipe
}

@test "another host's pids do not find this host's map files" {
	map_file=/tmp/perf-$((5000000 + BASHPID)).map
	echo '1000 10 ours' >"$map_file"
	generate "${map_file//[^0-9]/}" <<-'END'
		pid = int(sys.argv[1])
		for name, host in ("here", None), ("there", "elsewhere"):
		    ps.write(name + ".pipe", FLAT.attr(), this_machine(host), FLAT.mmap(pid, 0x1000, 4096, "//anon"),
		             samples([0x1000], pid=pid))
	END
	expect_names 'ours [unknown]' here.pipe there.pipe
	said "another host"
}

write_jitdump() {
	generate "$@" <<-'END'
		with open(f"root/tmp/jit-{PID}.dump", "wb") as out:
		    out.write(jitdump(("load", 5, 1, 0x1000, 16, "mover"), ("load", 6, 2, 0x4000, 300000, "large"),
		                      ("move", 15, 1, 0x1000, 0x2000, 16), ("load", 35, 3, 0x1000, 16, "heir"),
		                      order=sys.argv[1]))
	END
}

@test "a jitdump's code is named by where it was at the time, in either byte order" {
	sample_jit a.pipe 1000 1000 2000 1000 4000
	for order in '<' '>'; do
		write_jitdump "$order"
		expect_names 'mover [unknown] mover heir large' --symfs root a.pipe
	done
	pinject --symbols --symfs root -o embedded.pipe a.pipe
	expect_names 'mover [unknown] mover heir large' embedded.pipe
	OTHER_CLOCK=1 sample_jit a.pipe 1000 2000
	expect_names '[unknown] mover' --symfs root a.pipe
	said "record with -k mono"
}

@test "a damaged jitdump keeps the names before the damage, with one message" {
	sample_jit a.pipe 1000
	write_jitdump '<'
	head -c 64 /dev/zero >>root/tmp/jit-5000000.dump
	expect_names mover --symfs root a.pipe
	said .
	said "damaged (at byte"
}

expect_mover() {
	pdump -G -F ip,sym "$1" 2>messages | awk '$2 ~ /first|second/ { print substr($1, length($1) - 2, 1), $2 }' |
		uniq | xargs >phases
	[ "$(cat phases)" = "$2" ] || fail "$(cat phases messages)"
}

@test "code that really moves is named, with or without a common clock" {
	need_recording
	perf_record -e cpu-clock:u -F 1000 -k mono -- "$(program mover)" dump >mono.pipe
	pcap-record -q -e cpu-clock:u -F 1000 -o default.pipe -- "$(program mover)" dump
	expect_mover mono.pipe '0 first 1 first 0 second'
	expect_mover default.pipe '0 first 1 first 0 second'
}

@test "a map file and a jitdump are found inside a container" {
	need_recording
	need_namespaces
	mkfifo hold
	for kind in map:2 dump:0; do
		rm -f embedded.pipe
		# The program is opened before /tmp, where it may lie, is hidden.
		# shellcheck disable=SC2016,SC2094
		{ eventually grep -qs second embedded.pipe && echo; } |
			pcap-record -q -e cpu-clock:u -F 1000 -k mono -- unshare --mount --pid --fork sh -c \
				'exec 5<"$0" && mount -t tmpfs none /tmp && cd /tmp && cp /dev/fd/5 mover && exec ./mover "$1" wait' \
				"$(program mover)" "${kind%:*}" | pinject --symbols >embedded.pipe
		expect_mover embedded.pipe "0 first 1 first ${kind#*:} second"
	done
}

write_script() {
	cat >app.js <<-'END'
		function crunchNumbers(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
		for (let i = 0; i < 40; i++) crunchNumbers(2e6);
	END
}

@test "Node.js with a map file or a jitdump has its names on any host" {
	need_recording
	need node
	write_script
	for flag in --perf-basic-prof --perf-prof; do
		pcap-record -q -e cpu-clock:u -F 1000 -k mono -o plain.pipe -- node "$flag" app.js
		map_file=/tmp/perf-$(pdump -q -F pid plain.pipe | awk 'NR == 1 { print $1 }').map
		pdump -F ip,sym,symoff,dso plain.pipe >before
		pinject --symbols -o embedded.pipe plain.pipe
		rm -f "$map_file" jit-*.dump
		[ "$(grep -c crunchNumbers before)" -ge 10 ]
		pdump -F ip,sym,symoff,dso embedded.pipe | cmp - before
		[[ $(names plain.pipe) != *crunchNumbers* ]]
	done
}
