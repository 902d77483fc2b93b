#!/usr/bin/env bats
# pcap-record's --stat, --off-cpu, --overwrite and --control.
# shellcheck disable=SC2016,SC2154

load ../lib/common
load ../lib/recording

# blocked_ms FUNCTION FILE: the off-CPU time of the stacks that hold it, by stock perf.
blocked_ms() {
	script "$2" --no-inline -F period,event,ip,sym | awk -v name="$1" '
		$2 ~ /:$/ { period = $2 == "offcpu-time:" ? $1 : 0 } $2 == name { sum += period }
		END { print sum / 1e6 }'
}

# Starts a recorder of a shell that runs what `perform` gives it. Its pid is $recorder.
record_shell() {
	make_control
	mkfifo orders finished
	exec {orders}<>orders {finished}<>finished
	spawn pcap-record --control fifo:ctl,ack -o a.pipe "$@" -- sh -c \
		'while read -r it; do eval "$it"; echo >finished; done <orders' \
		2>errors
	recorder=$!
	tell ping
}

perform() {
	echo "$*" >&"$orders"
	read -r -t 20 -u "$finished"
}

stop_recorder() {
	tell stop
	wait "$recorder"
	[ ! -s errors ] || fail "$(cat errors)"
	pcheck a.pipe
}

@test "--stat counts exactly, for stock perf and for pdump" {
	need_getppid
	pcap-record --stat -e "$GETPPID,task-clock" -o a.pipe -- "$(program getppid)" 1234
	perf stat report -i - <a.pipe 2>counts
	grep -E "^ +1234 +$GETPPID" counts
	grep -E '^ +[0-9.]+ msec task-clock' counts
	diff <(script a.pipe | squeeze) <(pdump a.pipe | squeeze)
}

@test "--stat -I writes intervals that add up to the total" {
	need_getppid
	pcap-record --stat -I 20 -e "{$GETPPID,cs}" -o a.pipe -- "$(program getppid)" 10 20
	perf stat report -i - <a.pipe 2>counts
	(($(grep -c "$GETPPID" counts) >= 3))
	[ "$(awk -v name="$GETPPID" '$3 == name { n += $2 } END { print n }' counts)" = 10 ]
}

@test "--stat -p counts each thread, and ends with the process" {
	need_getppid
	spawn "$(program crowd)" 20 >crowd.out
	local target=$!
	eventually grep -q ready crowd.out
	spawn pcap-record --stat -e "$GETPPID" -p "$target" -o a.pipe
	eventually test -s a.pipe
	kill -USR1 "$target"
	wait $!
	[ "$(script a.pipe | awk '$3 == 1 { print $2 }' | sort -u | wc -l)" = 20 ]
}

@test "--off-cpu shows 300 ms in one function and 100 ms in another, and none for computing" {
	need_root
	local long short
	pcap-record -e cpu-clock --off-cpu -o a.pipe -- "$(program naps)" >took
	read -r long short <took
	between 270 "$(blocked_ms long_nap a.pipe)" $((long + 1))
	between 90 "$(blocked_ms short_nap a.pipe)" $((short + 1))
	between 0 "$(blocked_ms compute a.pipe)" 5
	[ "$(count SWITCH a.pipe)" = 0 ]
	pdump a.pipe | grep -c long_nap
}

@test "--off-cpu counts a thread that is still blocked at the end" {
	need_root
	record_shell -e cpu-clock --off-cpu --call-graph fp
	local began=${EPOCHREALTIME/./}
	perform 'sleep 100 & echo $! >pid'
	eventually grep -q nanosleep "/proc/$(cat pid)/wchan"
	sleep 0.2
	stop_recorder
	local elapsed_ms=$(((${EPOCHREALTIME/./} - began) / 1000))
	between 200 "$(blocked_ms do_nanosleep a.pipe)" "$elapsed_ms"
}

@test "--control switches events on and off, all or by name, and names stay right" {
	need_getppid
	local calls
	calls=$(program getppid)
	record_shell -D -1 -e "$GETPPID,syscalls:sys_exit_getppid"
	perform "$calls" 1000
	tell enable
	perform "$calls" 3
	tell disable syscalls:sys_exit_getppid
	perform "$calls" 20
	tell disable
	perform "$calls" 1000
	stop_recorder
	script a.pipe -F comm,event | sort | uniq -c | squeeze | sort >counts
	diff - counts <<-LIST
		23 getppid $GETPPID:
		3 getppid syscalls:sys_exit_getppid:
	LIST
}

