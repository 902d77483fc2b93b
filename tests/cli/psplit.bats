#!/usr/bin/env bats

load ../lib/common
load ../lib/stacks

# ticks FIRST LAST: the records of a sample a second, with no round marks.
ticks() {
	python3 - "$@" <<-'PY'
		import sys
		from perfstream import *
		event, first, last = Event(), int(sys.argv[1]), int(sys.argv[2])
		if first == 1:
		    sys.stdout.buffer.write(HEADER + event.attr() + event.comm(1, "ticker"))
		sys.stdout.buffer.writelines(event.sample(time=n * 10**9) for n in range(first, last + 1))
	PY
}

# Goes on from the third tick, in whole rounds, until it is stopped. Run it in the background.
endless_ticks() {
	exec python3 -c 'import itertools, os, time; from perfstream import *
for n in itertools.count(4, 20):
    os.write(1, b"".join(Event().sample(time=(n + i) * 10**9) for i in range(20)) + ROUND)
    time.sleep(0.001)'
}

seconds_in() {
	pdump -F comm,time "$@" | awk '$1 == "ticker" { print int($2) }' | xargs
}

has_files() {
	[ "$(find "$1" -type f ! -name '.*' | wc -l)" = "$2" ]
}

has_begun() {
	[ -n "$(ls -A out)" ]
}

draft_has_grown() {
	[ -n "$(find out -type f -size +4k)" ]
}

# start ARGUMENT...: runs psplit on what is written to descriptor 7, and waits until it reads.
start() {
	mkdir -p out
	mkfifo live
	psplit "$@" <live 3>&- &
	splitter=$!
	exec 7>live
	ticks 1 3 >&7
	eventually has_begun
}

teardown() {
	[ -z "${splitter:-}" ] || kill -KILL "$splitter" 2>/dev/null || true
}

finish() {
	local code=0
	exec 7>&-
	wait "$splitter" || code=$?
	splitter=
	[ "$code" = "$1" ] || fail "psplit exited with $code"
}

busy_recording() {
	need_recording
	cp "$(program stacks)" work
	perf_record -g -F 5000 "$@" -- sh -c './work 0.08 plain thread vdso &
		for i in 1 2 3 4 5 6; do ./work 0.01 plt; done; wait' >in.pipe
}

