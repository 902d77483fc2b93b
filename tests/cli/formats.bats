#!/usr/bin/env bats
# pdump --format json, folded, pprof and trace. The flame graph's page is in flame.bats.

load ../lib/common
load ../lib/profiles

setup() {
	common_setup
	need jq
}

# Records spin once for the whole file and prints the stream's path.
spin_stream() {
	local stream=$BATS_FILE_TMPDIR/spin.pipe
	[ -s "$stream" ] || perf_record -e cpu-clock:u -F 2000 -g -- "$(program spin)" 0.3 >"$stream"
	echo "$stream"
}

two_events() {
	generate <<-'END'
		profile = Profile(["cpu-clock", "faults:u"])
		profile.add("main;b", count=2, period=30).add("main;a", period=5).add("main", period=1)
		profile.add("main;a", count=3, period=2, event=1, comm="other").write("two.pipe")
	END
}

@test "text, json, folded, pprof, trace and preport agree with perf on a real recording's totals" {
	need_recording
	need go
	stream=$(spin_stream)
	total() { awk '{ n++; sum += $NF } END { printf "%d %.0f\n", n, sum }'; }
	expected=$(perf script -i - -G -F period <"$stream" | total)
	[ "${expected% *}" -gt 100 ]

	same "$expected" "$(pdump -G -F period "$stream" | total)"
	same "$expected" "$(pdump --format json "$stream" | jq 'select(.type == "sample").period' | total)"
	same "$expected" "$(pdump --format trace "$stream" |
		jq '.traceEvents[] | select(.cat == "cpu-clock:u").args.period' | total)"
	same "$expected" "$(preport --json "$stream" |
		jq -r '.events[0].rows | "\(map(.samples) | add) \(map(.period) | add)"')"
	same "${expected#* }" "$(pdump --format folded "$stream" | total | cut -d' ' -f2)"
	pdump --format pprof -o spin.pb.gz "$stream"
	pprof -top -unit ns spin.pb.gz | grep -F "of ${expected#* }ns total"
	pprof -top -sample_index samples spin.pb.gz | grep -F "of ${expected% *} total"
}

@test "json: a real sample has perf script's thread, time and names, and typed members" {
	need_recording
	stream=$(spin_stream)
	pdump --format json -G "$stream" | jq -r 'select(.type == "sample" and (.frames[0].dso | endswith("/spin"))) |
		"\(.comm) \(.pid)/\(.tid) \(.frames[0].ip[2:]) \(.frames[0].symbol)+\(.frames[0].offset)"' >ours
	perf script -i - -G -F comm,pid,tid,ip,sym,symoff,dso <"$stream" | squeeze | sed -n 's| (.*/spin)$||p' >theirs
	[ -s theirs ]
	diff theirs ours
	same "$(perf script -i - -G --ns -F time <"$stream" | tr -d ' .:')" \
		"$(pdump --format json "$stream" | sed -n 's/^{"type":"sample".*"time":\([0-9]*\),.*/\1/p')"
	pdump --format json -F +srcline "$stream" | jq -se 'any(.[].frames // empty;
		.[0].symbol == "multiply" and .[0].inlined and (.[0].file | endswith("spin.c")) and
		.[0].line > 0 and .[1].symbol == "hot_a" and .[2].symbol == "main")'
	pdump --format json "$stream" | jq -se 'any(.type == "mmap" and (.dso | endswith("/spin"))) and
		any(.type == "comm" and .comm == "spin" and .exec) and any(.type == "exit")'
}

@test "json and trace: tracepoint fields keep their types" {
	need_tracepoints
	perf_record -e sched:sched_process_exec,syscalls:sys_enter_write,raw_syscalls:sys_exit -- \
		sh -c 'echo four >/dev/null; cd /no/such/place 2>&-; true' >trace.pipe
	pdump --format json trace.pipe | jq -se '
		any(.event == "sched:sched_process_exec" and (.fields.filename | endswith("/sh"))) and
		any(.event == "syscalls:sys_enter_write" and .fields.count == 5 and
			(.fields.buf | test("^0x[0-9a-f]+$"))) and
		any(.event == "raw_syscalls:sys_exit" and .fields.ret == -2)'
	pdump --format trace trace.pipe |
		jq -e 'any(.traceEvents[]; .ph == "i" and .name == "syscalls:sys_enter_write" and .args.count == 5)'
}

@test "json: a sample is printed while the input is still open" {
	generate <<<'import perfstream as ps; p = Profile().add("main"); p.parts += [ps.ROUND] * 2; p.write("one.pipe")'
	mkfifo input output
	pdump --format json <input >output 3>&- &
	exec {feed}>input
	cat one.pipe >&"$feed"
	exec {printed}<output
	timeout 20 grep -m1 '"type":"sample"' <&"$printed"
	exec {feed}>&-
	wait $!
}

