#!/usr/bin/env bats
# pdecode, on trace that tests/lib/hwtrace.py makes from real runs, and on the shared corpus.

load ../lib/common

export GENERATOR_MODULE=hwtrace
# Stock perf omits the last branch of BTS and CoreSight trace, so this leaves out every trace end.
BUT_THE_ENDS='/=> *0$/d'

# Prints the path of the steps of a command, which is single-stepped once for the whole file.
steps_of() {
	local steps=$BATS_FILE_TMPDIR/$1.steps
	shift
	[ -s "$steps" ] || env -i "$(program tracer)" "$steps" "$@" >/dev/null || return
	echo "$steps"
}

need_x86() {
	[ "$(uname -m)" = x86_64 ] || skip "the tracer needs x86-64"
	STEPS=$(steps_of branchy "$(program branchy -static)" 2) || skip "ptrace is forbidden"
}

need_pt() {
	need_x86
	grep -q HAVE_LIBIPT "$BUILD/compile-command" || skip "libipt is not installed"
}

need_opencsd() {
	grep -q HAVE_OPENCSD "$BUILD/compile-command" || skip "OpenCSD is not installed"
}

need_arm64() {
	need_opencsd
	need aarch64-linux-gnu-gcc qemu-aarch64
	ARM=$BATS_FILE_TMPDIR/branchy
	[ -s "$ARM.log" ] && return
	aarch64-linux-gnu-gcc -O2 -static "$ROOT/tests/programs/branchy.c" -o "$ARM"
	env -i qemu-aarch64 -singlestep -d exec,nochain -D "$ARM.log" "$ARM" 2
}

# make_trace STREAM <PYTHON: writes a.pipe from `stream`. The Python, by default all of `run` as
# process 100, has the run and its pieces between system calls.
make_trace() {
	local script
	script=$(cat)
	generate <<-END
		stream = $1
		run = arm64_run("$ARM", "$ARM.log") if stream.arch == "aarch64" else x86_run("$STEPS")
		pieces = between_system_calls(run.steps)
		stream.start(100, run)
		${script:-stream.trace(100, run.steps)}
		stream.write("a.pipe")
	END
}

# decoded [OPTION...]: the branches, errors and instruction count of a.pipe, in the truth's form.
decoded() {
	pdecode -q --itrace=be "$@" a.pipe >decoded.pipe 2>messages
	python3 "$ROOT/tests/lib/hwtrace.py" decoded.pipe
}

is_exact() {
	(($(wc -l <a.pipe.truth) > 1000))
	decoded | diff - a.pipe.truth
}

# agrees_with_perf LETTERS FIELDS [SED]: stock perf prints the same of the trace and of the samples.
agrees_with_perf() {
	pconv -q a.pipe -o a.data
	perf script -i a.data --itrace="$1" --ns --no-inline -F "$2" | sed "${3:-}" >perf.txt
	pdecode -q --itrace="$1" a.pipe | perf script -i - --ns --no-inline -F "$2" |
		sed "${3:-}" >ours.txt
	[ -s perf.txt ]
	diff perf.txt ours.txt
}

@test "Intel PT gives the true branches, their kinds and the instruction count" {
	need_pt
	for options in "" per_cpu=False timed=False,per_cpu=False defers=True identified=False; do
		make_trace "PtStream($options)"
		is_exact
	done
	decoded --itrace=beZ | diff - a.pipe.truth
	pdecode -q --itrace=i1i a.pipe | pcheck --json >summary
	grep -qx "instructions $(jq .samples summary)" a.pipe.truth
}

@test "the code of a dynamic program is followed through its libraries" {
	need_pt
	STEPS=$(steps_of true "$(type -P true)") make_trace "PtStream()"
	is_exact
	pdecode -q --itrace=i100ig a.pipe | preport -q >table
	grep -q 'ld-linux.*_dl_relocate_object' table
}

@test "stock perf gets the same samples from Intel PT as it reads in pdecode's output" {
	need_pt
	need perf
	make_trace "PtStream()"
	agrees_with_perf b tid,cpu,event,ip,addr
	agrees_with_perf cr tid,ip,addr
	agrees_with_perf i97ig tid,event,period,ip
	agrees_with_perf i500il8 tid,ip,sym,brstack
	agrees_with_perf qi tid,ip
	agrees_with_perf qqi tid,ip
	agrees_with_perf bs100 tid,ip,addr
	agrees_with_perf p tid,event,synth
	pdecode -q --itrace=i100ig a.pipe | perf report -i - --stdio >table
	grep -q 'branchy.* leaf' table
}

