#!/usr/bin/env bats
# pz in both encodings, with stock perf as the judge of the default one.

load ../lib/common

packing() {
	python3 "$ROOT/tests/lib/packing.py" "$@"
}

setup_file() {
	export PROFILE=$BATS_FILE_TMPDIR/profile.pipe SMALL=$BATS_FILE_TMPDIR/small.pipe
	export NOISE=$BATS_FILE_TMPDIR/noise.pipe
	packing profile "$PROFILE" 14
	packing profile "$SMALL" 0.2
	packing noise "$NOISE" 5
}

size() {
	stat -c %s "$1"
}

# restores PACKED ORIGINAL: both come out of pz -d as the same records.
restores() {
	pz -d "$1" >restored.pipe
	packing same restored.pipe "$2"
}

# perf_agrees PACKED ORIGINAL PERF-ARGUMENT...: the same output, and no complaint beyond the same.
perf_agrees() {
	perf "${@:3}" -i - <"$2" >expected.txt 2>expected.err
	perf "${@:3}" -i - <"$1" >actual.txt 2>actual.err
	grep -q '^[^#]' expected.txt
	diff <(complaints expected.err) <(complaints actual.err)
	# perf report ends with a tip that it picks by the clock.
	sed -i '/^# (Tip: /d' expected.txt actual.txt
	cmp expected.txt actual.txt
}

perf_lists_the_same_samples() {
	perf_agrees "$1" "$2" script -G --ns -F comm,tid,time,ip
	[ -z "$(complaints actual.err)" ]
}

# perf_reads_recording PERF-RECORD-ARGUMENT...
perf_reads_recording() {
	perf_record "$@" >plain.pipe
	pz <plain.pipe >packed.pipe
	[ "$(packing perf_rules packed.pipe)" -gt 0 ]
	perf_agrees packed.pipe plain.pipe script --no-inline
	perf_agrees packed.pipe plain.pipe report --stdio --no-inline -g none
	pz -d <packed.pipe >expanded.pipe
	perf_agrees expanded.pipe plain.pipe script --no-inline
	pz --dense <plain.pipe >dense.pipe
	pz -d dense.pipe >restored.pipe
	packing same restored.pipe expanded.pipe
}

# in_two_parts FILE BYTES PZ-ARGUMENT...: writes the rest only once pz has passed the first part on.
in_two_parts() {
	local expected
	head -c "$2" "$1" >first.pipe
	expected=$(packing samples first.pipe)
	: >live.pipe
	# shellcheck disable=SC2094 # reading what pz has written so far is the point
	{
		cat first.pipe
		for _ in $(seq 200); do
			sleep 0.1
			pz -d live.pipe >early.pipe 2>/dev/null || true
			[ "$(packing samples early.pipe)" != "$expected" ] || { touch flushed && break; }
		done
		tail -c "+$(($2 + 1))" "$1"
	} | LD_PRELOAD=${PRELOAD:-} pz "${@:3}" >live.pipe
	[ "$expected" -gt 0 ]
	rm flushed
}

@test "stock perf reads pz's output for cpu-clock" {
	need_recording
	perf_reads_recording -e cpu-clock -- "$(program noisy_stack)"
}

@test "stock perf reads pz's output for call chains and several events" {
	need_recording
	perf_reads_recording -g -e cpu-clock,page-faults --switch-events -- "$(program noisy_stack)"
}

@test "stock perf reads pz's output for tracepoints" {
	need_tracepoints
	perf_reads_recording -e raw_syscalls:sys_enter,raw_syscalls:sys_exit -- \
		dd if=/dev/zero of=/dev/null count=2000 status=none
}

@test "pz reads perf record -z" {
	need_recording
	perf_record -z -g -e cpu-clock -- "$(program noisy_stack)" | tee theirs.pipe | pz >ours.pipe
	perf_lists_the_same_samples ours.pipe theirs.pipe
}

