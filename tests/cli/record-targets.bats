#!/usr/bin/env bats
# pcap-record attached to running tasks, and confined to a cgroup.
# shellcheck disable=SC2016,SC2154,SC2030,SC2031

load ../lib/common
load ../lib/recording

# start_spin [PATH]: sets $target.
start_spin() {
	spawn "${1:-$(program spin)}" 100
	target=$!
	eventually has_run "$target" 1
}

# start_crowd IDLE [LATE]: sets $target.
start_crowd() {
	spawn "$(program crowd)" "$@" >crowd.out
	target=$!
	eventually grep -q ready crowd.out
}

# Records the crowd's calls into a.pipe. The recorder ends when the crowd does.
record_crowd() {
	spawn pcap-record -o a.pipe "$@" 2>errors
	eventually test -s a.pipe
	kill -USR1 "$target"
	wait $!
	[ ! -s errors ] || fail "$(cat errors)"
}

@test "-p names an existing process, lasts as long as the command, and exits as that did" {
	start_spin
	mkfifo go
	spawn pcap-record -e cpu-clock -p "$target" -o a.pipe -- sh -c ': <go; exit 9'
	eventually test -s a.pipe
	let_run "$target"
	: >go
	expect_exit 9 $!
	between 60 "$(share hot_a a.pipe)" 90
	[ "$(script a.pipe -F comm,pid | squeeze | sort -u)" = "spin $target" ]
}

@test "an attached process is left alone by a signal, and by the reader's leaving" {
	start_spin
	spawn pcap-record -e cpu-clock -p "$target" -o a.pipe
	eventually test -s a.pipe
	kill -TERM $!
	expect_exit 0 $!
	pcheck a.pipe
	run -141 bash -o pipefail -c 'pcap-record -q -e cpu-clock -p "$0" | head -c 1 >first' "$target"
	[ -z "$output" ]
	let_run "$target"
}

@test "the build id of a replaced binary is that of the one that runs" {
	cp "$(program spin)" $'odd\nname'
	start_spin $'./odd\nname'
	rm $'odd\nname'
	cp "$(program getppid)" $'odd\nname'
	pcap-record -e cpu-clock -p "$target" --duration 10ms -o a.pipe
	script a.pipe --show-mmap-events -F comm >text
	grep -A1 "<$(build_id_of "$(program spin)")>.*/odd$" text | grep -x 'name (deleted)'
}

@test "a process whose main thread has exited is attached through the others" {
	spawn python3 -c 'if True:
		import ctypes, threading, time
		threading.Thread(target=time.sleep, args=[100]).start()
		ctypes.CDLL(None).pthread_exit(None)'
	target=$!
	eventually grep -q '^State:.Z' "/proc/$target/status"
	pcap-record -e cpu-clock -p "$target" --duration 10ms -o a.pipe
	script a.pipe --show-mmap-events -F comm | grep 'MMAP2 .*<[0-9a-f]*>.*libc'
}

@test "-t records just that thread" {
	need_getppid
	start_crowd 5
	local tid
	tid=$(find "/proc/$target/task" -mindepth 1 -maxdepth 1 ! -name "$target" -printf '%f\n' |
		tail -n 1)
	record_crowd -e "$GETPPID" -t "$tid"
	[ "$(script a.pipe -F comm,pid,tid | squeeze)" = "crowd $target/$tid" ]
}

@test "threads that appear during the attach are each recorded exactly once" {
	need_getppid
	# The races need a thread to lose its CPU at a bad moment.
	start_spin
	start_spin
	for _ in {1..12}; do
		rm -f a.pipe crowd.out
		start_crowd 100 1000
		record_crowd -e "$GETPPID" -p "$target"
		script a.pipe -F comm,tid | squeeze >calls
		[ "$(grep -c '^crowd ' calls)" = "$(tail -n 1 crowd.out)" ]
		[ -z "$(sort calls | uniq -d)" ]
	done
}