@test "json: jq parses every line for every recording of the corpus, and the samples are all there" {
	need_shared
	for name in quipper/perf.data.{branch-4.14,ctx_switch_namespaces-4.14,weight_struct,raw-3.4} \
		quipper/perf.data.piped.intel_pt-4.14 guest/s390x.data; do
		expected=$(awk -v name="$name" '$1 == name { print $2 }' "$SHARED/corpus/expected.tsv")
		pdump -q --format json "$SHARED/corpus/$name" | jq -r '.type | strings // error("no type")' >types
		same "$expected" "$(grep -cx sample types)"
		pdump -q --format trace "$SHARED/corpus/$name" | jq -e '.traceEvents | length > 0'
	done
}

@test "folded: stacks weigh their period, events stay apart and inputs add up" {
	two_events
	same "cpu-clock;app;main 2
cpu-clock;app;main;a 10
cpu-clock;app;main;b 120
faults:u;other;main;a 12" "$(pdump --format folded two.pipe two.pipe)"
	same "other;main;a 6" "$(pdump --format folded --event faults two.pipe)"
	same "other;a 6" "$(pdump --format folded --event faults:u -G two.pipe)"
	same "other;a 6" "$(pdump --format folded --event faults:u --max-stack 1 two.pipe)"
}

@test "folded: thousands of random stacks add up as they were drawn" {
	generate <<-'END' >expected
		import collections, random
		random.seed(2)
		events, sums = ["cpu-clock", "faults"], collections.Counter()
		profile = Profile(events)
		for _ in range(12000):
		    stack = ";".join(random.choices("abcde", k=random.randint(1, 4)))
		    event, comm, period = random.randrange(2), random.choice("xy"), random.randrange(1, 2**40)
		    profile.add(stack, period=period, comm=comm, event=event)
		    sums[f"{events[event]};{comm};{stack}"] += period
		profile.write("random.pipe")
		for stack, period in sorted(sums.items()):
		    print(stack, period)
	END
	pdump --format folded random.pipe | diff expected -
}

@test "folded: a real recording has the stacks of the text, which names each address singly" {
	need_recording
	perf_record -e cpu-clock -F 10000 -g -- sh -c 'ls -lR /usr/include | sort | cksum' >real.pipe
	pdump --no-inline -F comm,period,ip,sym real.pipe | awk '
		/^\t/ { sub(/^\t *[0-9a-f]+ /, ""); stack = ";" $0 stack; next }
		NF { comm = $1; period = $2; stack = ""; next }
		{ sum[comm stack] += period }
		END { for (line in sum) printf "%s %.0f\n", line, sum[line] }' | sort >expected
	[ -s expected ]
	pdump --no-inline --format folded real.pipe | sort | diff expected -
}

@test "two events of one name stay apart" {
	generate <<<'Profile(["x", "x"]).add("f", period=3).add("f", period=4, event=1).write("x.pipe")'
	same $'x;app;f 3\nx #2;app;f 4' "$(pdump --format folded x.pipe)"
}

@test "an event that no input has is a failure in every format" {
	two_events
	for format in json folded flame pprof trace; do
		run -1 --separate-stderr pdump --format $format --event cycles -o out two.pipe
		# shellcheck disable=SC2154 # set by run
		[[ $stderr == *"no event is named cycles; choose from cpu-clock, faults:u"* ]]
	done
}

@test "a cut input gives complete output for what was read, and exit 3" {
	two_events
	head -c -4 two.pipe >cut.pipe
	run -3 --separate-stderr pdump --format folded --event faults cut.pipe
	same "other;main;a 4" "$output"
	run -3 pdump --format trace -o cut.json cut.pipe
	jq -e '[.traceEvents[] | select(.ph == "i")] | length == 6' cut.json
}

@test "pprof: go tool pprof shows preport's top functions, with build ids, lines and inline frames" {
	need_recording
	need go readelf
	stream=$(spin_stream)
	pdump --format pprof -o spin.pb.gz "$stream"
	top() { pprof -top -sample_index samples "$@" spin.pb.gz | awk '$2 ~ /%$/ && $1 + 0 { print $1, $6 }' | head -n 2; }
	same "$(preport --json -s sym --top 2 "$stream" | jq -r '.events[0].rows[] | "\(.samples) \(.sym)"')" \
		"$(top -noinlines)"
	pprof -top spin.pb.gz | grep -x 'File: spin'
	[[ $(top) == [0-9]*" multiply"* ]]
	pinject "$stream" | pdump --format pprof >ids.pb.gz
	pprof -raw ids.pb.gz >raw
	grep "/spin $(readelf -n "$(program spin)" | sed -n 's/.*Build ID: //p') \[FN\]\[FL\]\[LN\]\[IN\]" raw
	grep "hot_a .*spin.c:$(grep -n 'multiply(sink + 1' "$ROOT/tests/programs/spin.c" | cut -d: -f1)\b" raw
}