@test "every whole record is read from perf record -z of stacks full of random bytes" {
	local expected
	need_recording
	perf_record -z -e cpu-clock -F 2000 --call-graph dwarf -- "$(program noisy_stack)" >theirs.pipe
	expected=$(packing packed_samples theirs.pipe)
	[ "$expected" -gt 50 ]
	# perf may end its recording in the middle of a record, which counts as a cut.
	pz -d theirs.pipe >plain.pipe || [ $? = 3 ]
	[ "$(packing samples plain.pipe)" = "$expected" ]
	pz theirs.pipe >ours.pipe || [ $? = 3 ]
	packing perf_rules ours.pipe
	perf_lists_the_same_samples ours.pipe plain.pipe
	[ "$(wc -l <actual.txt)" = "$expected" ]
}

@test "stock perf keeps time order across many frames" {
	need perf
	pz "$PROFILE" >packed.pipe
	[ "$(packing perf_rules packed.pipe)" -gt 100 ]
	perf_lists_the_same_samples packed.pipe "$PROFILE"
	awk '{ print $3 }' actual.txt | sort -c -n
	restores packed.pipe "$PROFILE"
}

@test "the largest records pass, even if they do not compress" {
	pz "$NOISE" >packed.pipe
	packing perf_rules packed.pipe
	restores packed.pipe "$NOISE"
	pz --dense "$NOISE" >dense.pipe
	restores dense.pipe "$NOISE"
	need perf
	perf_lists_the_same_samples packed.pipe "$NOISE"
}

@test "levels go from 1, the default, to 19" {
	pz "$SMALL" >default.pipe
	pz -1 "$SMALL" | cmp - default.pipe
	pz -19 "$SMALL" >best.pipe
	[ "$(size best.pipe)" -lt "$(size default.pipe)" ]
	restores best.pipe "$SMALL"
	for wrong in -0 -20 -T257 -Tx --threads=-1; do
		run -2 pz "$wrong" "$SMALL"
	done
}

@test "the thread count does not change the bytes" {
	for encoding in -3 --dense; do
		pz "$encoding" "$PROFILE" "$NOISE" >one.pipe
		for threads in -T0 -T2 --threads=5; do
			pz "$encoding" "$threads" "$PROFILE" "$NOISE" | cmp - one.pipe
		done
	done
}

@test "concatenated streams stay separate" {
	cat "$SMALL" "$NOISE" "$SMALL" >three.pipe
	for encoding in -1 --dense; do
		pz "$encoding" three.pipe >packed.pipe
		restores packed.pipe three.pipe
		[ "$(grep -a -o PERFILE2 restored.pipe | wc -l)" = 3 ]
	done
}

@test "a live stream is passed on while the input pauses" {
	in_two_parts "$SMALL" 100000 --dense -T2
	restores live.pipe "$SMALL"
	in_two_parts "$PROFILE" 2500000 -T2
	restores live.pipe "$PROFILE"
	packing perf_rules live.pipe
}

@test "when zstd gets no memory, the records pass without it" {
	need_plain_build
	for encoding in -T1 --dense; do
		(ulimit -d 24000 && pz -19 "$encoding" "$PROFILE" >packed.pipe 2>messages)
		grep -q 'zstd failed.*memory' messages
		restores packed.pipe "$PROFILE"
	done
}

@test "stock perf reads on when zstd fails on one batch, or in the middle of a frame" {
	need_plain_build
	need perf
	PRELOAD=$(program zstd_fails -shared -fPIC)
	FAIL_AT=2 LD_PRELOAD=$PRELOAD pz "$PROFILE" >packed.pipe 2>messages
	grep -q 'zstd failed' messages
	between 2000000 "$(($(size packed.pipe) - $(pz "$PROFILE" | wc -c) * 6 / 7))" 2300000
	perf_lists_the_same_samples packed.pipe "$PROFILE"
	FAIL_AT=2 in_two_parts "$PROFILE" 3000 2>messages
	grep -q 'zstd failed' messages
	perf_lists_the_same_samples live.pipe "$PROFILE"
	restores live.pipe "$PROFILE"
}

