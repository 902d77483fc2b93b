#!/usr/bin/env bats
# pcap-record with a launched command: the stream, the workload and the exit status.
# shellcheck disable=SC2016,SC2154,SC2030,SC2031

load ../lib/common
load ../lib/recording

@test "stock perf finds the 75:25 profile, with call chains and no complaint" {
	run --separate-stderr pcap-record -e cpu-clock -g -o a.pipe -- "$(program spin)" 0.3
	[ "$status" = 0 ]
	[ -z "$output$stderr" ]
	[ "$(stat -c %a a.pipe)" = 600 ]
	perf report -i - --stdio -g none --no-children --dsos spin --percentage relative <a.pipe \
		>table 2>errors
	[ ! -s errors ]
	between 70 "$(awk '$NF == "hot_a" { print $1 + 0 }' table)" 80
	between 20 "$(awk '$NF == "hot_b" { print $1 + 0 }' table)" 30
	between 95 "$(script a.pipe -F ip,sym | user_share main)" 100
}

@test "the pipeline shows the 75:25 profile" {
	pcap-record -q -g -- "$(program spin)" 0.3 | pz | psort | pdump --no-inline >text
	between 70 "$(user_share hot_a <text)" 80
	between 20 "$(user_share hot_b <text)" 30
}

@test "the stream has the build ids of the program, the kernel and the vDSO" {
	pcap-record -e cpu-clock -o a.pipe -- "$(program spin)" 0.01
	script a.pipe --show-mmap-events -F comm >mappings
	grep "<$(build_id_of "$(program spin)")>.*/spin$" mappings
	grep -E '<[0-9a-f]{40}>.* \[vdso\]$' mappings
	python3 - <<-'PY' >ids
		import perfstream
		for entry in perfstream.read("a.pipe", perfstream.BUILD_ID):
		    print(entry[12:12 + entry[32]].hex(), entry[36:].rstrip(b"\0").decode())
	PY
	grep -Fx "$(perf buildid-list -k) [kernel.kallsyms]" ids
}

@test "stock perf and pdump both name the vDSO's functions" {
	pcap-record -e cpu-clock -o a.pipe -- python3 -c 'import time
while time.process_time() < 0.15: [time.time() for _ in range(1000)]'
	script a.pipe -F ip,sym,dso | grep -c 'clock_gettime (\[vdso\])'
	pdump -F ip,sym,dso a.pipe | grep -c 'clock_gettime (\[vdso\])'
}

@test "a mapping gets its build id even if the kernel could not read it" {
	cp "$(program spin)" cold
	pcap-record -e cpu-clock -o a.pipe -- python3 - <<-'PY'
		import mmap, os
		fd = os.open("cold", os.O_RDONLY)
		os.fsync(fd)
		os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
		mmap.mmap(fd, 0, prot=mmap.PROT_READ | mmap.PROT_EXEC)
	PY
	script a.pipe --show-mmap-events -F comm | grep "<$(build_id_of cold)>.*/cold$"
}

@test "the header describes the machine, the command and the clock" {
	pcap-record -e cpu-clock -k monotonic -o a.pipe -- true
	script a.pipe --header -F comm >text
	grep -Fx "# hostname : $(uname -n)" text
	grep -Fx "# os release : $(uname -r)" text
	grep -Fx "# arch : $(uname -m)" text
	grep -Fx "# nrcpus online : $(getconf _NPROCESSORS_ONLN)" text
	grep '^# cmdline : .*-k monotonic -o a.pipe -- true' text
	grep '^# pmu mappings: .*software = 1' text
	grep '^# reference time: .*(monotonic)' text
	grep -qaF "$(cat /proc/sys/kernel/random/boot_id)" a.pipe
}