@test "with no option there is a profile with call chains" {
	need_pt
	make_trace "PtStream()" <<-END
		stream.trace(100, run.steps)
		stream.repeat(200)
	END
	pdecode -q a.pipe | pdump -q --format folded --no-inline >stacks
	grep -q ';main;.*;compare ' stacks
	grep -q '_start;.*;main;middle;leaf ' stacks
}

@test "two processes on one CPU keep their own code, even if the trace comes last" {
	need_pt
	other=$(steps_of other "$(program branchy -static -O1)")
	for ending in pass "stream.delay_payloads()"; do
		make_trace "PtStream(psb_period=10**9)" <<-END
			runs = {100: run, 200: x86_run("$other")}
			stream.start(200, runs[200])
			for at in range(0, len(run.steps), 1500):
			    for pid, each in runs.items():
			        if at < len(each.steps):
			            stream.trace(pid, each.steps[at:at + 1500])
			            stream.interrupt(each.steps[min(at + 1500, len(each.steps) - 1)])
			            stream.publish()
			stream.start(100, runs[200])
			stream.trace(100, runs[200].steps)
			stream.publish()
			$ending
		END
		is_exact
	done
}

@test "threads that share a CPU's untimed trace cannot be told apart, and a message says so" {
	need_pt
	make_trace "PtStream(timed=False)" <<-END
		stream.start(200, run)
		for pid in 100, 200:
		    stream.trace(pid, run.steps)
		    stream.publish()
	END
	is_exact
	[ ! -s messages ]
	make_trace "PtStream(timed=False)" <<-END
		stream.start(200, run)
		for pid in 100, 200:
		    stream.trace(pid, run.steps)
	END
	decoded >/dev/null
	grep -q 'may name the wrong thread' messages
}

@test "the rings of several CPUs are merged in time order" {
	need_pt
	generate "$STEPS" <<-END
		run = x86_run(sys.argv[1])
		streams = [PtStream(psb_period=100, cpu=cpu) for cpu in range(3)]
		for cpu, stream in enumerate(streams):
		    stream.time += 333 * cpu
		    stream.start(100 + cpu, run)
		    stream.trace(100 + cpu, run.steps)
		    stream.publish()
		for stream in streams[1:]:
		    streams[0].records += stream.records
		    streams[0].truth += stream.truth
		    streams[0].instructions += stream.instructions
		streams[0].write("a.pipe")
	END
	decoded | sort -s -k1,1 | diff - a.pipe.truth
	generate <<-END
		times = [record[32:40][::-1] for record in read("decoded.pipe", SAMPLE)]
		assert times == sorted(times)
	END
}

@test "a payload may end inside a packet" {
	need_pt
	make_trace "PtStream()" <<-END
		stream.trace(100, run.steps)
		for end in range(13, len(stream.data), 13):
		    stream.publish(end=end)
	END
	is_exact
}

@test "what overlapping snapshots repeat is decoded once, whatever their offsets say" {
	need_pt
	for stream in "PtStream()" "BtsStream()"; do
		for offset in start 0; do
			make_trace "$stream" <<-END
				stream.snapshot = True
				stream.trace(100, run.steps)
				size = len(stream.data) // 120 * 24
				for start in range(0, len(stream.data), size):
				    stream.payload($offset, stream.data[start:start + 2 * size + 3 * (stream.info()[0] == 1)])
			END
			is_exact
		done
	done
}

@test "after lost trace, decoding goes on at the next PSB and no branch is guessed" {
	need_pt
	for loss in "stream.publish(TRUNCATED); del stream.data[stream.published:]" \
		"stream.publish(); stream.data += bytes(99); stream.published += 99"; do
		make_trace "PtStream(psb_period=10**9)" <<-END
			cut = next(at for at in range(5000, 9999) if run.steps[at].kind == "jcc" and run.steps[at].target) + 1
			stream.trace(100, run.steps[:cut])
			$loss
			before, count = stream.truth[:], stream.instructions
			stream.trace(100, run.steps[cut:12000])
			stream.sync(run.steps[12000].ip)
			stream.truth, stream.instructions = before + ["error 8\n"], count
			stream.branch(0, run.steps[12000].ip, "start")
			stream.trace(100, run.steps[12000:])
		END
		is_exact
		grep -q 'trace lost: 1' messages
	done
	decoded --itrace=be-l | diff - <(grep -v error a.pipe.truth)
}

