#!/usr/bin/env bats
# The attrs that pcap-record opens, beside stock perf's. Both run on a pretended PMU.

load ../lib/common
load ../lib/events

setup() {
	common_setup
	need_recording
	need_root
	[[ $(perf --version) == 'perf version 6.1.'* ]] || skip "the attrs follow perf 6.1"
}

ours() {
	as_kernel pmu pcap-record -q "$@" -- true | attrs
}

theirs() {
	as_kernel pmu perf_record "$@" -- true | attrs
}

# Only we ask for build ids. perf is told to leave BPF out, since it would watch the whole system.
comparable() {
	sed 's/, build_id: 1//; s/, bpf_event: 1//'
}

same_attrs() {
	ours "$@" | comparable >ours.txt
	theirs "$@" >theirs.txt
	[ -s theirs.txt ]
	diff theirs.txt ours.txt || fail "with $*"
}

same_events() {
	same_attrs "${@/#/--event=}"
	[ "$(wc -l <ours.txt)" -ge $# ]
}

@test "generic, cache and raw events match perf's" {
	same_events cycles cpu-cycles instructions cache-references cache-misses branches \
		branch-instructions branch-misses bus-cycles stalled-cycles-frontend idle-cycles-backend \
		ref-cycles cpu-clock task-clock faults page-faults cs context-switches migrations \
		minor-faults major-faults alignment-faults emulation-faults cgroup-switches bpf-output \
		L1-dcache-loads L1-dcache-load-misses L1-dcache-prefetch-misses L1-icache-misses \
		LLC-stores LLC-store-misses dTLB-load-misses iTLB-loads branch-load-misses \
		node-prefetches l1d-write-miss r1a8 r20000038f
}

@test "modifiers match perf's" {
	same_events cycles:{u,k,h,uk,G,H,GH,uG,I,p,pp,ppp,P,upp,kP,D,e} LLC-loads:u r1a8:kp
}

@test "per-event terms match perf's" {
	same_events cycles/call-graph=dwarf,stack-size=1024/ cycles/period=5000/ cycles/freq=50/u \
		cs/time=0/ cycles/name=mine/ cycles/call-graph=fp/ cycles/call-graph=lbr/ \
		cycles/max-stack=5/ cycles/no-inherit/ cycles/branch_type=any_call/ \
		cycles/config1=7,config2=0x10/ software/config=2/
	same_attrs -g -c 7 -e cycles/call-graph=no/,cs/freq=99/,faults
}

@test "breakpoints match perf's" {
	same_events mem:0x1000 mem:0x1000/8:w mem:4096/1:rw mem:0x1000:x mem:0x1000:w:u
}

@test "groups and leader sampling match perf's" {
	same_events '{cycles,instructions}' '{cycles:k,faults}:u' '{cycles,cs}:D' '{cs,faults}:W'
	same_events '{cycles,instructions,faults}:S'
}

@test "tracepoints and their globs match perf's" {
	need_tracepoints
	ours -e 'raw_syscalls:*,cpu-clock' | comparable | sort >ours.txt
	theirs -e 'raw_syscalls:*,cpu-clock' | sort >theirs.txt
	[ "$(wc -l <theirs.txt)" = 3 ]
	diff theirs.txt ours.txt
}

@test "sampling options match perf's" {
	local options
	for options in '-F 99 -g' '-c 1000 -d -W' '--call-graph dwarf' '--call-graph dwarf,4097 -b' \
		'--call-graph fp,10 -j u,any_call,save_type' '--call-graph lbr --no-inherit' \
		'--sample-cpu -k monotonic_raw -j k,cond' '--switch-events --namespaces --all-cgroups' '-D 1'; do
		# shellcheck disable=SC2086 # the options are to be split
		same_attrs -e cycles $options
	done
}

@test "the default event is cycles at the best precision there is" {
	as_kernel 'pmu precise1' pcap-record -- true 2>notices | attrs >ours.txt
	grep -q '^size: .*precise_ip: 1,.*build_id: 1' ours.txt
	[ ! -s notices ]
}

@test "counters match perf stat's" {
	local events='cycles:u,task-clock,{cs,faults}'
	as_kernel pmu pcap-record --stat -e "$events" -- true | attrs >ours.txt
	as_kernel pmu perf stat record -e "$events" -- true | attrs >theirs.txt
	[ "$(wc -l <theirs.txt)" = 4 ]
	diff theirs.txt ours.txt
}

core_formats=('format/event=config:0-7,32-35' format/umask=config:8-15 format/inv=config:23
	format/cmask=config:24-31 format/ldlat=config1:0-15 events/cpu-cycles=event=0x3c
	'events/mem-loads=event=0xcd,umask=0x1,ldlat=3')

@test "a vendor's formats and aliases match perf's" {
	add_pmu cpu 4 "${core_formats[@]}"
	add_pmu vendor 33 format/event=config:0-15 format/chip=config2:4-7 'events/hits=event=9,chip=?'
	same_events cpu/event=0x28f,umask=3/ cpu/event=0xa8,umask=1,inv,cmask=1,name=lsd/upp \
		cpu/mem-loads/P cpu/cpu-cycles,period=1000/ cpu/r1a8/ cpu/config=0x1234,config1=5/ \
		vendor/hits,chip=2/ vendor/event=0x1234/k
}

@test "a term replaces an alias's value" {
	add_pmu cpu 4 "${core_formats[@]}"
	ours -e cpu/ldlat=4,mem-loads/,mem-loads/ldlat=8/,MEM-LOADS >ours.txt
	[ "$(grep -o 'config1 }: 0x[0-9]*' ours.txt | cut -d' ' -f3 | xargs)" = '0x4 0x8 0x3' ]
}

hybrid() {
	[ "$(nproc)" -gt 1 ] || skip "needs two CPUs"
	add_pmu cpu_core 4 cpus=0 "${core_formats[@]}"
	add_pmu cpu_atom 8 cpus=1 "${core_formats[@]}"
}

@test "hybrid events match perf's" {
	hybrid
	local events=cycles,instructions:u,r1a8,LLC-loads,cpu_atom/cycles/,cpu_core/mem-loads/,cs
	# The last is the dummy, which perf starts before the exec.
	ours -e $events | sed '$d' | sort >ours.txt
	theirs -e $events | sed '$d' | sort >theirs.txt
	[ "$(wc -l <theirs.txt)" = 11 ]
	diff theirs.txt ours.txt
}

@test "a hybrid group becomes one for each kind of core, on its own CPUs" {
	hybrid
	as_kernel pmu pcap-record -vv -e '{cycles,instructions,cs}:S' -- true 2>&1 >/dev/null |
		sed -n 's/.*opened \(.*\): .* cpus=/\1 /p' | sort >groups
	diff groups - <<-EOF
		cpu_atom/cycles/ 1 leader=0
		cpu_atom/instructions/ 1 leader=0
		cpu_core/cycles/ 0 leader=3
		cpu_core/instructions/ 0 leader=3
		cs 0 leader=3
		cs 1 leader=0
	EOF
}

@test "an uncore name means every instance, with its unit" {
	local number
	for number in 0 1; do
		add_pmu uncore_imc_$number 2$number cpumask=0 format/event=config:0-7 \
			events/cas_count_read=event=4 events/cas_count_read.unit=MiB
	done
	add_pmu uncore_imc_free_running_0 30 cpumask=0 format/event=config:0-7
	as_kernel pmu pcap-record --stat -e imc/cas_count_read/,'*imc_1/event=5/' -- true >stream
	paste -d' ' <(names <stream) <(attrs <stream | sed 's/, size: [0-9]*//; s/, read_format.*//') >ours.txt
	diff ours.txt - <<-EOF
		uncore_imc_0/cas_count_read/ type: 20, config: 0x4
		uncore_imc_1/cas_count_read/ type: 21, config: 0x4
		*imc_1/event=5/ type: 21, config: 0x5
	EOF
	grep -aq MiB stream
}

intel_pmu() {
	add_pmu cpu 4 "${core_formats[@]}" events/slots=event=0,umask=4 \
		events/topdown-retiring=event=0,umask=0x80 events/topdown-fe-bound=event=0,umask=0x82 \
		events/mem-loads-aux=event=3,umask=0x82
}

@test "under slots and mem-loads-aux the second member samples, as in perf" {
	intel_pmu
	same_events '{slots,cycles,topdown-retiring}:S'
	same_events '{cycles,slots,topdown-retiring}:S'
	same_events '{cpu/mem-loads-aux/,cpu/mem-loads/pp}:S'
	same_events '{cpu/mem-loads-aux/,cpu/mem-loads/pp}'
}

# layout OPTION...: each event's name and the index of its leader.
layout() {
	as_kernel pmu pcap-record -vv "$@" -- true 2>&1 >/dev/null |
		sed -n 's/.*opened \([^:]*\):.* leader=\([0-9]*\)$/\1:\2/p; t; s/.*opened \([^:]*\):.*/\1/p' | xargs
}

@test "topdown events are put under slots" {
	intel_pmu
	[ "$(layout --stat -e topdown-retiring,cs,slots,topdown-fe-bound)" = \
		'slots:0 topdown-retiring:0 topdown-fe-bound:0 cs' ]
	[ "$(layout --stat -e cs -e '{cycles,topdown-retiring},topdown-fe-bound,faults')" = \
		'cs slots:1 cycles:1 topdown-retiring:1 topdown-fe-bound:1 faults' ]
	ours -e '{topdown-retiring,cycles}:S' | grep -n sample_freq | grep -v config: | grep '^3:'
}

@test "precise samples with a fixed period are not left to be batched" {
	[ "$(uname -m)" = x86_64 ] || skip "only Intel's driver batches them"
	ours -e cycles:pp,instructions -c 100000 >ours.txt
	[ "$(grep -n wakeup_events ours.txt | cut -d: -f1)" = 1 ]
}