@test "several events, a group and tracepoints reach stock perf under their names" {
	need_getppid
	pcap-record -e '{cpu-clock,page-faults}' -e "$GETPPID" -o a.pipe -- \
		sh -c '"$0" 25; "$1" 0.05' "$(program getppid)" "$(program spin)"
	script a.pipe -F comm,event | squeeze | sort | uniq -c >counts
	grep -E "^ *25 getppid $GETPPID:" counts
	grep 'spin cpu-clock:' counts
	grep ' page-faults:' counts
	# On a pipe, perf 6.1's report --group sometimes crashes, with its own recordings too.
	pconv a.pipe -o a.data
	perf report -i a.data --stdio --group 2>errors | grep '{ cpu-clock, page-faults }'
	[ ! -s errors ]
}

@test "exactly 600,000 system calls give exactly 600,000 samples" {
	need_getppid
	need_root
	pcap-record -e "$GETPPID" -m 32M -o a.pipe -- "$(program getppid)" 600000 2>errors
	[ ! -s errors ]
	[ "$(samples a.pipe)" = 600000 ]
}

@test "--filter applies to the event before it, and -i leaves out children" {
	need_getppid
	local calls
	calls=$(program getppid)
	pcap-record -e "$GETPPID" --filter 'comm == "getppid"' -o a.pipe -- sh -c '"$0" 7; :' "$calls"
	[ "$(samples a.pipe)" = 7 ]
	pcap-record -i -e "$GETPPID" --filter 'comm == "getppid"' -o b.pipe -- \
		sh -c '"$0" 7; exec "$0" 2' "$calls"
	[ "$(samples b.pipe)" = 2 ]
}

@test "switches, namespaces, cgroups and data addresses reach stock perf" {
	need_root
	findmnt -t cgroup,cgroup2 >/dev/null || skip "no cgroup file system is mounted"
	pcap-record -e page-faults -c 1 -d --sample-cpu --switch-events --namespaces --all-cgroups \
		-o a.pipe -- sleep 0.01
	script a.pipe --show-switch-events --show-namespace-events --show-cgroup-events \
		-F comm,tid,cpu,addr >text
	grep -q 'sleep .*PERF_RECORD_SWITCH OUT' text
	grep -q "mnt: .*/$(printf %#x "$(stat -Lc %i /proc/self/ns/mnt)")" text
	grep -q 'PERF_RECORD_CGROUP cgroup: [0-9]* /$' text
	grep -Eq 'sleep +[0-9]+ \[[0-9]+\] +[0-9a-f]{9,}' text
}

@test "it exits as the workload did" {
	run -7 pcap-record -e cpu-clock -o a.pipe -- sh -c 'exit 7'
	run -137 pcap-record -e cpu-clock -o a.pipe -- sh -c 'kill -KILL $$'
	pcheck a.pipe
	run -7 env --ignore-signal=CHLD pcap-record -e cpu-clock -o a.pipe -- sh -c 'exit 7'
}

@test "its own failures are 125, 126 and 127, and leave an older file alone" {
	echo precious >a.pipe
	touch plain
	run -127 pcap-record -e cpu-clock -o a.pipe -- ./absent
	[[ $output == *"./absent: cannot run it: No such file"* ]]
	run -126 pcap-record -e cpu-clock -o a.pipe -- ./plain
	run -125 pcap-record -e no-such-event -o a.pipe -- touch ran
	run -125 pcap-record -e cpu-clock -o a.pipe -p 2147483646 -- touch ran
	[[ $output == *"there is no process 2147483646"* ]]
	run -127 pcap-record -e cpu-clock -o new.pipe -- ./absent
	[ "$(cat a.pipe)" = precious ]
	[ "$(echo ./*.pipe* ran*)" = './a.pipe ran*' ]
}

@test "-m takes pages, or any size that --buffer takes" {
	local size
	for size in $((256 * 1024 / $(getconf PAGESIZE))) 256K 256KB 256kib 0.25MB 200000B; do
		pcap-record -v -e cpu-clock -m "$size" -o a.pipe true 2>errors
		grep 'rings of up to 256 KiB$' errors
	done
}

