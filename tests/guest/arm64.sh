#!/bin/sh
# shellcheck disable=SC2016 # $arg1 is the recorder's
step default pcap-record -- spin 0.3
step alias pcap-record -e armv8_pmuv3/cpu_cycles,period=500000/u -- spin 0.3
step group pcap-record -e '{cycles,instructions}:S' -- spin 0.1
step counted pcap-record --stat -- spin 0.1
step list pcap-record --list hw
step absent pcap-record -e LLC-loads true
step probes pcap-record -e 'sdt:markers:demo:operands arg2:string' \
	-e 'uprobe:markers:greet $arg1:s32 $arg2:string $arg9:u8' \
	-e 'kprobe:do_sys_openat2 file=$arg2:ustring' -- sh -c 'markers </script'
grep -c ' sve ' /proc/cpuinfo >sve
step clock pcap-record -e cpu-clock -F 499 --call-graph dwarf,max -- spin 0.1
step traced pcap-record -e sched:sched_process_exec --call-graph dwarf -- spin 0.01
step waits pcap-record --off-cpu -- sleep 0.1
sysctl -qw kernel.perf_event_paranoid=2
step unprivileged as_nobody pcap-record -g -- spin 0.1

show default event,ip,sym
perf report -i - --stdio --sort sym <alias.pipe >alias.txt
show group event,period
show probes trace:trace
show unprivileged event,ip,sym
perf script -i - <counted.pipe >counted.txt
both default
both dwarf --call-graph dwarf
both events -e cycles:u,r11,armv8_pmuv3/event=8,long/ -g