@test "pprof: each event has its own sample types" {
	need go
	two_events
	pdump --format pprof -o two.pb.gz two.pipe
	rows() { pprof -top -unit ns "$@" two.pb.gz | awk '$2 ~ /%$/ && $1 != "flat" { print $1 + 0, $4 + 0, $6 }'; }
	same $'60 60 b\n5 5 a\n1 66 main' "$(rows)"
	same $'6 6 a\n0 6 main' "$(rows -sample_index faults:u)"
	same $'3 3 a\n0 3 main' "$(rows -sample_index faults:u_samples -tagfocus comm=other)"
}

@test "trace: switches become slices on threads and CPUs, with stacks nested inside" {
	generate <<-'END'
		import perfstream as ps
		profile = Profile(flags=CONTEXT_SWITCH).sideband(ps.SWITCH, time=1000, cpu=1)
		for time, stack in (2000, "main;a"), (3000, "main;a"), (4000, "main;b"), (9000, "main;b"):
		    profile.add(stack, period=1000, time=time, cpu=1)
		profile.sideband(ps.SWITCH, time=9500, cpu=1, misc=SWITCH_OUT | PREEMPTED)
		profile.write("switch.pipe")
	END
	pdump --format trace switch.pipe >trace.json
	same "running 1 8.5 preempted
app 1 8.5 preempted" "$(jq -r '.traceEvents[] | select(.ph == "X") | "\(.name) \(.ts) \(.dur) \(.args.end)"' trace.json)"
	same "main@2 a@2 end@4 b@4 end@5 end@5 main@9 b@9 end@9.5 end@9.5" \
		"$(jq -r '[.traceEvents[] | select(.ph == "B" or .ph == "E") | "\(.name // "end")@\(.ts)"] | join(" ")' trace.json)"
	jq -e '.traceEvents | any(.name == "thread_name" and .tid == 100 and .args.name == "app") and
		any(.name == "thread_name" and .args.name == "CPU 1") and
		([.[] | select(.ph == "C").args.value] == [4000, 0])' trace.json
	pdump --format trace switch.pipe switch.pipe |
		jq -e '[.traceEvents[] | select(.name == "running").tid] == [100, 10000100]'
}

@test "trace: a real thread's slices do not overlap and leave out its sleep" {
	need_tracepoints
	for source in --switch-events "-e sched:sched_switch"; do
		# shellcheck disable=SC2086 # one option or two words
		perf_record -e raw_syscalls:sys_exit $source -- sleep 0.2 | pdump --format trace >trace.json
		jq -e '[.traceEvents[] | select(.name == "running")] | sort_by(.ts) | . as $runs |
			[range(1; length) | $runs[.].ts - $runs[. - 1].ts - $runs[. - 1].dur] |
			min > -0.01 and max > 150000' trace.json
		jq -e 'any(.traceEvents[]; .name == "running" and .args.end == "blocked")' trace.json
	done
}

@test "counter readings are in json, trace and preport, and the other formats say why not" {
	need_shared
	stat=$SHARED/corpus/guest/stat.data
	# perf prints running totals.
	same "$(awk 'NR > 1 { print $2, $3 - v[$7], $4 - e[$7], $5 - r[$7], $6, $7; v[$7] = $3; e[$7] = $4; r[$7] = $5 }' "$stat.txt")" "$(pdump --format json "$stat" |
		jq -r 'select(.type == "stat") | "\(.tid) \(.value) \(.enabled) \(.running) \(.time) \(.event)"')"
	faults=$(awk '$7 == "page-faults" { last = $3 } END { print last }' "$stat.txt")
	same "$faults" "$(pdump --format trace "$stat" |
		jq '[.traceEvents[] | select(.ph == "C" and .name == "page-faults").args.value] | add')"
	preport "$stat" | grep -x "# page-faults: counted $faults"
	for format in folded flame pprof; do
		run -0 pdump --format $format -o out "$stat"
		[[ $output == *"counter readings but no samples"* ]]
	done
}

@test "a stack that --max-stack shortens is not marked as cut, in any format" {
	generate <<-'END'
		import perfstream as ps
		profile = Profile()
		# An unwound chain starts with two user markers, and ends with one more if it was cut.
		chain = [ps.CONTEXT_USER, ps.CONTEXT_USER, 0x1000, 0x2000, ps.CONTEXT_USER]
		profile.parts.append(profile.events[0].sample(time=1, period=1, ip=0x1000, chain=chain))
		profile.write("cut.pipe")
	END
	marks() { pdump -q "$@" cut.pipe | gzip -dcf | grep -acE '\[cut\]|"cut":true' || true; }
	for format in text json folded pprof trace; do
		[ "$(marks --format $format --max-stack 2)" -gt 0 ] || fail "$format lost the mark"
		[ "$(marks --format $format --max-stack 1)" = 0 ] || fail "$format kept the mark"
	done
}