each_piece() {
	local piece
	for piece in out/*; do
		"$@" "$piece" || return
	done
}

perf_leaves() {
	perf_reads "$1" -G -F comm,tid,time,ip,sym,dso
}

@test "each piece reads alone, in pdump and stock perf, and together they are the recording" {
	busy_recording -e cpu-clock
	pinject in.pipe -o in.pipe
	run -0 psplit --size 24K -o out/cpu.pipe in.pipe
	[ -z "$output" ]
	between 3 "$(find out -type f | wc -l)" 40
	[ -z "$(find out -type f \( -size +26k -o ! -perm 600 -o -name '.*' \))" ]
	[ "$(sample_digests out/*)" = "$(sample_digests in.pipe)" ]
	pcheck out/*
	each_piece pdump --no-inline | cmp - <(pdump --no-inline in.pipe)
	each_piece perf_leaves | diff - <(perf_leaves in.pipe)
}

@test "compressed pieces of tracepoints stay decodable" {
	need_tracepoints
	perf_record -e raw_syscalls:sys_enter,raw_syscalls:sys_exit -- \
		dd if=/dev/zero of=/dev/null count=1000 status=none >in.pipe
	psplit -z --size 24K -o out/trace.pipe in.pipe
	between 2 "$(find out -type f | wc -l)" 8
	[ -z "$(find out -type f -size +24k)" ]
	each_piece perf_reads | cmp - <(perf_reads in.pipe)
}

@test "each piece carries the embedded names and unwind rules that it needs" {
	busy_recording -e cpu-clock:u --call-graph dwarf,2048 -m 1024
	pinject -q --symbols in.pipe >named.pipe
	pdump -q -F +srcline in.pipe >wanted
	grep -qw leaf wanted
	rm work
	psplit -q --time 20ms -o out/cpu.pipe named.pipe
	between 3 "$(find out -type f | wc -l)" 900
	each_piece pdump -q -F +srcline | cmp - wanted
}

@test "later pieces know of forks, execs, kernel code and build ids from before them" {
	python3 - <<-'PY'
		from perfstream import *
		e, S = Event(), 10**9

		def program(address, name, time, flags=0):
		    body = struct.pack("<QIHH", address, 64, 1, flags) + string(name)
		    return e.sideband(KSYMBOL, body, time=time)

		write("in.pipe", e.attr(), build_id("/old", "ab" * 20), e.comm(1, "parent"),
		      e.comm(9, "idle"), e.mmap(9, 0x1000, 0x1000, "/idle"), e.mmap(1, 0x1000, 0x1000, "/old"),
		      program(0xffffffffc0000000, "bpf_gone", 1), program(0xffffffffc0001000, "bpf_here", 2),
		      program(0xffffffffc0000000, "bpf_gone", 3, 1), e.sample(1, time=S),
		      e.sample(1, time=3 * S, ip=0xffffffffc0001008, misc=KERNEL),
		      e.sample(7, time=5 * S), e.task(FORK, 2, 1, time=5 * S + 1), e.sample(2, time=5 * S + 2),
		      e.comm(2, "child", time=5 * S + 3, is_exec=True),
		      e.mmap(2, 0x1000, 0x1000, "/new", time=5 * S + 4), e.sample(2, time=7 * S))
	PY
	psplit --time 1 -o out/p in.pipe
	has_files out 4
	each_piece pdump -q >got
	pdump -q in.pipe | cmp - got
	grep 'bpf_here+0x8' got
	grep -E 'parent +2 .*/old' got
	pinject -q --list out/p_0002 | grep -x '\(ab\)* /old'
	run ! grep -l 'bpf_gone\|/idle' out/p_*
}

@test "--time cuts by the recording's time, and names follow the pattern" {
	ticks 1 7 | TZ=UTC psplit --time 3s -o 'out/%%/%Z/a b.pipe'
	[ "$(seconds_in 'out/%/UTC/a b.pipe')" = "1 2 3" ]
	[ "$(seconds_in 'out/%/UTC/a b_0001.pipe')" = "4 5 6" ]
	[ "$(seconds_in 'out/%/UTC/a b_0002.pipe')" = "7" ]
	has_files out 3
}

@test "a name that is taken is never replaced, and each input stream starts a piece" {
	mkdir out
	echo precious >out/p
	{ ticks 1 2 && ticks 1 1; } | psplit -o out/p
	[ "$(cat out/p)" = precious ]
	[ "$(seconds_in out/p_0001)/$(seconds_in out/p_0002)" = "1 2/1" ]
}

@test "a size that the opening records alone fill does not give each sample a piece" {
	python3 -c 'from perfstream import *
write("in.pipe", Event().attr(), feature(11, bytes(9000)), *(Event().sample(time=n) for n in range(1, 400)))'
	run -0 psplit --size 8K -o out/p in.pipe
	[[ $output == *"give a larger size"* ]]
	has_files out 3
}

@test "lost samples are reported by the piece that they fell in, and not again by the last" {
	python3 -c 'from perfstream import *
e = Event()
write("in.pipe", e.attr(), e.sample(time=1), e.sideband(LOST, words(1, 7), time=2), e.sample(time=20),
      ROUND, ROUND, e.sideband(LOST_SAMPLES, words(9)))'
	psplit --time 10ns -o out/p in.pipe
	each_piece pdump 2>&1 >/dev/null | grep -o 'out/.*: [0-9]* samples were lost' >told
	[ "$(xargs <told)" = "out/p: 7 samples were lost out/p_0001: 2 samples were lost" ]
}