@test "an overflow, a bad packet and a mismatch are errors, counted in one message" {
	need_pt
	need perf
	make_trace "PtStream()" <<-END
		faults = [b"\x02\xf3", b"\x02\xff", b"\x0d"]
		for piece in pieces:
		    stream.trace(100, piece)
		    if faults:
		        fault = faults.pop(0)
		        stream.put(fault if fault[0] == 2 else stream.ip_packet(PGE, piece[-1].ip))
		        if fault[0] != 2:
		            stream.branch(0, piece[-1].ip, "start")
		            stream.put(b"\x06\x06")
		        stream.truth.append(f"error {(6, 3, 7)[len(faults)]}\n")
		        stream.sync()
	END
	is_exact
	[ "$(wc -l <messages)" = 1 ]
	grep -q '(bad packets: 1, trace and code disagree: 1, overflow in the CPU: 1)' messages
	perf script -i - <decoded.pipe 2>/dev/null >perf.txt
	grep -q 'instruction trace error.* code 7: Overflow packet' perf.txt
}

@test "code is used only if its build id matches, and is found under --symfs" {
	need_pt
	binary=$(program branchy -static)
	make_trace "PtStream()" <<-END
		stream.records[1] = stream.event.mmap(100, *run.maps[0][:2], "$PWD/app", run.maps[0][3],
		                                      build="$(build_id_of "$binary")")
		stream.trace(100, run.steps)
	END
	cp "$(program branchy -static -O1)" app
	decoded | grep -v ' start$' | sort -u >got
	diff got - <<<$'error 5\ninstructions 0'
	grep -q "the recorded $PWD/app was not found, so give --symfs" messages
	install -D "$binary" "root$PWD/app"
	decoded --symfs root | diff - a.pipe.truth
}

@test "pinject embeds the names of decoded branches' targets" {
	need_pt
	make_trace "PtStream()"
	pdecode -q --itrace=b a.pipe -o branches
	pdump -q branches >expected
	grep -q '=> .* leaf+0x0' expected
	pinject -q --symbols --symfs / branches | pdump -q --symfs /nonexistent | diff - expected
}

@test "ptwrite, transactions, power events and cycle counts are as stock perf has them" {
	need_pt
	need perf
	cc -nostdlib -static -x assembler - -o app <<-END
		.globl _start
		_start: nop; ptwrite %rax; nop; ptwrite %eax
		xbegin 1f; nop; xend; xbegin 1f; nop; nop
		1: nop; syscall; 2: jmp 2b
	END
	generate <<-END
		stream, at = PtStream(), 0x401000
		stream.start(100, Run("app", [], [(at, 4096, "$PWD/app", 4096)]))
		stream.switch_to(100)
		stream.begin(at)
		def fup(offset):
		    return stream.ip_packet(FUP, at + offset)
		stream.put(b"\x02\xb2" + words(0x1122334455) + fup(1) + b"\x02\x12" + words(7)[:4])
		stream.put(b"\x99\x21" + fup(11) + b"\x99\x20" + fup(18) + b"\x99\x21" + fup(21))
		stream.put(b"\x99\x22" + fup(28) + stream.ip_packet(TIP, at + 29))
		stream.put(b"\x02\xc2" + words(0x100000020) + b"\x02\x22\x80\x21\x02\xe2" + fup(30))
		stream.put(b"\x02\xa2\x21\x01\0\0\0" + bytes([25 << 3 | 3, PGD]))
		stream.write("a.pipe")
		stream.put(stream.ip_packet(PGE, at + 32) + b"\x06")
		stream.write("loop.pipe")
	END
	agrees_with_perf w event,synth
	[ "$(pdecode -q --itrace=w a.pipe | pdump -q -F ip | xargs)" = "401001 401007" ]
	agrees_with_perf p event,synth
	agrees_with_perf x event,ip
	agrees_with_perf b ip,addr
	[ "$(pdecode -q --itrace=y1i a.pipe | pdump -q -F period | squeeze)" = 25 ]
	run -0 --separate-stderr pdecode -q -o out loop.pipe
	# shellcheck disable=SC2154
	[[ $stderr == *"endless loop: 1"* ]]
}