@test "wrong usage is refused with the reason" {
	local options reason
	while IFS='|' read -r options reason; do
		# shellcheck disable=SC2086
		run -125 pcap-record -o a.pipe $options
		[[ $output == *"$reason"* ]] || fail "$options: $output"
	done <<-LIST
		|nothing to record
		-I 100 true|--stat
		-D -1 true|only --control
		-D 30-20 true|rising ranges
		-D 10-20,30 true|rising ranges
		-m 0 true|number of pages
		-m 1.5 true|number of pages
		-m 8XB true|number of pages
		-m 2T true|too large
		-p $$,x|expected ids
		-C 3-1 true|list of CPUs
		-p $$ -G x|-G cannot be combined
		-u no-such-user|no such user
		-u root -p $$|-u cannot be combined
		-z true|into pz
		--compression-level=3 true|into pz
		--switch-output=1m true|into psplit
		--user-callchains --kernel-callchains true|exclude each other
		--stat --off-cpu true|takes no samples
		--duration 0 true|more than 0
		--control tcp:1 true|expected fifo:
		--control fifo:absent true|mkfifo
	LIST
}

@test "a full disk ends the recording and the workload, with 125" {
	run -125 pcap-record -e cpu-clock -o /dev/full -- sleep 100
	[[ $output == *"No space left"* ]]
}

@test "the workload gets the signals, limits, priority and descriptors that it would get alone" {
	local show='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n; nice; ls /proc/self/fd'
	ulimit -S -n 500
	sh -c "$show" >alone
	pcap-record -e cpu-clock -o a.pipe -- sh -c "$show" >recorded
	diff alone recorded
}

@test "the workload's output goes to standard error when the stream is on standard output" {
	pcap-record -e cpu-clock -- echo hello >a.pipe 2>errors
	grep -x hello errors
	pcheck a.pipe
	pcap-record -e cpu-clock -o /dev/stdout -- echo hello 2>errors | pcheck
	grep -x hello errors
	[ "$(echo hello | pcap-record -e cpu-clock -o a.pipe -- cat)" = hello ]
}

@test "each event comes through a live pipeline before the next one happens" {
	need_getppid
	local line go printed
	mkfifo go printed
	exec {go}<>go {printed}<>printed
	pipeline() {
		pcap-record -e "$GETPPID" --filter 'comm == "getppid"' -- \
			sh -c 'while read -r word && [ "$word" = call ]; do "$0" 1; done <go' "$1" |
			pz | psort | pdump >printed
	}
	spawn pipeline "$(program getppid)"
	for _ in 1 2 3; do
		echo call >&"$go"
		read -r -t 20 -u "$printed" line || break
		echo "$line" >>text
	done
	echo quit >&"$go"
	wait $!
	[ "$(grep -c "$GETPPID" text)" = 3 ]
}

@test "a killed recorder leaves what it had recorded, and readers exit 3" {
	need_getppid
	echo older >a.pipe
	spawn pcap-record -e "$GETPPID" --filter 'comm == "getppid"' -o a.pipe -- \
		sh -c '"$0" 50; exec tail --pid=$PPID -s 0.05 -f /dev/null' "$(program getppid)"
	eventually has_lines 50 a.pipe
	kill -KILL $!
	run -3 --separate-stderr pdump a.pipe
	[ "${#lines[@]}" = 50 ]
	[ "$(cat a.pipe.old)" = older ]
}

# Records 500,000 calls for a reader that takes nothing until they are over.
record_for_stalled_reader() {
	need_getppid
	need_root
	pcap-record -e "$GETPPID" --filter 'comm == "getppid"' "$@" -- \
		sh -c '"$0" 500000; "$1" 3 true; : >over' "$(program getppid)" "$(program brood)" \
		2>errors | {
		eventually test -e over
		cat >a.pipe
	}
}

