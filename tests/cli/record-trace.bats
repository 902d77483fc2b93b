#!/usr/bin/env bats
# Recording hardware trace, against a made-up sysfs tree and ring (tests/programs/trace_pmu.c).

load ../lib/common
load ../lib/streams
load ../lib/events

setup() {
	common_setup
	need_recording
	export SYSFS_PATH=$PWD/sys TRACE_DONE=$PWD/done
	"$BATS_TEST_DIRNAME/../lib/trace_sysfs.py" sys intel_pt intel_bts arm_spe_0 cs_etm cpum_sf hisi_ptt0_2
}

record() {
	local library
	library=$(program trace_pmu -D_GNU_SOURCE -shared -fPIC) || return
	LD_PRELOAD=$library ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0 pcap-record "$@"
}

# record_bytes SIZE CHUNK OPTION...: the PMU writes trace.bin, and the stream's payloads go to got.bin.
record_bytes() {
	python3 -c "import random; open('trace.bin', 'wb').write(random.Random(1).randbytes($1))"
	TRACE_FILE=trace.bin TRACE_CHUNK=$2 record "${@:3}" -o out.pipe -- \
		timeout 20 sh -c 'until [ -e done ]; do sleep 0.02; done'
	pcheck -q out.pipe
	generate <<<'open("got.bin", "wb").write(b"".join(r[48:] for r in contents(open("out.pipe", "rb").read(), AUXTRACE)))'
}

# The trace event's attr, as perf evlist prints it but a field to a line.
our_attr() {
	record "$@" -- true | attrs | sed -n '1s/, \([a-z{]\)/\n\1/gp' | tr -d ':'
}

@test "the attr of Intel PT is the one that perf record would open" {
	need perf
	grep -q GenuineIntel /proc/cpuinfo || skip "perf sets Intel PT up only on an Intel CPU"
	fields='^(type|config|sample_type|freq|exclude_|inherit|enable_on_exec|aux_watermark|sample_id_all)'
	for options in '-e intel_pt//u' '-e intel_pt/cyc,mtc=0,psb_period=5/u -m ,64 -g' '-S -e intel_pt/config=5/u'; do
		# shellcheck disable=SC2086
		perf record -vv $options -o /dev/null true >perf.txt 2>&1 || true
		awk '/^perf_event_attr/ { n++ } n == 1 { $1 = $1; print }' perf.txt | grep -E "$fields" >expected
		# shellcheck disable=SC2086
		our_attr $options | grep -E "$fields" | diff expected -
	done
}

@test "each PMU gets its defaults, and perf reads the words that describe it" {
	need perf
	while IFS='|' read -r options config words; do
		# shellcheck disable=SC2086
		record $options -o out.pipe -- true
		attrs <out.pipe >attrs.txt
		grep -Eq "$config" attrs.txt || fail "$options: $(cat attrs.txt)"
		pconv out.pipe -o out.data
		perf report -D -i out.data 2>&1 | tr -s ' \t\n' ' ' >dump.txt
		grep -Eq "$words" dump.txt || fail "$options: no '$words'"
	done <<-'END'
		-e intel_pt//u|config: 0x300e601.*|PMU Type 40 Time Shift 10 Time Mul[a-z]* 333 Time Zero 7 Cap Time Zero 1 TSC bit 0x400 NoRETComp bit 0x800 Have sched_switch 2 Snapshot mode 0 Per-cpu maps 1 MTC bit 0x200 MTC freq bits 0x3c000 TSC:CTC numerator 308 TSC:CTC denominator 2 CYC bit 0x2 Max non-turbo ratio 37
		-e intel_bts//u --per-thread -Se|type: 41|PMU Type 41 Time Shift 10 .* Snapshot mode 1
		-e arm_spe/load_filter/u|config: 0x200000001, .* }: 1024,|AUXTRACE_INFO type: 4 PMU Type 42
		-e arm_spe_0//u -c 5000|config: 0x1, .* }: 5000,|AUXTRACE_INFO type: 4
		-e cs_etm/@tmc_etr0/u|config: 0x10004000,.* 0xb07b5fc1|CPU 0 NR_TRC_PARAMS 8 TRCCONFIGR 840 TRCTRACEIDR 10 TRCIDR0 28000ea1
		-e cpum_sf/SF_CYCLES_BASIC_DIAG/u|config: 0xbd000,.* freq: 1|AUXTRACE_INFO type: 5
	END
}

@test "HiSilicon PTT asks for its terms, on the PMU's CPU" {
	# No PMU has this type, so the first open fails and nothing is recorded.
	run -125 pcap-record -vv -a -e hisi_ptt0_2/filter=0x80001,type=1,direction=1,format=1/ -o out.pipe true
	[[ ${lines[0]} = *"type = 45"*"config = 0x101180001"*" cpus=0" ]]
}