@test "G and L add call chains and branches to the recording's own samples" {
	need_pt
	make_trace "PtStream(psb_period=0)" <<-END
		clock = Event(IP | TID | TIME | CPU | IDENTIFIER, ids=[2])
		stream.records.insert(0, clock.attr())
		depth = deepest = 0
		for at, step in enumerate(run.steps):
		    depth += {"call": 1, "return": -1}.get(step.kind, 0)
		    deepest = max(deepest, depth << 32 | at + 1)
		at = deepest % 2**32
		stream.trace(100, run.steps[:at])
		stream.interrupt(run.steps[at])
		stream.records.append(clock.sample(100, time=stream.time + 10, ip=run.steps[at].ip))
		stream.trace(100, run.steps[at:])
	END
	pdecode -q --itrace=G60L5 a.pipe >out
	pdump -q --no-inline -F ip,sym out >stack
	between 55 "$(grep -c descend stack)" 60
	[ "$(pdump -q -G -F brstack out | wc -w)" = 5 ]
}

@test "Intel BTS gives the true branches, and reports lost ones" {
	need_x86
	need perf
	make_trace "BtsStream()"
	is_exact
	agrees_with_perf b tid,event,ip,addr "$BUT_THE_ENDS"
	make_trace "BtsStream()" <<-END
		for piece in pieces:
		    stream.trace(100, piece)
		    stream.publish(TRUNCATED)
		    stream.truth.append("error 8\n")
		stream.delay_payloads()
	END
	is_exact
}

@test "ETMv4 in frames and ETE without give the true branches and instruction count" {
	need_arm64
	need perf
	for options in "" ete=True timed=False,per_cpu=False; do
		make_trace "EtmStream($options)"
		is_exact
		agrees_with_perf b tid,ip,addr "$BUT_THE_ENDS"
	done
	pdecode -q --itrace=i1i a.pipe | pcheck --json >summary
	grep -qx "instructions $(jq .samples summary)" a.pipe.truth
	pdecode -q --itrace=i50ig a.pipe | pdump -q --format folded --no-inline >stacks
	grep -q ';main;middle;leaf ' stacks
}

@test "CoreSight follows two processes, lost spans, late payloads and hardware trace ids" {
	need_arm64
	for options in "" ete=True timestamps=True; do
		make_trace "EtmStream($options)" <<-END
			stream.start(200, run)
			stream.TRACE_ID = 0x22
			stream.switch_to(100)
			stream.side(HW_ID, words(0x22))
			for number, piece in enumerate(pieces):
			    stream.trace(100, piece)
			    stream.trace(200, piece)
			    stream.publish(TRUNCATED * (number == 3))
			    stream.truth += ["error 8\n"] * (number == 3)
			stream.delay_payloads()
			stream.TRACE_ID = 0x10
		END
		is_exact
	done
	# Each piece is dated by the timestamp that follows it.
	[ "$(pdump -q --ns -F time decoded.pipe | sort -u | wc -l)" -ge "$(grep -c syscall a.pipe.truth)" ]
}

@test "overlapping CoreSight snapshots are decoded once" {
	need_arm64
	make_trace "EtmStream()" <<-END
		stream.snapshot, starts = True, [0, 0]
		for piece in pieces:
		    stream.trace(100, piece)
		    stream.publish()
		    del stream.records[-4:]
		    end = len(stream.data)
		    stream.side(AUX, words(end, end - starts[-1], OVERWRITE))
		    stream.payload(starts[-2], stream.data[starts[-2]:])
		    starts.append(end)
	END
	is_exact
}