@test "4,200 threads are recorded, though their ids do not fit in one ATTR" {
	need_getppid
	[ "$(ulimit -Hn)" -gt $((4300 * $(getconf _NPROCESSORS_ONLN))) ] ||
		skip "the limit on open files is too low"
	ulimit -S -n 1024
	start_crowd 4200
	record_crowd -e "$GETPPID" -p "$target"
	[ "$(count ATTR a.pipe)" = 1 ]
	[ "$(script a.pipe -F comm,tid | sort -u | grep -c crowd)" = 4200 ]
	[ "$(pdump a.pipe | grep -c "crowd .*$GETPPID")" = 4200 ]
}

@test "too low a limit on descriptors is explained" {
	need_root
	start_crowd 100
	run -125 prlimit --nofile=64 setpriv --bounding-set -sys_resource \
		pcap-record -e cpu-clock -p "$target" -o a.pipe
	[[ $output == *"descriptors are needed"*"limit on open files is 64; raise it (ulimit -n)"* ]]
}

@test "-G records the cgroup's tasks, old, new and moved in, and nobody else" {
	need_root
	make_cgroup
	local name old
	for name in old moved outside new; do
		cp "$(program spin)" "$name"
	done
	start_spin ./outside
	start_spin ./old
	old=$target
	echo "$old" >"$cgroup/cgroup.procs"
	start_spin ./moved
	spawn pcap-record -e cpu-clock -G "${cgroup##*/}" -o a.pipe
	eventually test -s a.pipe
	echo "$target" >"$cgroup/cgroup.procs"
	sh -c 'echo $$ >"$0/cgroup.procs"; exec ./new 0.05' "$cgroup"
	let_run "$target"
	let_run "$old"
	kill $!
	wait $!
	script a.pipe -F comm,ip,sym | awk '$3 == "hot_a" { print $1 }' | sort -u >names
	[ "$(xargs <names)" = "moved new old" ]
	run ! grep -a outside a.pipe
}

@test "-C keeps to its CPUs, and still knows what was mapped on the others" {
	need_root
	taskset -c 0 true && taskset -c 1 true || skip "needs CPUs 0 and 1"
	make_cgroup
	spawn pcap-record -e cpu-clock -C 1 -G "${cgroup##*/}" -o a.pipe
	local recorder=$!
	eventually test -s a.pipe
	spawn taskset -c 0 sh -c 'echo $$ >"$0/cgroup.procs"; exec "$1" 100' "$cgroup" "$(program spin)"
	let_run $!
	taskset -cp 1 $! >/dev/null
	let_run $!
	kill "$recorder"
	wait "$recorder"
	[ "$(script a.pipe -F cpu | squeeze | sort -u)" = '[001]' ]
	between 60 "$(share hot_a a.pipe)" 90
}

@test "an unknown cgroup or CPU is named" {
	make_cgroup
	run -125 pcap-record -e cpu-clock -G "${cgroup##*/}/absent" -o a.pipe -- true
	[[ $output == *"absent: cannot open the cgroup"* ]]
	run -125 pcap-record -e cpu-clock -G "${cgroup##*/}" -C 60000 -o a.pipe -- true
	[[ $output == *"CPU 60000 is not online"* ]]
}

@test "-u records that user's processes, and ends with them" {
	prepare_for_nobody
	local user=$((3000000 + BASHPID)) name targets=()
	run -125 pcap-record -e cpu-clock -u "$user" -o a.pipe
	[[ $output == *"has no process"* ]]
	for name in first second; do
		cp spin "$name"
		spawn setpriv --reuid "$user" "./$name" 100
		targets+=($!)
		eventually grep -qx "$name" "/proc/$!/comm"
	done
	start_spin ./spin
	spawn pcap-record -e cpu-clock -u "$user" -o a.pipe
	eventually test -s a.pipe
	let_run "${targets[0]}"
	let_run "${targets[1]}"
	kill "${targets[@]}"
	expect_exit 0 $!
	[ "$(script a.pipe -F comm,ip,sym | awk '$3 == "hot_a" { print $1 }' | sort -u | xargs)" = "first second" ]
}