@test "a flipped bit costs one frame or segment, and exits 3" {
	for case in '-1 81 2200000' '--dense 0x7064 4800000'; do
		read -r encoding kind most <<<"$case"
		pz "$encoding" "$PROFILE" >packed.pipe
		packing flip packed.pipe "$kind" 0.4
		run -3 pz -d packed.pipe -o "rest$kind.pipe"
		between 1 "$(packing one_gap "$PROFILE" "rest$kind.pipe")" "$most"
	done
}

@test "memory does not grow with the stream" {
	need_plain_build
	need /usr/bin/time
	{ cat "$PROFILE" && for _ in 1 2 3 4 5 6 7 8 9; do tail -c +17 "$PROFILE" | tail -c +145; done; } >long.pipe
	pz --dense long.pipe >dense.pipe
	for arguments in '-1 long.pipe' '--dense long.pipe' '-d dense.pipe'; do
		read -r option file <<<"$arguments"
		between 1 "$(peak_kib pz "$option" < <(cat "$file"))" 24000
	done
}

@test "dense: seeded streams come back byte for byte, also by the manual's decoder" {
	for seed in 1 2 3; do
		packing medley plain.pipe "$seed" $((seed == 1 ? 9000 : 2000))
		pz --dense plain.pipe >dense.pipe
		restores dense.pipe plain.pipe
		packing same_by_manual dense.pipe plain.pipe
	done
}

@test "dense: a stream that overfills the tables comes back too" {
	packing scatter plain.pipe
	pz --dense plain.pipe >dense.pipe
	restores dense.pipe plain.pipe
}

@test "dense: a profile takes under half the room of plain pz" {
	pz "$PROFILE" >packed.pipe
	pz --dense "$PROFILE" >dense.pipe
	[ $((2 * $(size dense.pipe))) -lt "$(size packed.pipe)" ]
}

@test "dense: stock perf refuses it aloud" {
	need perf
	pz --dense "$SMALL" >dense.pipe
	for command in script 'report --stdio'; do
		# shellcheck disable=SC2086 # the command and its flag
		run ! --separate-stderr perf $command -i - <dense.pipe
		[ -z "$output" ]
		# shellcheck disable=SC2154 # set by run
		[[ $stderr == *"incompatible file format"* ]]
	done
}

@test "dense: a segment in the other byte order than its stream is damage" {
	python3 - <<-'END'
		import perfstream as ps
		from naming import number
		# This is one record of 2,048 bytes if it is big-endian, and else one of 8 and one of none.
		record = (ps.record(68) + bytes(32) + ps.words(16)).ljust(2048, b"\0")
		columns = [b"", b"\x20"] + [b""] * 12 + [record, b""]
		block = b"\0" + number(2048) + b"".join(number(len(column)) for column in columns) + b"".join(columns)
		open("a.dense", "wb").write(b"PERFDENS" + ps.words(16) + ps.Event().attr()
		                            + ps.record(0x7064, bytes([1, 7, 0, 0]) + block))
	END
	run -3 preport a.dense
	[[ $output = *"a dense block does not decode"* ]]
}

@test "dense: the stored version 1 stream still reads" {
	# Made by: packing.py medley plain.pipe 1 600; pz --dense plain.pipe
	pz -d "$FIXTURES/dense-v1.pipe" >plain.pipe
	[ "$(packing digest plain.pipe)" = ad8ff82c443b2301aad4888305f265c8980861e72759e69f2a15747ca95d31f4 ]
	packing same_by_manual "$FIXTURES/dense-v1.pipe" plain.pipe
}

@test "dense: each corpus file comes back whole, at most 1% larger than under plain pz" {
	local file count=0
	need_shared
	for file in "$SHARED"/corpus/*/*; do
		case $file in *.txt | */LICENSE | */killed.data) continue ;; esac
		echo "$file"
		pz -q "$file" >packed.pipe
		pz -q --dense "$file" >dense.pipe
		[ $((100 * $(size dense.pipe))) -le $((101 * $(size packed.pipe))) ]
		pz -d packed.pipe >"$count.plain"
		pz -d dense.pipe >"$count.dense"
		count=$((count + 1))
	done
	[ "$count" -gt 20 ]
	packing same <(cat ./*.plain) <(cat ./*.dense)
}