@test "while the reader stalls, 500,000 events are buffered" {
	record_for_stalled_reader -m 32M
	[ ! -s errors ]
	[ "$(pdump -F tid a.pipe | wc -l)" = 500000 ]
}

@test "past the buffer, kept and lost add up, the recorder says so, and no task is lost" {
	record_for_stalled_reader -q --buffer 1M
	local kept missing exits
	read -r kept missing exits < <(account a.pipe)
	((missing > 0 && kept + missing == 500000))
	grep "lost $missing of 500000 samples .* the reader fell behind" errors
	[ "$exits" = 6 ]
	run -4 pcheck --max-lost 1 a.pipe
}

@test "what a full ring drops is counted exactly, even if the kernel never writes again" {
	need_getppid
	pcap-record -e cpu-clock -o a.pipe true
	[[ $(perf evlist -v -i - <a.pipe) == *'ID|LOST'* ]] || skip "needs Linux 6.0"
	mkfifo go
	spawn pcap-record -e "$GETPPID,syscalls:sys_exit_getppid" --filter 'comm == "getppid"' -m 1 \
		-o b.pipe -- sh -c 'echo $$ >pid; : <go; exec "$0" 10000' "$(program getppid)" 2>errors
	eventually test -s pid
	kill -STOP $!
	: >go
	eventually is_gone "$(cat pid)"
	kill -CONT $!
	wait $!
	local kept missing exits
	read -r kept missing exits < <(account b.pipe)
	((kept + missing == 20000 && exits == 1))
	grep "lost $missing of 20000 samples .* rings overflowed; raise -m" errors
}

@test "when the reader goes away, the workload and its children are ended, quietly" {
	{
		local status=0
		pcap-record -q -e cpu-clock -- sh -c 'sleep 100 & echo $$ $! >pids; wait' 2>errors ||
			status=$?
		echo "$status" >status
	} | eventually test -s pids
	local shell child
	read -r shell child <pids
	[ "$(cat status)" = 141 ]
	[ ! -s errors ]
	[ ! -e "/proc/$shell" ]
	eventually is_gone "$child"
}

@test "SIGINT and SIGTERM end and reap the workload, and the stream is whole" {
	local signal
	for signal in INT TERM HUP; do
		rm -f pid
		spawn env --default-signal=INT,HUP pcap-record -e cpu-clock -o a.pipe -- \
			sh -c 'echo $$ >pid; exec sleep 100'
		eventually test -s pid
		kill "-$signal" $!
		expect_exit $((128 + $(kill -l "$signal"))) $!
		[ ! -e "/proc/$(cat pid)" ]
		pcheck a.pipe
	done
}

@test "a workload that inherited an ignored SIGINT, or is stopped, is still ended" {
	spawn env --ignore-signal=INT pcap-record -e cpu-clock -o a.pipe -- \
		sh -c 'echo $$ >pid; kill -STOP $$'
	eventually test -s pid
	eventually grep -q '^State:.T' "/proc/$(cat pid)/status"
	kill -INT $!
	expect_exit 143 $!
}

@test "an unprivileged user gets user-space stacks and one notice" {
	prepare_for_nobody
	as_nobody ./pcap-record -e cpu-clock -g -- ./spin 0.1 >a.pipe 2>errors
	[ "$(wc -l <errors)" = 1 ]
	grep 'user space only.*perf_event_paranoid' errors
	script a.pipe -F ip,sym,dso >text
	grep -A1 hot_a text | grep -c main
	run ! grep kernel text
	perf report -i - --stdio <a.pipe 2>errors | grep hot_a
	[ ! -s errors ]
}

@test "with no PMU the default event falls back, with a notice, and a named one does not" {
	[[ $(perf stat -e cycles -x, true 2>&1) != [0-9]* ]] || skip "this machine has a PMU"
	pcap-record -o a.pipe -- true 2>errors
	grep 'cpu-clock instead' errors
	perf evlist -i - <a.pipe | grep '^cpu-clock'
	run -125 pcap-record -e cycles -o b.pipe -- true
	[[ $output == *PMU* ]]
}

