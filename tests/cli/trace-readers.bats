#!/usr/bin/env bats
# Hardware trace in the readers and filters: its packets, its decoded samples, and cuts through it.

load ../lib/common
load ../lib/streams

CORPUS=$SHARED/trace-corpus

need_trace_corpus() {
	[ -d "$CORPUS" ] || skip "there is no corpus of hardware trace"
}

# Writes pt.pipe and its truth: two processes that share a CPU, with a payload after every third turn.
write_traces() {
	"$(program tracer)" steps "$(program branchy -static)" 3 >/dev/null
	generate <<-'PY'
		import hwtrace
		run, stream = hwtrace.x86_run("steps"), hwtrace.PtStream(psb_period=64)
		stream.start(100, run)
		stream.start(200, run)
		for turn, at in enumerate(range(0, len(run.steps), 1000)):
		    for pid in 100, 200:
		        stream.trace(pid, run.steps[at:at + 1000])
		        if at + 1000 < len(run.steps):
		            stream.interrupt(run.steps[at + 1000])
		    if turn % 3 == 2:
		        stream.publish()
		        stream.last_psb = None
		stream.write("pt.pipe")
		stream.delay_payloads()
		stream.write("late.pipe")
		# With this many PSBs, some always follow a direct branch, which has no packet of its own.
		single = hwtrace.PtStream(psb_period=24)
		single.start(100, run)
		single.trace(100, run.steps)
		single.write("one.pipe")
	PY
}