@test "cut stacks are marked in every format" {
	need_recording
	need go
	perf_record -e cpu-clock:u -F 1000 --call-graph dwarf,8 -- "$(program spin)" 0.05 >cut.pipe
	pdump --format json cut.pipe | jq -se 'any(.cut and any(.frames[]; .symbol == "hot_a"))'
	pdump --format folded cut.pipe | grep '^spin;\[cut\];.*hot_a'
	pdump --format trace cut.pipe | jq -e 'any(.traceEvents[]; .ph == "B" and .name == "[cut]")'
	pdump --format flame cut.pipe | grep -o '% of the stacks cut'
	pdump --format pprof -o cut.pb.gz cut.pipe
	pprof -top cut.pb.gz | grep -F '[cut]'
	preport cut.pipe | grep '^# cpu-clock:u: .*% of the stacks cut'
	preport --callers hot_a cut.pipe | grep -F '[cut]'
}

@test "throttling and loss show in every format, and on standard error" {
	need go
	generate <<<'Profile().add("f", count=3).throttle().lose(1).throttle().write("loss.pipe")'
	for format in json folded flame pprof trace; do
		run -0 pdump -q --format $format -o "out.$format" loss.pipe
		[[ $output == *throttled* && $output == *lost* ]]
	done
	same "throttle cpu-clock 4000 null
unthrottle cpu-clock 5000 null
lost cpu-clock 6000 1
throttle cpu-clock 7000 null
unthrottle cpu-clock 8000 null" \
		"$(jq -r 'select(.type | test("throttle|lost")) | "\(.type) \(.event) \(.time) \(.count)"' out.json)"
	same "throttle unthrottle lost throttle unthrottle" \
		"$(jq -r '[.traceEvents[] | select(.cat == "loss").name] | join(" ")' out.trace)"
	caveats="1 lost (25.0%); throttled 2 times"
	grep -qF "$caveats" out.flame
	pprof -comments out.pprof | grep -F "$caveats"
	preport loss.pipe | grep -F "$caveats"
	preport --markdown loss.pipe | grep -F "$caveats"
	preport --json loss.pipe loss.pipe | jq -e '.events[0] | .lost == 2 and .throttles == 4 and .throttled_ns == 4000'
}

@test "json has each throttle record of a real recording" {
	need_shared
	recording=$SHARED/corpus/quipper/perf.data.piped.target.throttled-3.4
	same "$(generate <<<"import perfstream as ps; print(len(ps.read('$recording', ps.THROTTLE)))")" \
		"$(pdump -q --format json "$recording" | jq -s 'map(select(.type == "throttle")) | length')"
}

@test "hostile names stay one field in json, trace, folded and pprof" {
	need go
	generate_hostile
	names='["a\nfake 1", "\u001b[2J;x", "\"'\''\\|`", "\\xff\\xfe\\xc3", "</script>", "#a 5"]'
	for format in json trace folded; do
		pdump --format $format hostile.pipe >"out.$format"
		is_plain_text "out.$format"
	done
	jq -se --argjson names "$names" 'map(select(.type == "sample").comm) == $names' out.json
	jq -e --argjson names "$names" \
		'[.traceEvents[] | select(.name == "thread_name").args.name] == $names' out.trace
	same "6 6" "$(awk -F';' 'NF == 3 && /^[^#]/ && /_7 10$/ { n++ } END { print NR, n }' out.folded)"
	pdump --format pprof -o out.pb.gz hostile.pipe
	pprof -traces out.pb.gz >out.traces
	is_plain_text out.traces
	same 6 "$(grep -c '^ *comm: ' out.traces)"
	grep -F 'a\nfake 1' out.traces
}

@test "the manual's jq and Perl examples work" {
	need mandoc perl
	perl -MJSON::PP -e 1 || skip "Perl's JSON::PP is not installed"
	generate <<<'Profile().add("main;f", count=2, period=7).throttle().write("run.pipe")'
	mandoc -T ascii "$ROOT/man/perfpipe-formats.5" | sed 's/.\x08//g' >manual
	example() { sed -n "/$1/,/$2/p" manual | bash -o pipefail | squeeze; }
	same "2 f" "$(example 'json run.pipe |$' 'sort -rn')"
	same $'14 app\nthrottled 1 times' "$(example '| perl' 'if .throttles }')"
}