@test "a rate above the kernel's maximum is clamped, with a notice" {
	pcap-record -e cpu-clock -F 100000000 -o a.pipe -- true 2>errors
	perf evlist -F -i - <a.pipe |
		grep "sample_freq=$(sed -n 's/.*sampling at \([0-9]*\) Hz.*/\1/p' errors)$"
}

@test "rings above the memlock limit are clamped, with a notice" {
	prepare_for_nobody
	ulimit -l 64
	as_nobody ./pcap-record -e cpu-clock:u -m 1G -- ./spin 0.05 >a.pipe 2>errors
	grep 'clamped from 1048576 KiB to .*perf_event_mlock_kb.*memlock limit (64 KiB)' errors
	[ "$(wc -l <errors)" = 1 ]
	between 50 "$(share hot_a a.pipe)" 100
}

@test "--duration ends the workload and exits 0" {
	pcap-record -e cpu-clock --duration 100ms -o a.pipe -- sleep 100
	pcheck a.pipe
}

@test "-D skips the start, and what comes later still has its names" {
	pcap-record -e cpu-clock -D 100000 -o a.pipe -- "$(program spin)" 0.02
	[ "$(samples a.pipe)" = 0 ]
	pcap-record -e cpu-clock -D 50 -o b.pipe -- "$(program spin)" 0.2
	between 60 "$(share hot_a b.pipe)" 90
	script b.pipe --show-task-events -F comm,time >text
	between 0.04 "$(awk '/exec/ { start = $2 + 0 } NF == 2 { print $2 - start; exit }' text)" 20
}

@test "samples without times have their names" {
	local delay
	for delay in 0 1; do
		# Nothing orders them against the mappings of another CPU.
		on_one_cpu pcap-record -e cpu-clock/time=0/ -D "$delay" -o a.pipe -- "$(program spin)" 0.1
		script a.pipe -F comm,ip,sym | grep -c 'spin .* hot_a'
		pdump -F comm,ip,sym a.pipe | grep -c 'spin .* hot_a'
	done
	run -0 pcap-record -e cpu-clock,page-faults/time=0/ -o a.pipe -- true
	[[ $output == *"time=0 cannot be ordered"* ]]
}

@test "a ring that could not hold one stack dump is enlarged, with a notice" {
	run -0 pcap-record -e cpu-clock --overwrite -m 1 --call-graph dwarf -o a.pipe -- \
		"$(program spin)" 0.02
	[[ $output == *"too small for these stack dumps"* ]]
	(($(samples a.pipe) > 0))
}

@test "lost context switches are not reported as lost samples" {
	need_getppid
	run -0 pcap-record --switch-events -e "$GETPPID" -m 1 -o a.pipe -- \
		sh -c 'kill -STOP $PPID; "$0" 200 1; kill -CONT $PPID' "$(program getppid)"
	[[ $output == *"samples and context switches together"* && $output != *%* ]]
}

@test "the workload does not inherit the stream's descriptor, so a daemon cannot hold the reader" {
	pcap-record -e cpu-clock -o /dev/fd/8 -- sh -c 'test ! -e /dev/fd/8 -a -e /dev/fd/9' \
		8>a.pipe 9>other
	pcheck a.pipe
}

@test "--user-callchains and --kernel-callchains keep one part of each stack" {
	need_root
	local part
	for part in user kernel; do
		pcap-record -B -e cs -c 1 -g "--$part-callchains" -o a.pipe -- sleep 0.01
		script a.pipe -F ip,dso | grep . >"$part"
	done
	grep -q kernel.kallsyms kernel
	grep -q libc user
	run ! grep kernel.kallsyms user
	run ! grep libc kernel
}
