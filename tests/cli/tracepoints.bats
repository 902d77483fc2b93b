#!/usr/bin/env bats
# The text of tracepoints, against stock perf.
# shellcheck disable=SC2154 # bats sets $stderr

load ../lib/common

# same_text LEAST_LINES RECORDING
same_text() {
	perf script -F event,trace -i "$2" 2>/dev/null | squeeze >theirs
	pdump -F event,trace "$2" | squeeze >ours
	cmp -s theirs ours || fail "$(diff theirs ours | head -n 20)"
	[ "$(wc -l <ours)" -ge "$1" ]
}

@test "seeded payloads of this kernel's common tracepoints print as in perf" {
	need_tracepoints
	python3 - <<-'END'
		from tracedata import *
		formats = kernel_formats("sched/*", "raw_syscalls/*", "syscalls/*", "irq/*", "signal/*",
		                         "task/*", "block/*", "net/*", "sock/*", "timer/*", "kmem/*")
		# perf garbles %c, and lacks sizeof.
		write("in.pipe", [f for f in formats if not re.search(r"%c|sizeof\(.*\n\Z", f[1])],
		      seeded_payloads)
	END
	same_text 200 in.pipe
}

@test "real system calls and scheduling print as in perf" {
	need_tracepoints
	# perf names the addresses of %pS only in a file.
	perf record -q --no-bpf-event -B -N -o in.data -e 'raw_syscalls:*,sched:sched_switch,sched:sched_process_exec,kmem:kmalloc' \
		-e syscalls:sys_enter_openat,syscalls:sys_enter_write,syscalls:sys_enter_execve \
		-- sh -c 'sleep 0.01; printf done >/dev/null'
	same_text 100 in.data
	grep -q 'call_site=[a-z_]*+0x' ours
}

@test "the formats of uprobes and kprobes print as in perf" {
	need perf
	python3 - <<-'END'
		from tracedata import *
		entry = format_text("entry", 9,
		    [("unsigned long __probe_ip", 8, 0), ("s32 n", 4, 1), ("u64 x", 8, 0),
		     ("__data_loc char[] s", 4, 1), ("u8 a[2]", 2, 0)],
		    r'"(%lx) n=%d x=0x%Lx s=\"%s\" a={%u,%u}", REC->__probe_ip, REC->n, REC->x, '
		    '__get_str(s), REC->a[0], REC->a[1]')
		leave = format_text("leave", 10,
		    [("unsigned long __probe_func", 8, 0), ("unsigned long __probe_ret_ip", 8, 0),
		     ("s64 ret", 8, 1), ("__rel_loc char[] s", 4, 1)],
		    '"(%lx <- %lx) ret=%Ld %s", REC->__probe_func, REC->__probe_ret_ip, REC->ret, '
		    '__get_rel_str(s)')
		write("in.pipe", [("probe", entry), ("probe", leave)], seeded_payloads)
	END
	same_text 8 in.pipe
	run -1 grep FAILED ours
}

@test "big-endian tracepoints print as they did in the guest" {
	need_shared
	for name in s390x.data s390x-z.pipe; do
		grep -o 'sched:sched_.*' "$SHARED/corpus/guest/$name.txt" | squeeze >theirs
		[ -s theirs ]
		pdump -q "$SHARED/corpus/guest/$name" | grep -o 'sched:sched_.*' | squeeze | diff theirs -
	done
}

@test "a field outside its payload is damage, and a bad print format is not" {
	python3 - <<-'END'
		from tracedata import *
		fields = [("int n", 4, 1), ("__data_loc char[] s", 4, 0)]
		write("bad.pipe", [("t", format_text("e", 9, fields, '"%s", __get_str(s)'))],
		      lambda _: [struct.pack("<iHH", 5, 16, 4000)])
		write("odd.pipe", [("t", format_text("e", 9, fields, '"%d", 1 / 0 ? ('))],
		      lambda _: [struct.pack("<iHH", 5, 16, 2) + b"a\0"])
	END
	run -3 --separate-stderr pdump -F trace bad.pipe
	[ "$(squeeze <<<"$output")" = "[BAD PAYLOAD] n=5" ]
	[[ $stderr == *"t:e: the field s lies outside"* ]]
	run -0 pdump -F trace odd.pipe
	[ "$(squeeze <<<"$output")" = "[FAILED TO PARSE] n=5 s=a" ]
}
