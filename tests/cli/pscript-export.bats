#!/usr/bin/env bats
# perf's database export and perf_sample_insn(), against stock perf.

load ../lib/common

EXPORT=/usr/lib/perf-core/scripts/python/export-to-sqlite.py

setup() {
	common_setup
	need perf
	grep -q HAVE_PYTHON "$BUILD/compile-command" || skip "libpython is not installed"
}

need_export() {
	[ -e "$EXPORT" ] || skip "perf's export-to-sqlite.py is not installed"
	/usr/bin/python3 -c 'import PySide2.QtSql' 2>/dev/null || skip "PySide2's QtSql is not installed"
}

# export_both PERF_INPUT OUR_INPUT: writes the sorted rows to `theirs` and `ours`.
export_both() {
	perf script -i "$1" --itrace=b -s "$EXPORT" theirs.db all calls callchains >/dev/null
	pscript -q "$EXPORT" "$2" -- ours.db all calls callchains >/dev/null
	python3 "$ROOT/tests/lib/export_rows.py" theirs.db >theirs
	python3 "$ROOT/tests/lib/export_rows.py" ours.db >ours
}

# same_rows LEAST PATTERN [EXCEPT]
same_rows() {
	diff <(grep -E "$2" theirs | grep -vE "${3:-^$}") <(grep -E "$2" ours | grep -vE "${3:-^$}")
	(($(grep -E "$2" ours | grep -cvE "${3:-^$}") >= $1))
}

@test "export-to-sqlite.py gives perf's rows for threads, switches, samples and call chains" {
	need_export
	need_recording
	perf record -q -N --buildid-mmap -g --switch-events -e cpu-clock:u -o in.data \
		-- sh -c "$(program contend); $(program spin) 0.05" >/dev/null
	export_both in.data in.data
	# perf gives the vDSO the path of a temporary copy.
	same_rows 55 '^(branch_types|comm|context_switches|dsos|machines|selected_events|threads)' vdso
	# perf's names for other programs' code depend on the debug files that are installed.
	same_rows 20 '^samples .* spin hot_'
	same_rows 2 '^symbols spin .* (hot_|main)'
}

@test "export-to-sqlite.py gives perf's rows for the calls of a hardware trace" {
	need_export
	[ "$(uname -m)" = x86_64 ] || skip "the tracer needs x86-64"
	grep -q HAVE_LIBIPT "$BUILD/compile-command" || skip "libipt is not installed"
	env -i "$(program tracer)" steps "$(program branchy -static)" 1 || skip "ptrace is forbidden"
	python3 "$ROOT/tests/lib/hwtrace.py" steps trace.pipe
	pconv -q trace.pipe -o trace.data
	pdecode -q --itrace=b trace.pipe >decoded.pipe
	export_both trace.data decoded.pipe
	# perf takes a static program's PLT for a part of _init. The string functions are behind it.
	same_rows 1000 '^samples' '[ /]_init/|[ /]_fini/|@plt'
	same_rows 400 '^call(s|_paths)' '[ /](_init/|_fini/|__mem|__str)|@plt'
}

@test "a sample's comm is its program's, also after a rename and in a second input" {
	generate <<-'END'
		cpu = Event()
		write("in.pipe", cpu.attr(), cpu.comm(7, "program", time=1, is_exec=True),
		      cpu.comm(7, "renamed", time=2), cpu.task(FORK, 7, 7, tid=8, time=3),
		      cpu.sample(pid=7, tid=8, time=4))
	END
	cat >rows.py <<-'END'
		perf_db_export_mode = 1
		def thread_table(*row): print("thread", *row)
		def comm_table(*row): print("comm", *row)
		def sample_table(*row): print("sample", *row[:5])
	END
	pscript -q rows.py in.pipe in.pipe | diff - <(
		cat <<-END
			thread 1 1 1 7 7
			comm 1 program 1 1 1
			thread 2 1 1 7 8
			comm 2 renamed 2 3 0
			sample 1 1 1 2 1
			thread 3 1 3 7 7
			comm 3 program 3 1 1
			thread 4 1 3 7 8
			comm 4 renamed 4 3 0
			sample 2 1 1 4 3
		END
	)
}

@test "perf_sample_insn gives an ordinary sample's instruction as perf does" {
	need_recording
	[ "$(uname -m)" = x86_64 ] || skip "perf reads instructions on x86 only"
	grep -q HAVE_ZYDIS "$BUILD/compile-command" || skip "Zydis is not installed"
	perf_record -e cpu-clock:u -- "$(program spin)" 0.05 >in.pipe
	cat >insn.py <<-'END'
		from perf_trace_context import *
		def process_event(event):
		    if event.get("symbol", "").startswith("hot_"):
		        print(perf_sample_insn(perf_script_context).hex())
	END
	pscript insn.py in.pipe >ours
	[ -s ours ]
	perf script -i in.pipe -s insn.py | diff - ours
}