@test "every byte of trace reaches the stream, across the end of the area" {
	record_bytes 80000 3000 -e intel_pt//u -m ,2
	cmp trace.bin got.bin
}

@test "pdecode and perf find the same samples in recorded trace" {
	need perf
	TRACE_FILE=$BATS_TEST_DIRNAME/../fuzz/findings/trace_packets/spe TRACE_CHUNK=128 \
		record -e arm_spe//u -o out.pipe -- timeout 20 sh -c 'until [ -e done ]; do sleep 0.02; done'
	pconv out.pipe -o out.data
	perf script -i out.data --itrace=i1i --ns -F tid,time,ip 2>/dev/null >expected
	[ "$(wc -l <expected)" = 6 ]
	pdecode -q --itrace=i1i out.pipe | pdump -q --ns -F tid,time,ip | diff expected -
}

@test "a full area is reported with its count, and tracing goes on" {
	run -0 record_bytes 50000 10000 -e intel_pt//u -m ,2
	[[ $output = *"lost hardware trace after 5 of 5 spans because the AUX area was full"* ]]
	for start in 0 10000 20000 30000 40000; do dd if=trace.bin bs=8192 count=1 skip=$start iflag=skip_bytes status=none; done |
		cmp - got.bin
}

@test "a snapshot holds the newest trace, whether or not the area has wrapped" {
	for case in '3000 3000 e' '50000 8192 e' '50000 1024 e1K'; do
		read -r written kept option <<<"$case"
		rm -f 'done'
		record_bytes "$written" 3000 -e intel_pt//u -m ,2 "-S$option"
		tail -c "$kept" trace.bin | cmp - got.bin
	done
	run -0 record -e intel_pt//u -o out.pipe -S true
	[[ $output = *"no snapshot was asked for"* ]]
}

@test "SIGUSR2 takes a snapshot, and the next one does not repeat it" {
	seq 1000 | head -c 3000 >trace.bin || true
	# shellcheck disable=SC2016 # for the inner shell
	TRACE_FILE=trace.bin TRACE_CHUNK=1000 record -e intel_pt//u -Se -o out.pipe -- timeout --foreground 20 sh -c '
		until [ -e done ]; do sleep 0.02; done
		kill -USR2 "$(awk "/^PPid/ { print \$2 }" /proc/$PPID/status)"
		until pdump -q --format json out.pipe 2>/dev/null | grep -q \"auxtrace\"; do sleep 0.02; done'
	[ "$(pdump -D out.pipe | grep -c 'PERF_RECORD_AUXTRACE size: 0xbb8 offset: 0 ')" = 1 ]
	[ "$(pdump -D out.pipe | grep -c 'PERF_RECORD_AUXTRACE ')" = 1 ]
}

@test "address filters name functions, which become offsets in the file" {
	echo 'int f(int x) { return x + 1; } int main(void) { return f(-1); }' | cc -x c -fPIE -pie - -o prog
	read -r f size _ < <(nm -S prog | grep ' f$')
	read -r main _ < <(nm prog | grep ' main$')
	run -0 record -e cs_etm//u --filter 'filter f @ prog, tracestop 0x10/32@./prog start main @ prog' -o out.pipe ./prog
	path=$(realpath prog)
	[ "${lines[0]}" = "$(printf 'filter: filter %#x/%#x@%s,stop 0x10/0x20@%s,start %#x@%s' \
		"0x$f" "0x$size" "$path" "$path" "0x$main" "$path")" ]
	refuses 'has no function g' record -e intel_pt//u --filter 'filter g @ prog' true
	refuses 'at most 2 address filters' record -e intel_pt//u --filter 'filter 1/1 filter 2/1 filter 3/1' true
	refuses 'is empty' record -e intel_pt//u --filter 'filter main / f @ prog' true
}

@test "what trace cannot do is refused with the reason" {
	refuses 'choose among 0 1 2 3 4 5' record -e intel_pt/psb_period=9/u true
	refuses 'add --per-thread' record -e intel_bts//u true
	refuses 'only one event' record -e intel_pt//u -e cs_etm//u true
	refuses 'leave out -k' record -e intel_pt//u -k monotonic true
	refuses 'no sink' record -e cs_etm/@nowhere/u true
	refuses 'add -a' record -e hisi_ptt0_2/filter=1/ true
	refuses 'is for hardware trace' record -e cpu-clock -m 8,8 true
}

@test "--per-thread samples a command without a ring for each CPU" {
	pcap-record --per-thread -e page-faults:u -c 1 -- true | pdump -F comm >comms
	grep -q true comms
}
