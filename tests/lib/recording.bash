# shellcheck shell=bash
# For the tests of pcap-record. Stock perf reads what it wrote.

# shellcheck disable=SC2034
GETPPID=syscalls:sys_enter_getppid

setup() {
	common_setup
	need_recording
	started=()
}

teardown() {
	local pid
	for pid in "${started[@]}"; do
		# Only while it is still this test's child, since pids are reused.
		grep -qx "$pid" <<<"$(jobs -p)" || continue
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	[ -z "${cgroup:-}" ] || eventually rmdir "$cgroup"
	[ -z "${open_directory:-}" ] || rm -rf "$open_directory"
}

need_getppid() {
	need_tracepoints
	[ -d /sys/kernel/tracing/events/syscalls ] || skip "the kernel has no system call events"
}

# spawn COMMAND...: runs it in the background until the test ends at the latest. Its pid is $!.
spawn() {
	"$@" 3>&- &
	started+=($!)
}

on_one_cpu() {
	taskset -c "$(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" "$@"
}

is_gone() {
	[ ! -e "/proc/$1" ] || grep -q '^State:.Z' "/proc/$1/status"
}

ticks_of() {
	awk '{ sub(/.*\) /, ""); ticks = $12 + $13 } END { print ticks }' "/proc/$1/stat"
}

# has_run PID TICKS: it has used that much CPU time, in hundredths of a second.
has_run() {
	[ "$(ticks_of "$1")" -ge "$2" ]
}

# let_run PID: waits until it has used another 50 ms of CPU time.
let_run() {
	eventually has_run "$1" $(($(ticks_of "$1") + 5))
}

# expect_exit STATUS PID
expect_exit() {
	local status=0
	wait "$2" || status=$?
	[ "$status" = "$1" ] || fail "exit status $status, not $1"
}

# script FILE [OPTION...]: perf script, which must have no complaint.
script() {
	perf script -i - "${@:2}" <"$1" 2>script.err || fail "perf script: $(cat script.err)" || return
	[ ! -s script.err ] || fail "perf script: $(cat script.err)"
}

samples() {
	perf script -G -F tid -i - <"$1" 2>/dev/null | wc -l
}

# count TYPE FILE: how many records of a type, such as FORK, the stream has.
count() {
	python3 -c 'import perfstream, sys
print(len(perfstream.read(sys.argv[2], getattr(perfstream, sys.argv[1]))))' "$@"
}

# account FILE: its samples, the sum of its LOST records, and its EXIT records.
account() {
	perf script --show-lost-events --show-task-events -F tid -i - <"$1" 2>/dev/null | awk '
		NF == 1 { kept++ } /PERF_RECORD_LOST/ { lost += $NF } /PERF_RECORD_EXIT/ { exits++ }
		END { print kept + 0, lost + 0, exits + 0 }'
}

# share SYMBOL FILE: the percentage of the user-space samples that are in it.
share() {
	script "$2" -G -F ip,sym | awk '{ printf "\t%s %s\n\n", $1, $2 }' | user_share "$1"
}

# Makes the FIFOs for --control fifo:ctl,ack. `tell COMMAND` waits for the acknowledgement.
make_control() {
	mkfifo ctl ack
	exec {ctl}<>ctl {ack}<>ack
}

tell() {
	local reply
	echo "$*" >&"$ctl"
	read -r -t 20 -u "$ack" reply
	[ "$reply" = ack ]
}

# Sets $cgroup to a new cgroup's directory.
make_cgroup() {
	local root
	root=$(findmnt -n -o TARGET -t cgroup -O perf_event) || true
	[ -n "$root" ] || root=$(findmnt -n -o TARGET -t cgroup2) || true
	[ -n "$root" ] || skip "no cgroup file system is mounted"
	mkdir "${root%%$'\n'*}/perfpipe-test-$BASHPID" || skip "cannot make a cgroup"
	cgroup=${root%%$'\n'*}/perfpipe-test-$BASHPID
}

# Moves to a directory that nobody can reach, with pcap-record and spin in it.
prepare_for_nobody() {
	need_root
	need setpriv
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "perf_event_paranoid is not 2"
	open_directory=$(mktemp -d /tmp/perfpipe-test.XXXXXX)
	chmod 755 "$open_directory"
	cp "$(command -v pcap-record)" "$(program spin)" "$open_directory"
	cd "$open_directory" || return
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps -all "$@"
}

# has_lines COUNT FILE: pdump prints that many, whether or not the stream has ended.
has_lines() {
	[ "$(pdump "$2" | wc -l)" = "$1" ]
}
