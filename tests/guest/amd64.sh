#!/bin/sh
# shellcheck disable=SC2016 # $arg2 is the recorder's
two_spins='taskset 1 spin 1 0 & taskset 2 spin 1 100; wait'
opens='cat /script /no/such/file >/dev/null 2>&1; true'

step all pcap-record -a -e cpu-clock -F 999 -- sh -c "$two_spins"
step cpu1 pcap-record -C 1 -e cpu-clock -F 999 -- sh -c "$two_spins"
step kprobe pcap-record -e 'kprobe:do_sys_openat2 file=$arg2:ustring at=%rdi:s32' \
	-e 'kretprobe:do_sys_openat2 $retval:s32' -- sh -c "$opens"
step misspelt pcap-record -e kprobe:do_sys_opnat2 true
step forbidden pcap-record -e kprobe:do_int3 true
step marker pcap-record -e sdt:markers:demo:guarded -- markers 1000
cat /proc/mounts >mounts

mount -t tracefs tracefs /sys/kernel/tracing
cat /sys/kernel/tracing/kprobe_events /sys/kernel/tracing/uprobe_events >probes.after-exit
echo 'p:other/probe vfs_read' >>/sys/kernel/tracing/kprobe_events
step killed pcap-record -e kretprobe:vfs_write -- sh -c 'kill -KILL $PPID'
cat /sys/kernel/tracing/kprobe_events >probes.after-kill
pcap-record -q true >/dev/null
cat /sys/kernel/tracing/kprobe_events >probes.after-next

sysctl -qw kernel.perf_event_paranoid=3
step paranoid3 as_nobody pcap-record true
sysctl -qw kernel.perf_event_paranoid=2
step paranoid2 as_nobody pcap-record -a true
sysctl -qw kernel.perf_event_paranoid=0
step paranoid0 as_nobody pcap-record -a -e cpu-clock true

show all cpu,ip,sym
show cpu1 cpu,ip,sym
show kprobe trace:trace
show marker trace:trace
both all -a -e cpu-clock
both cpu1 -C 1 -e cpu-clock -c 100000

sysctl -qw kernel.perf_event_max_sample_rate=1000
step slow pcap-record -e cpu-clock true