make_trace() {
	[ "$(uname -m)" = x86_64 ] || skip "the generator steps through x86-64 code"
	[ -e "$BATS_FILE_TMPDIR/one.pipe.truth" ] || (cd "$BATS_FILE_TMPDIR" && write_traces)
	ln -s "$BATS_FILE_TMPDIR"/*.pipe* .
	run pdecode -q pt.pipe -o /dev/null
	[[ $output != *libipt* ]] || skip "libipt is not installed"
}

packets() {
	grep -E '^\.  [0-9a-f]{8}: ' | sed 's/ IF:0//' | tr -s ' ' | sed 's/ $//'
}

# perf names a static program's PLT after the function before it.
without_plt() {
	grep -v '@plt\|\b_init\b'
}

@test "pdump -D shows the packets of Intel PT, SPE and PTT as perf does" {
	need perf
	need_trace_corpus
	for file in "$CORPUS"/{dynamorio/hello,made/spe,made/ptt8}.pipe "$SHARED"/corpus/quipper/perf.data.intel_pt-4.14; do
		pdump -D "$file" 2>messages | packets >ours || true
		! grep -q libipt messages || continue
		pconv "$file" -o x.data
		perf report -D -i x.data 2>/dev/null | packets | diff - ours
	done
}

@test "pdump -D reads cpumsf and PTT's short entries right on any host" {
	need_trace_corpus
	pdump -D "$CORPUS/made/cpumsf.pipe" | grep -E 'Def:|CL:|Trailer|TOD:' | diff -w "$CORPUS/made/cpumsf.txt" -
	pdump -D "$CORPUS/made/ptt4.pipe" | grep -o 'Format.*' | diff - <(
		printf 'Format 2 Type a T9 0 T8 0 TH 0 SO 1 Length %x Time %x\n' 16 100 32 200 48 300
	)
}

@test "pdump -D shows CoreSight packets, framed or not, whichever record comes first" {
	need perf
	need_trace_corpus
	for name in etm with_unformatted_trace kernel; do
		file=$CORPUS/simpleperf/perf_$name.data
		pdump -D "$file" 2>messages >dump
		! grep -q -i opencsd messages || skip "OpenCSD is not installed"
		pconv "$file" -o x.data
		# perf repeats every payload at each AUXTRACE of the same reference.
		perf report -D -i x.data 2>/dev/null | grep -c Idx: >count
		[ "$(($(grep -c Idx: dump) * $(grep -c 'PERF_RECORD_AUXTRACE ' dump)))" = "$(cat count)" ]
		psort --full "$file" | pdump -D 2>/dev/null | grep Idx: | diff <(grep Idx: dump) -
	done
}

@test "pdump -D shows the entries of Intel BTS" {
	generate <<-'PY'
		import struct
		trace = struct.pack("<6Q", 0, 0x1000, 0, 0x1005, 0x2000, 0x10)
		write("bts.pipe", ps.Event().attr(), ps.record(70, ps.words(2, 8, 0, 1, 0, 1, 0)),
		      ps.record(AUXTRACE, ps.words(len(trace), 0, 0, 0, 0)) + trace)
	PY
	[ "$(pdump -D bts.pipe | packets)" = $'. 00000000: 0 -> 1000 miss\n. 00000018: 1005 -> 2000 pred' ]
}

@test "readers that meet undecoded trace say so once, and name pdecode" {
	make_trace
	for command in pdump preport 'pdump --format folded'; do
		$command pt.pipe 2>messages >/dev/null || true
		[ "$(grep -c pdecode messages)" = 1 ]
	done
	pdecode -q pt.pipe | pdump 2>messages >/dev/null
	[ "$(grep -c pdecode messages)" = 0 ]
}

@test "decoded branches, calls and instructions print as in perf script" {
	need perf
	make_trace
	pconv one.pipe -o one.data
	while IFS='|' read -r itrace theirs ours; do
		# shellcheck disable=SC2086
		diff <(perf script -i one.data $theirs $ours 2>/dev/null | without_plt) \
			<(pdecode -q --itrace="$itrace" one.pipe | pdump -q $ours | without_plt | grep .)
	done <<-'END'
		b|--itrace=b|
		b|--itrace=b|-F ip,addr,flags
		b|--itrace=b|-F tid,ip,sym,callindent
		p|--itrace=p|
		crp||--call-trace
		bp||--call-ret-trace
		i1i||--insn-trace
	END
}

@test "trace errors are printed, and JSON has them and the branch kinds" {
	need jq
	make_trace
	mkdir empty
	pdecode -q --itrace=be --symfs empty one.pipe 2>/dev/null >errors.pipe || true
	pdump -q errors.pipe >text
	grep -Eq '^ instruction trace error type 1 time 1\.[0-9]{9} cpu 0 pid 100 tid 100 ip 0x[0-9a-f]+ code 5: .' text
	pdump -q --format json errors.pipe | jq -se 'any(.type == "auxtrace_error" and .code == 5 and .tid == 100)'
	pdecode -q --itrace=b one.pipe | pdump -q --format json |
		jq -r 'select(.flags == "call" and (.insn | length) > 0) | "\(.tid) \(.frames[0].ip[2:]) \(.target.ip[2:]) call"' |
		diff <(grep ' call$' one.pipe.truth) -
}

@test "perf's intel-pt-events.py prints the same under pscript" {
	need perf pscript
	make_trace
	script=$(perf --exec-path)/scripts/python/intel-pt-events.py
	[ -f "$script" ] || skip "perf's Python scripts are absent"
	pconv one.pipe -o one.data
	perf script -i one.data -s "$script" 2>/dev/null | without_plt >theirs
	pdecode -q --itrace=bepwx one.pipe | pscript -q -s "$script" | without_plt | diff theirs -
}

@test "the timeline has a slice for each call" {
	make_trace
	pdecode -q --itrace=b one.pipe -o b.pipe
	pdump -q --format trace b.pipe >timeline.json
	pdump -q --format json b.pipe >samples.json
	python3 - <<-'PY'
		import collections, json
		samples = [json.loads(line) for line in open("samples.json")]
		calls = collections.Counter(s["target"]["symbol"] for s in samples if s.get("flags") == "call")
		stack, slices = [], collections.Counter()
		for event in json.load(open("timeline.json"))["traceEvents"]:
		    if event["ph"] == "B":
		        stack.append(event["name"])
		        slices[event["name"]] += 1
		        assert event["name"] != "main" or stack[0] == "_start", stack
		    elif event["ph"] == "E":
		        stack.pop()
		assert not stack and slices["main"] == 1 and len(calls) > 10
		assert all(slices[name] >= count for name, count in calls.items()), (calls, slices)
	PY
}

@test "trace stays decodable through psort, pfilter and psplit, early or late" {
	make_trace
	decoded() {
		pdecode -q --itrace=b "$@" 2>/dev/null | pdump -q -F tid,ip,addr,flags,sym
	}
	decoded pt.pipe >expected
	[ "$(wc -l <expected)" = "$(($(wc -l <pt.pipe.truth) - 1))" ]
	for input in pt.pipe late.pipe; do
		for filter in psort 'psort --full' 'pfilter --comm branchy*'; do
			(set -f && $filter "$input") | decoded | diff expected -
		done
		psort --full "$input" -o early.pipe
		for file in "$input" early.pipe; do
			rm -rf out
			psplit --time 20us -o out/p "$file"
			pieces=(out/*)
			[ "${#pieces[@]}" -gt 5 ]
			for piece in "${pieces[@]}"; do decoded "$piece" || true; done | sort | diff <(sort expected) -
		done
	done
}
