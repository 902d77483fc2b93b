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

# The second time, the CPU is back before the recorder can have seen it gone.
cat >/tmp/replug <<'END'
for name in first second; do
	seen=$(grep -c 'opened again' hotplug.err)
	echo 0 >/sys/devices/system/cpu/cpu1/online
	[ $name = second ] || sleep 0.3
	echo 1 >/sys/devices/system/cpu/cpu1/online
	for _ in $(seq 100); do
		[ "$(grep -c 'opened again' hotplug.err)" -lt $((seen + 2)) ] || break
		sleep 0.1
	done
	cp /bin/spin /tmp/$name
	taskset 2 /tmp/$name 0.3 0
done
END
step hotplug pcap-record -v -a -e cpu-clock -F 999 -- sh /tmp/replug
show hotplug comm,cpu,ip,sym
echo 0 >/sys/devices/system/cpu/cpu1/online
step latecomer pcap-record -a -e cpu-clock -F 99 -- sh -c 'echo 1 >/sys/devices/system/cpu/cpu1/online'

# Stock perf records beside us, and we beside a stock perf that asks the kernel for build ids.
step beside pcap-record -a -e cpu-clock -F 99 -- \
	sh -c 'perf record -q -e cpu-clock -o /tmp/plain spin 0.2 && perf script -i /tmp/plain -F ip,sym >beside.txt'
step leaked perf record -q -a --buildid-mmap -e cpu-clock -F 99 -o /tmp/leaking -- \
	sh -c 'perf record -q -e cpu-clock -o - spin 0.2 >victim.pipe'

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