@test "ETMv3 and PTM are followed through Thumb code" {
	need_opencsd
	for protocol in "0x410cf250, b'\xe4\x84'" "0x411cf312, b'\x84\x84\x86\x84'"; do
		generate <<-END
			identity, atoms = $protocol
			# movs; 1: add.w; subs; bne 1b; bl 2f; nop; 2: bx lr
			code = bytes.fromhex("0320 01f10101 0138 fbd1 00f001f8 00bf 7047")
			header = b"\x7fELF\1\1\1" + struct.pack("<9xHHI16xH10x", 2, 40, 1, 52)
			open("app", "wb").write(header.ljust(256, b"\0") + code)
			stream = EtmStream()
			stream.info = lambda: (3, 1, PMU << 32 | 1, 0, 0x3030303030303030, 0, 4, 0, 0x10, 0, identity)
			stream.start(100, Run("app", [], [(0x10000, 4096, "$PWD/app", 0)]))
			stream.switch_to(100)
			address = struct.pack("<I", 0x10101)
			sync = b"\x21" + address if identity >> 8 & 15 == 2 else address + b"\x21"
			stream.packets += bytes(5) + b"\x80\x08" + sync + atoms
			stream.write("a.pipe")
		END
		decoded | diff - <(printf '%s\n' "100 0 10100 start" "100 10108 10102 jcc"{,} \
			"100 1010a 0 0x203" "instructions 11")
		pdecode -q --itrace=i2i a.pipe | pdump -q -F ip | xargs >ips
		[ "$(cat ips)" = "10102 10108 10106 10102 10108" ]
	done
}

@test "Arm SPE and s390 cpumsf give the samples that the corpus lists" {
	need_shared
	need perf
	made=$SHARED/trace-corpus/made
	for name in spe spe-v2 spe-generic; do
		pdecode "$made/$name.pipe" |
			perf script -i - --ns -F tid,cpu,time,event,addr,data_src,weight,ip | squeeze |
			diff - "$made/${name%-v2}.txt"
	done
	pdecode "$made/cpumsf.pipe" | pdump -q -F tid,ip | squeeze >got
	[ "$(grep -c '^100 ' got)" = 42 ]
	[ "$(sed -n '1p; 2p; 22p' got | xargs)" = "100 1000000 100 1000004 100 1001000" ]
}

@test "real Intel PT gives the addresses, events and times that stock perf finds" {
	need_shared
	need_pt
	need perf
	for name in intel_pt:12198 piped.intel_pt:12030; do
		cp "$SHARED/corpus/quipper/perf.data.${name%:*}-4.14" a.pipe
		# In the kernel, the instruction at which a thread gives way to the next is not recorded.
		agrees_with_perf qi tid,event,ip '/ ffff/ s/^ *[0-9]*//'
		[ "$(grep -c instructions: ours.txt)" = "${name#*:}" ]
		agrees_with_perf qb event,ip
		agrees_with_perf p time,event 's/...:/:/' # to the microsecond
		[ "$(grep -c psb: ours.txt)" = 10 ]
	done
	# The instructions of the recorded program, whose operands do not matter.
	cc -nostdlib -static -x assembler - -o hello <<-'END'
		.globl _start
		_start: mov $1,%eax; mov $1,%edi; movabs $0,%rsi; mov $1,%edx; syscall
		mov $60,%eax; mov $0,%edi; syscall
	END
	real=$SHARED/trace-corpus/dynamorio/hello
	pdecode -q --symfs . --itrace=be "$real.pipe" | perf script -i - --ns -F time,ip,addr >got
	grep branches "$real.txt" | paste got - | tr -d : >both
	[ "$(awk '$2 == $(NF - 2) && $4 == $NF && ($1 - $6) ^ 2 < 1e-17' both | wc -l)" = 6 ]
}

@test "real CoreSight trace without its code is an error, and so is lost or missing trace" {
	need_shared
	need_opencsd
	cd "$SHARED/trace-corpus/simpleperf"
	for case in "etm:etm_test_loop was not found" "kernel:trace lost: 2" \
		"with_unformatted_trace:etm_test_loop was not found" "with_missing_aux_data:no trace to decode"; do
		run -0 pdecode -q -o "$BATS_TEST_TMPDIR/out" "perf_${case%%:*}.data"
		[[ $output == *"${case#*:}"* ]]
		pcheck -q "$BATS_TEST_TMPDIR/out"
	done
}

