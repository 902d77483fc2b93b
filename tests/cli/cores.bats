#!/usr/bin/env bats
# The CPU cores of builds and intervals.

load ../lib/common

setup() {
	common_setup
	need jq
	export TZ=UTC
}

# usage: write_samples FILE START VERSION SECONDS_APART PERIOD_MS COUNT
write_samples() {
	generate <<-END
		import dated, perfstream as ps
		event = ps.Event(ps.IP | ps.TID | ps.TIME | ps.PERIOD)
		write('$1', event.attr(), dated.clock(dated.BOOTED, $(date -d "2026-03-01 $2" +%s)), dated.labels(version='$3'), event.comm(7, 'api'),
		      *[event.sample(pid=7, time=dated.BOOTED + i * $4 * 10**9, ip=0x1000, period=$5 * 10**6) for i in range($6)])
	END
}

@test "--cores shows the slower version, although the other has more samples" {
	mkdir spool
	write_samples spool/a 03:00 1 1 250 600
	write_samples spool/b 03:10 2 1 750 100
	[ "$(preport -q --cores --sort 'comm, label:version' --json spool |
		jq -r '.events[0].rows[] | .["label:version"], .start[11:16], (.cores * 20 | round)' | xargs)" = \
		"1 03:00 5 2 03:10 15" ]
}

@test "a time series has --top rows for each interval, and warns once of a key that no piece has" {
	mkdir spool
	write_samples spool/a 03:00 1 1 250 120
	write_samples spool/b 03:00 2 1 750 120
	[ "$(preport -q --every 1m --top 1 --sort label:version --json spool |
		jq -r '.events[0].rows[]["label:version"]' | xargs)" = "2 2" ]
	preport --sort cgroup,label:verison spool 2>log >/dev/null
	[ "$(grep -c -e --all-cgroups log)" = 1 ]
	grep -q "no input has a label named verison" log
}

@test "a long wait is one waiting thread in each interval that it lasted" {
	need_recording
	pcap-record -q --off-cpu -o waits -- sleep 1 || skip "off-CPU time cannot be recorded here"
	preport -q --every 100ms -e offcpu-time --json waits >series
	jq -e '.events[0].rows | map(.cores) | max < 1.01 and (map(select(. > 0.99)) | length) >= 9' series
	[ "$(jq -c '.events[0] | [.samples, .period]' series)" = \
		"$(preport -q -e offcpu-time --json waits | jq -c '.events[0] | [.samples, .period]')" ]
}