@test "counts start from zero in each piece" {
	need_shared
	psplit --size 1 -o out/stat "$SHARED/corpus/guest/stat.data"
	between 2 "$(find out -type f | wc -l)" 20
	[ "$(each_piece pdump | awk '/task-clock/ { sum += $3 } END { print sum }')" = \
		"$(awk '/task-clock/ { last = $3 } END { print last }' "$SHARED/corpus/guest/stat.data.txt")" ]
}

@test "a signal cuts while the input is idle, and makes no empty piece" {
	start -o out/p
	kill -USR2 "$splitter"
	eventually has_files out 1
	[ "$(seconds_in out/p)" = "1 2 3" ]
	kill -USR2 "$splitter"
	sleep 0.5
	ticks 4 4 >&7
	finish 0
	[ "$(ls -A out)" = $'p\np_0001' ]
	[ "$(seconds_in out/p_0001)" = 4 ]
}

@test "a signal cuts a stream that never pauses" {
	start -o out/p
	endless_ticks >&7 2>/dev/null 3>&- &
	feeder=$!
	eventually draft_has_grown
	kill -USR2 "$splitter"
	eventually has_files out 1
	kill "$feeder"
	wait "$feeder" || true
	finish 0
	[ "$(seconds_in out/*)" = "$(seq "$(seconds_in out/* | wc -w)" | xargs)" ]
}

@test "--time cuts while the input is idle" {
	start --time 100ms -o out/p
	eventually has_files out 3
	[ "$(seconds_in out/*)" = "1 2 3" ]
	finish 0
}

@test "after SIGTERM the piece is finished when the input ends" {
	start -o out/p
	kill -TERM "$splitter"
	finish 0
	pcheck out/p
	[ "$(seconds_in out/p)" = "1 2 3" ]
}

@test "after SIGKILL every named piece is whole, and a later run clears the draft away" {
	start --size 8K -o out/p
	endless_ticks >&7 2>/dev/null 3>&- &
	eventually test -e out/p_0004
	kill -KILL "$splitter"
	finish 137
	wait $! || true
	pcheck out/*
	[ "$(seconds_in out/*)" = "$(seq "$(seconds_in out/* | wc -w)" | xargs)" ]
	ticks 1 1 | psplit --keep 1 -o out/p
	[ "$(find out -type f -size +0 | wc -l)" = 1 ]
}

@test "--keep removes its own older pieces, across runs, and nothing else" {
	pattern='out/%Y/cpu-%m%d.pipe'
	ticks 1 2 | psplit --time 1 -o "$pattern"
	piece=$(find out -type f | sort | tail -n 1)
	mkdir out/1999
	cp "$piece" out/1999/cpu-0101.pipe
	cp "$piece" out/1999/cpu-incident.pipe
	cp "$piece" out/1999/cpu-0101.pipe.saved
	pz "$piece" >out/1999/cpu-0102.pipe
	ticks 1 1 >out/1999/cpu-0103.pipe
	echo notes >out/1999/cpu-0104.pipe
	ln -s cpu-incident.pipe out/1999/cpu-0105.pipe
	ticks 1 1 | psplit -o 'out/1999/cpu-%m%d%H.pipe'
	find out ! -type d | sort >before
	ticks 1 5 | psplit --time 1 --keep 2 -o "$pattern"
	find out ! -type d | sort >after
	[ "$(comm -23 before after | wc -l) $(comm -12 before after | wc -l)" = "3 7" ]
	[ ! -e out/1999/cpu-0101.pipe ]
	[ ! -e "$piece" ]
	mapfile -t kept < <(comm -13 before after)
	[ "$(seconds_in "${kept[@]}")" = "4 5" ]
}

@test "--keep takes a day, month or zone for one, and no other word" {
	local conversion
	ticks 1 3 >in.pipe
	for conversion in %a %A %b %^B %p %Z; do
		rm -rf out
		psplit -o out/incident.pipe in.pipe
		TZ=CET-1CEST psplit --time 1 --keep 1 -o "out/$conversion.pipe" in.pipe
		[ -e out/incident.pipe ]
		has_files out 2
	done
}

@test "--keep-size keeps the newest pieces that fit, and always the last" {
	ticks 1 9 | psplit --time 1 -o all/p
	ticks 1 9 | psplit --time 1 --keep-size $(($(stat -c %s all/p_0008) * 7 / 2)) -o out/p
	[ "$(seconds_in out/*)" = "7 8 9" ]
	ticks 1 2 | psplit --time 1 --keep-size 1 -o out/p
	[ "$(ls out)" = p_0010 ]
}

@test "--exec gets each piece in order before retention does, whatever its name" {
	local number=0
	# shellcheck disable=SC2016 # for the shell that psplit starts
	for command in 'sleep 0.02; pdump -F time {} >>log' 'pdump -F time "$1" >>log' '>>log pdump -F time'; do
		number=$((number + 1))
		ticks 1 3 | psplit --time 1 --keep 1 --exec "$command" -o "out$number/a \$(exit) 'b"
		has_files "out$number" 1
	done
	[ "$(awk '{ print int($1) }' log | xargs)" = "1 2 3 1 2 3 1 2 3" ]
}

@test "{} is the whole path inside quotes too" {
	local command
	ticks 1 1 >in.pipe
	while read -r command; do
		rm -rf out
		[ "$(psplit --exec "printf %s $command" -o 'out/a  *' in.pipe)" = "<out/a  *>" ]
	done <<-'END'
		'<{}>'
		"<{}>"
		\<'{}'\>
		"<$(dirname {})/$(basename "{}")>"
		"$(: "'" \")<{}>"
	END
}

@test "a command that fails is reported, and the splitting goes on" {
	ticks 1 3 >in.pipe
	run -1 psplit --time 1 --exec false -o out/p in.pipe
	[[ ${lines[2]} == "psplit: out/p_0002: the --exec command exited with status 1" ]]
	has_files out 3
}

@test "a cut input exits 3, and so does a reader of its last piece" {
	ticks 1 3 | head -c -5 >in.pipe
	run -3 psplit -o out/p in.pipe
	run -3 --separate-stderr pdump -F time out/p
	[ "${#lines[@]}" = 2 ]
}

@test "a piece that cannot be written gets no name, and its draft is readable" {
	ticks 1 2000 >in.pipe
	run -1 bash -c 'ulimit -f 32; psplit -o out/p in.pipe'
	has_files out 0
	run -3 --separate-stderr pdump -F time out/.p.*.part
	between 100 "${#lines[@]}" 1000
}

@test "wrong usage exits 2" {
	run -2 psplit --time 1
	for option in --time=0 --size=big --keep=0 --compression-level=20 --output=- --output=out/; do
		run -2 psplit -o p "$option" /dev/null
	done
}

@test "memory does not grow with the number of processes or pieces" {
	need /usr/bin/time
	need_plain_build
	python3 - <<-'PY'
		from perfstream import *
		e = Event()
		lives = [e.task(FORK, n, 1, time=4 * n) + e.mmap(n, 0x1000, 0x1000, "/bin/x", time=4 * n + 1)
		         + e.sample(n, time=4 * n + 2) + e.task(EXIT, n, 1, time=4 * n + 3) + ROUND
		         for n in range(2, 40000)]
		write("short.pipe", e.attr(), *lives[:8000])
		write("long.pipe", e.attr(), *lives)
	PY
	short=$(peak_kib psplit --size 512K --keep 1 -o out/p <(cat short.pipe))
	between 0 "$(peak_kib psplit --size 512K --keep 1 -o out/p <(cat long.pipe))" $((short + 1024))
}