@test "--control takes descriptors, several commands at once, and survives nonsense" {
	printf 'bogus\nping\nenable nothing\nstop\n' >commands
	pcap-record -e cpu-clock --control fd:8,9 -o a.pipe -- sleep 100 8<commands 9>acks 2>errors
	[ "$(xargs <acks)" = 'ack ack ack' ]
	grep "unknown command 'bogus'" errors
	grep 'no event called nothing' errors
}

@test "--overwrite writes nothing until asked, then each sample once and in order" {
	need_getppid
	local calls
	calls=$(program getppid)
	record_shell --overwrite -e "$GETPPID" --filter 'comm == "getppid"'
	perform "$calls" 100
	tell ping
	[ "$(samples a.pipe)" = 0 ]
	kill -USR2 "$recorder"
	eventually has_lines 100 a.pipe
	perform "$calls" 20
	tell snapshot
	eventually has_lines 120 a.pipe
	perform "$calls" 3
	stop_recorder
	[ "$(script a.pipe -F comm | grep -c getppid)" = 123 ]
	python3 - <<-'PY'
		import perfstream, struct
		samples = perfstream.read("a.pipe", perfstream.SAMPLE)
		times = [struct.unpack_from("<Q", sample, 32)[0] for sample in samples]
		assert times == sorted(times) and len(set(times)) == 123 and times[0] > 1e9
	PY
}

@test "--overwrite keeps the newest samples, named, of a process much older than the ring" {
	cp "$(program spin)" first
	cp "$(program spin)" second
	on_one_cpu pcap-record -e cpu-clock --overwrite -m 2 -o a.pipe -- \
		sh -c './first 0.05; exec ./second 0.15'
	between 50 "$(samples a.pipe)" $((2 * $(getconf PAGESIZE) / 40))
	script a.pipe -F comm,ip,sym,dso >text
	between 60 "$(grep -c 'second .* hot_a (.*/second)' text)" 10000
	run ! grep first text
}

@test "--overwrite names the samples of a dead process after hundreds of others came and went" {
	need_getppid
	record_shell --overwrite --buffer 512K -e "$GETPPID" --filter 'comm == "getppid"' -g
	perform "$(program getppid)" 5
	perform "$(program brood)" 700 true
	perform "$(program getppid)" 2
	stop_recorder
	[ "$(script a.pipe -F comm,ip,sym | grep -c ' syscall$')" = 7 ]
	between 1 "$(count FORK a.pipe)" 10
}

@test "--overwrite gives up its oldest samples, and says so, when their history outgrows --buffer" {
	need_getppid
	record_shell --overwrite --buffer 512K -e "$GETPPID" --filter 'comm == "getppid"' -g
	perform "$(program getppid)" 5
	cat >churn.py <<-'PY'
		import mmap, sys, time
		with open(sys.executable, "rb") as file:
		    for count in range(8000):
		        mmap.mmap(file.fileno(), 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC).close()
		        if count % 200 == 0:
		            time.sleep(0.005)
	PY
	perform python3 churn.py
	perform "$(program getppid)" 2
	tell stop
	wait "$recorder"
	grep 'leaves out its 5 oldest samples' errors
	[ "$(script a.pipe -F comm,ip,sym | grep -c ' syscall$')" = 2 ]
}

@test "events that overwrite can be mixed with events that do not" {
	need_getppid
	pcap-record -e cpu-clock/overwrite/ -e "$GETPPID" -o a.pipe -- \
		sh -c '"$0" 0.05; "$1" 9' "$(program spin)" "$(program getppid)"
	pdump -F comm,time,event,ip,sym a.pipe >text
	sort -c -s -n -k2,2 text
	[ "$(grep -c "getppid .* $GETPPID" text)" = 9 ]
	grep -q 'spin .*hot_a' text
}

@test "--off-cpu names the children that the other events do not follow" {
	need_root
	pcap-record -e '{cpu-clock,cs}:S' --off-cpu -o a.pipe -- sh -c 'sleep 0.05; true'
	script a.pipe -G -F comm,event | grep -E '^ *sleep +offcpu-time'
}
