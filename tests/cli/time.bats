#!/usr/bin/env bats
# The time of day, labels, folders of pieces, and the reports that use them.
# shellcheck disable=SC2030,SC2031 # each test sets its own TZ

load ../lib/common

# usage: dated FILE DATE SECONDS [PYTHON ARGUMENTS]
dated() {
	generate <<<"import dated; write('$1', *dated.stream($(date -d "$2" +%s), $3, ${4-}))"
}

samples() {
	preport --json "$@" | jq '[.events[].samples] | add // 0'
}

times_of_day() {
	pdump -F tod "$@"
}

@test "a recording's times of day are right within 10 ms, however it was made" {
	need_recording
	local work='import time
for _ in range(3):
    before = time.time_ns()
    open("/proc/self/comm", "w").write("mark"); print(before, time.time_ns(), file=open("marks", "a"))
    time.sleep(0.02)'
	for options in "" "-k monotonic" --overwrite; do
		rm -f marks
		# shellcheck disable=SC2086
		pcap-record -q $options -e cpu-clock -F 999 -o in.pipe -- /usr/bin/python3 -Sc "$work"
		pdump --format json in.pipe >records
		offset=$(python3 -c 'import json
print(next(r["time_of_day"] - r["time"] for r in map(json.loads, open("records")) if r["type"] == "sample"))')
		jq 'select(.type == "comm" and .comm == "mark") | .time' records | paste - marks >pairs
		[ "$(wc -w <pairs)" = 9 ]
		while read -r time before after; do
			((time + offset > before - 10000000))
			((time + offset < after + 10000000))
		done <pairs
	done
}

@test "counter readings are dated, and can be chosen by time" {
	need_recording
	before=$(date +%s%N)
	pcap-record -q --stat -e task-clock -o in.pipe -- sleep 0.05
	when=$(pdump --format json in.pipe | grep -oPm1 '"time_of_day":\K\d+')
	((when > before + 40000000 && when < $(date +%s%N)))
	pdump --format json --since -1h in.pipe | grep -q '"type":"stat"'
	[ "$(pdump --format json --until -1h in.pipe | grep -c '"type":"stat"')" = 0 ]
}

@test "stock perf's clock data dates a recording, and one without it is refused" {
	need perf
	need_recording
	perf_record -k monotonic -e page-faults -c 1 -o dated.data -- true
	perf_record -e page-faults -c 1 -o undated.data -- true
	[ "$(samples -q --since -1h dated.data)" = "$(samples -q dated.data)" ]
	[ "$(samples -q --until -1h dated.data)" = 0 ]
	for command in "pfilter -o out --since -1h" "pdump --until now" "preport --every 1s"; do
		# shellcheck disable=SC2086
		run -1 $command undated.data
		[[ $output == *"does not say when it was recorded"*"-k monotonic"* ]]
	done
}

@test "the time of day and labels survive every filter, across a step of the clock" {
	dated in.pipe "2026-03-01 03:00Z" 100 "step=(50, 3600), service='api'"
	times_of_day in.pipe >expected
	[ "$(TZ=UTC times_of_day in.pipe | sed -n '50p;51p' | cut -c12-19 | xargs)" = "03:00:49 04:00:50" ]
	for filter in pz "pz --dense" psort "psort --full" "pfilter -p 7" "pinject --symbols" "pconv -o /dev/stdout"; do
		$filter in.pipe >out 2>log
		times_of_day out | cmp - expected
		[ "$(pcheck --json out | jq -c .labels)" = '{"service":"api"}' ]
	done
	TZ=UTC psplit -z --time 30s -o 'spool/%F/%H%M%S.pipe' in.pipe
	[ "$(cd spool && echo * */*)" = "2026-03-01 $(echo 2026-03-01/{030000,030030,040100,040130}.pipe)" ]
	times_of_day spool | cmp - expected
	[ "$(pcheck --json spool | jq -r .labels.service | xargs)" = "api api api api" ]
	[ "$(samples --since "2026-03-01T04:00:55Z" --until "2026-03-01T04:01:05Z" spool)" = 10 ]
}

@test "pinject adds and replaces labels, and a merge lists values that differ" {
	dated a.pipe "2026-03-01 03:00Z" 5 "service='api', version='1'"
	pinject --label version=2 --label 'note=</script>"' a.pipe >b.pipe
	[ "$(pdump --format json b.pipe | jq -c 'select(.type == "labels").labels' | tail -1)" = \
		'{"note":"</script>\"","service":"api","version":"2"}' ]
	[ "$(psort -q a.pipe b.pipe | pcheck --json | jq -r .labels.version)" = 1,2 ]
	pdump --format pprof b.pipe | zcat | grep -aq service
	pdump --format flame b.pipe >page
	grep -q 'service=api' page
	run ! grep -q 'note=</script>' page
	run -2 pinject --label 'no key' a.pipe
}

@test "--since and --until take zones, midnight and daylight saving as people mean them" {
	export TZ=CET-1CEST,M3.5.0,M10.5.0/3
	dated in.pipe "2025-10-25 21:00Z" 18000
	while IFS='|' read -r since until count; do
		[ "$(samples -q --since "$since" --until "$until" in.pipe)" = "$count" ] || fail "$since to $until"
	done <<-'END'
		2025-10-25 23:50|00:10|1200
		23:50|2025-10-26 00:10|1200
		2025-10-25|2025-10-26|3600
		2025-10-25T22:00:00Z|2025-10-25T17:00:10.5-0500|11
		2025-10-26 02:30+02:00|2025-10-26 02:30 CET|3600
		2025-10-26 01:00|03:00|10800
		@1761426000|@1761426002.5|3
		2025-10-25 24:00|15m ago|14400
		2025-10-25 24:00|2 hours ago|14400
	END
	run -2 pdump --since "2025-10-26 02:30" in.pipe
	[[ $output == *"show this time twice"* ]]
	run -2 pdump --since "2025-03-30 02:30" in.pipe
	[[ $output == *"do not show this time"* ]]
	for wrong in 2025-02-30 25:00 3 "" 03:10pm; do
		run -2 pdump --since "$wrong" in.pipe
	done
	run -2 pdump --since -1m --until -2m in.pipe
	[[ $output == *"must be before"* ]]
}

@test "a folder stands for its recordings in time order, and for nothing else" {
	mkdir -p spool/sub empty
	dated spool/a.pipe "2026-03-01 03:02Z" 2
	dated spool/sub/b.pipe "2026-03-01 03:00Z" 2
	dated c.pipe "2026-03-01 03:01Z" 2
	gzip <c.pipe >spool/c.gz
	cp c.pipe spool/.c.pipe.abcdef.part
	echo text | tee spool/log | gzip >spool/log.gz
	ln -s a.pipe spool/latest
	ln -s .. spool/sub/loop
	mkfifo spool/fifo
	[ "$(TZ=UTC times_of_day spool 2>&1 | cut -c15-19 | xargs)" = "00:00 00:01 01:00 01:01 02:00 02:01" ]
	run -1 pcheck empty
	[[ $output == *"there is none under it"* ]]
}

@test "a recording in a folder is reported, however its start is damaged" {
	mkdir spool
	dated spool/a.pz "2026-03-01 03:00Z" 2
	dated unsealed "2026-03-01 03:01Z" 20
	pz --dense unsealed >sealed
	touch spool/lock
	printf 2 >spool/pid
	echo 'PERFILE2 is the magic' >spool/notes
	run -0 pcheck spool
	[[ $output != *spool/[lpn]* ]]
	is_reported() {
		run ! pcheck spool
		[[ $output = *spool/b.pz* ]]
	}
	for file in unsealed sealed; do
		for at in 0 7 8 15; do
			cp $file spool/b.pz
			printf Q | dd of=spool/b.pz bs=1 seek=$at conv=notrunc status=none
			is_reported
		done
		head -c 12 $file >spool/b.pz
		is_reported
	done
	{ head -c 64 /dev/zero && tail -c +65 sealed; } >spool/b.pz
	is_reported
	# This might as well be a log that is still being written.
	gzip <unsealed >whole.gz
	head -c 20 whole.gz >spool/b.pz
	run -0 pcheck spool
	[[ $output = *"spool/b.pz: cut short or damaged before"* ]]
	: >spool/b.pz
	run -0 pcheck spool
	[[ $output = *"spool/b.pz: skipped, as it is empty"* ]]
}

@test "a stream that is cut inside its magic is not taken for a banner" {
	dated a.pipe "2026-03-01 03:00Z" 2
	for size in 3 8; do
		{ head -c $size a.pipe && cat a.pipe; } >cut.pipe
		run -3 pcheck cut.pipe
	done
}

@test "pieces from other times are not decoded, and a damaged end is not trusted" {
	dated in.pipe "2026-03-01 03:00Z" 30
	TZ=UTC psplit --time 10s -o 'spool/%S.pipe' in.pipe
	printf damage | dd of=spool/00.pipe bs=1 seek=300 conv=notrunc status=none
	run -3 pcheck spool
	run -0 pdump -F time --since 2026-03-01T03:00:10Z spool
	[ "${#lines[@]}" = 20 ]
	cat spool/{20,10}.pipe >both && rm spool/[12]0.pipe && mv both spool/
	[ "$(samples --since 2026-03-01T03:00:20Z spool)" = 10 ]
	truncate -s -8 spool/00.pipe
	run -3 pdump -F time --since 2026-03-01T03:00:10Z spool
}

@test "a time with no piece gives a whole, empty stream and says what there is" {
	dated in.pipe "2026-03-01 03:00Z" 30
	psplit --time 10s -o spool/p in.pipe
	TZ=UTC run -0 pfilter --since 2026-03-02 -o out spool
	[[ $output == *"from 2026-03-01T03:00:00+00:00 to 2026-03-01T03:00:29+00:00"* ]]
	[ "$(pcheck --json out | jq .samples)" = 0 ]
}

@test "a piece that retention removes during the run is passed over" {
	dated in.pipe "2026-03-01 03:00Z" 40000
	TZ=UTC psplit --time 30000s -o 'spool/%H.pipe' in.pipe
	set -o pipefail
	pdump --format json spool 2>log | { read -r _ && rm spool/11.pipe && grep -c '"sample"' >count; }
	[ "$(cat count)" = 30000 ]
	grep -q "11.pipe: skipped, as it was removed" log
}

@test "preport groups by host and label, and gives a time series with its gaps" {
	export TZ=UTC
	mkdir spool
	dated spool/a "2026-03-01 03:00Z" 120 "version='1'"
	dated spool/b "2026-03-01 03:03Z" 60 "host='beta'"
	[ "$(preport -q --json --sort host,label:version spool |
		jq -r '.events[0].rows[] | .host, .["label:version"], .samples' | xargs)" = \
		"alpha 1 120 beta [unknown] 60" ]
	preport -q --json --every 1m spool >series
	[ "$(jq -r '.events[0].rows[] | .start[11:16], .samples, (.cores * 10 | round)' series | xargs)" = \
		"03:00 60 5 03:01 60 5 03:02 0 0 03:03 60 5" ]
	preport -q --markdown --every 1h --sort host spool | grep -q '03:00:00.*33.33.*beta'
	run -1 preport -q --every 1ms spool
	[[ $output == *"give a longer interval"* ]]
}

@test "pieces alone show which build ran when, and one function's share over time" {
	need_recording
	cat >service.c <<-'END'
		#include <time.h>
		static volatile unsigned sink;
		__attribute__((noinline)) void WORK(void) { for (int i = 0; i < 1000000; i++) sink++; }
		int main(void) { while (clock() < CLOCKS_PER_SEC / 5) WORK(); }
	END
	for version in old new; do
		cc -O1 -Wl,--build-id -DWORK="${version}_work" -o service service.c
		id=$(build_id_of service)
		since=$(date +%s.%N)
		pcap-record -q -g -e cpu-clock -F 999 --all-cgroups --label version=$version -- ./service |
			pinject -q --symbols | psplit -z --time 100ms -o spool/%H%M%S.pipe
	done
	rm service
	top() { preport -q --json "$@" spool | jq -r '.events[0].rows[0] | .sym // .buildid // .cgroup'; }
	[ "$(top --since "@$since")" = new_work ]
	[ "$(top --until "@$since")" = old_work ]
	[ "$(top --since "@$since" --sort buildid)" = "$id" ]
	[[ $(top --sort cgroup) == /* ]]
	preport -q --json --every 50ms --symbol new_work spool |
		jq -e '.events[0].rows | .[0].share == 0 and (map(.share) | max) > 80'
}

@test "version 1 of the clock note, the labels note and the time span keeps opening" {
	mkdir spool
	cp "$BATS_TEST_DIRNAME/../fixtures/dated-v1.pipe" spool/
	[ "$(TZ=UTC times_of_day spool | cut -c12-19 | xargs)" = "03:00:00 03:00:01 04:00:02 04:00:03" ]
	[ "$(pcheck --json spool | jq -r .labels.service)" = api ]
	TZ=UTC run -0 preport --since 2026-03-02 spool
	[[ $output == *"to 2026-03-01T04:00:03"* ]]
}

@test "pfilter chooses by label, so that two versions in one folder can be compared" {
	mkdir spool
	dated spool/a "2026-03-01 03:00Z" 120 "version='1'"
	dated spool/b "2026-03-01 03:03Z" 60 "version='2'"
	dated spool/c "2026-03-01 03:05Z" 30
	[ "$(pfilter --label version=1 --invert spool | samples -q)" = 90 ]
	preport -q --json --baseline <(pfilter --label version=1 spool) <(pfilter --label version=2 spool) |
		jq -e '.events[0] | [.baseline.samples, .baseline.runs, .samples, .runs] == [120, 1, 60, 1]'
	pfilter --label version=3 spool 2>log >/dev/null
	grep -q "no input matches --label" log
}

@test "psort merges a folder, as it does the files in it" {
	mkdir spool
	dated spool/a "2026-03-01 03:00Z" 120
	psplit --time 50s -o pieces/%H%M%S spool/a
	psort pieces | pconv -o merged.data
	[ "$(samples -q merged.data)" = 120 ]
}

@test "the noise of a share stays within 100 points, however two runs differ" {
	dated a "2026-03-01 03:00Z" 30
	generate <<<"import perfstream as ps; e = ps.Event(ps.IP | ps.TID | ps.TIME | ps.PERIOD)
write('b', e.attr(), e.comm(7, 'other'), e.sample(pid=7, time=1, ip=0x1000, period=1))"
	preport -q --json --sort comm --baseline a --baseline b a |
		jq -e '.events[0].rows | map(.noise) | max == 100'
}