@test "what cannot be decoded is refused with the reason" {
	need_pt
	generate <<-END
		def variant(name, change):
		    stream = PtStream()
		    stream.switch_to(100)
		    stream.begin(0x1000)
		    words = list(stream.info())
		    stream.info = lambda: words
		    change(stream, words)
		    stream.write(name)
		def set_attr(stream, at, bit):
		    data = bytearray(stream.event.bytes)
		    data[at + bit // 8] |= 1 << bit % 8
		    stream.event.bytes = bytes(data)
		variant("pebs", lambda stream, words: set_attr(stream, 40, 31))
		variant("events", lambda stream, words: (set_attr(stream, 8, 31), words.append(1)))
		variant("ptt", lambda stream, words: words.__setitem__(0, 6))
		variant("future", lambda stream, words: words.__setitem__(0, 99))
		variant("short", lambda stream, words: words.__delitem__(slice(5, None)))
		variant("guest", lambda stream, words: stream.put(b"\x02\x43\x01" + bytes(5)))
	END
	for case in pebs:PEBS "events:event trace" "ptt:pdump -D" "future:kind 99" short:malformed; do
		run -1 pdecode -o out "${case%%:*}"
		[[ $output == *"${case#*:}"* ]]
	done
	run -0 pdecode -o out guest
	[[ $output == *"trace of virtual machines is left out"* ]]
	for letters in o I k g0 g2000 e-x s i99999999999999999999; do
		run -2 pdecode --itrace=$letters -o out guest
	done
	run -0 pdecode --itrace=bM -o out guest
	[[ $output == *"letter M of --itrace does not apply to Intel PT"* ]]
}

@test "a stream without trace passes unchanged, with a warning" {
	run -0 pdecode "$FIXTURES/demo.pipe" -o out
	[[ $output == *"no hardware trace"* ]]
	generate "$FIXTURES/demo.pipe" <<-END
		import subprocess
		subprocess.run(["pz", "-d", "-o", "plain", sys.argv[1]], check=True)
		kinds = ATTR, SAMPLE, MMAP2, COMM, FINISHED_ROUND
		assert read("out", *kinds) == read("plain", *kinds) != []
	END
}

@test "a cut stream gives what it holds and exits 3; a full disk exits 1" {
	need_pt
	make_trace "PtStream()" <<-END
		for piece in pieces:
		    stream.trace(100, piece)
		    stream.publish()
	END
	head -c -300 a.pipe >cut.pipe
	run -3 pdecode -q --itrace=b cut.pipe -o out
	python3 "$ROOT/tests/lib/hwtrace.py" out | sed '$d' >got
	(($(wc -l <got) > 100))
	head -n "$(wc -l <got)" a.pipe.truth | diff - got
	run -3 pcheck out
	run -1 pdecode -q --itrace=b a.pipe -o /dev/full
	TMPDIR=/nonexistent run -1 pdecode -q a.pipe -o out
}

@test "memory does not grow with the trace" {
	need_pt
	need_plain_build
	python3 "$ROOT/tests/lib/hwtrace.py" "$STEPS" small.pipe 300
	python3 "$ROOT/tests/lib/hwtrace.py" "$STEPS" large.pipe 6000
	(($(peak_kib pdecode -q large.pipe) < $(peak_kib pdecode -q small.pipe) + 6000))
}

@test "the stored form of decoded branches stays readable" {
	pdump -q -F flags,ip,addr,insn "$FIXTURES/branches-v1.pipe" | squeeze | uniq >got
	diff got - <<-END
		tr strt 0 => 401630
		call 40164b => 4029a0 insn: 67 e8 4f 13 00 00
		jcc 4029e9 => 4029e0 insn: 75 f5
	END
}

@test "built without libipt and OpenCSD, pdecode names the library that a trace needs" {
	need_plain_build
	cc -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -iquote "$ROOT/lib" -c "$ROOT/lib/decode/decode.c"
	# shellcheck disable=SC2046
	cc "$BUILD/filters/pdecode.o" decode.o "$BUILD/libperfpipe.a" -o without -liberty -lm \
		$(pkg-config --libs libzstd zlib libdw libelf) $(pkg-config --silence-errors --libs libdeflate)
	run -1 ./without -o out "$ROOT/tests/fuzz/findings/pdecode/pt"
	[[ $output == *"Intel PT needs libipt"* ]]
	run -1 ./without -o out "$ROOT/tests/fuzz/findings/pdecode/ete"
	[[ $output == *"CoreSight needs OpenCSD"* ]]
	./without "$ROOT/tests/fuzz/findings/pdecode/spe" | pcheck
}
