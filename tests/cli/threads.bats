#!/usr/bin/env bats
# The commands that start threads. `make test-threads` runs these under ThreadSanitizer.

load ../lib/common
load ../lib/profiles

DEMO=$BATS_TEST_DIRNAME/../fixtures/demo.pipe

# Eight files, in which later ones bring new events, functions, threads and losses.
make_pieces() {
	mkdir pieces
	cp "$DEMO" pieces/0
	generate <<-'END'
		for n in range(1, 7):
		    profile = Profile(["cpu-clock", f"event{n % 3}"])
		    for i in range(12):
		        profile.add(f"main;f{i % n};g{i * n % 7}", 3, period=n + i, comm=f"app{i % n}",
		                    event=i % 2, cpu=i % 3)
		    profile.lose(n).write(f"pieces/{n}")
	END
	pz --dense "$DEMO" >pieces/7
}

# as_on_one_thread ARGUMENT...: preport's output, messages and status do not depend on the threads.
as_on_one_thread() {
	local threads status
	for threads in 1 2 3 8; do
		status=0
		preport --threads "$threads" "$@" >"out$threads" 2>&1 || status=$?
		echo "status $status" >>"out$threads"
		diff out1 "out$threads"
	done
}

@test "preport gives the same report and messages on any number of threads" {
	make_pieces
	as_on_one_thread pieces/*
	grep -q 'pieces/6: 6 samples were lost' out1
	grep -q 'frames stay unknown' out1
	grep -qx 'status 0' out1
	for options in --tree --json '--inline -s srcline' '-s pid,cpu,host,sym' '--callers g1' \
		'-e event2' '-e absent' '--every 1s' -q -v; do
		# shellcheck disable=SC2086 # several words
		as_on_one_thread $options pieces/*
	done
}

@test "preport reads pieces with embedded names on its threads, and not again" {
	need strace
	need_plain_build
	make_pieces
	strace -f -e trace=openat -o opened preport --threads 2 pieces/* &>/dev/null
	grep 'pieces/[1-7]"' opened | cut -d' ' -f1 >readers
	same 7 "$(wc -l <readers)"
	# A quick worker may take both parts, so all that is certain is that the main thread took none.
	run ! grep -x "$(awk 'NR == 1 { print $1 }' opened)" readers
	[ "$(grep -c 'exited with 0' opened)" -ge 3 ] # the main thread and two workers
}

@test "a damaged or missing piece is reported as on one thread" {
	make_pieces
	truncate -s -20 pieces/5
	as_on_one_thread pieces/*
	grep -qx 'status 3' out1
	as_on_one_thread pieces/[0-3] absent pieces/7
	grep -qx 'status 1' out1
}

@test "pieces whose names come from files may follow those with embedded names" {
	need_recording
	pcap-record -q -e cpu-clock:u -F 4000 -g -- "$(program spin)" 0.2 >plain.pipe
	pinject -q --symbols plain.pipe | pz --dense >named.pipe
	as_on_one_thread named.pipe named.pipe named.pipe plain.pipe named.pipe plain.pipe
	grep -q ' main$' out1
	as_on_one_thread plain.pipe named.pipe
}

@test "pz writes the same bytes on several threads" {
	generate <<-'END'
		profile = Profile()
		for i in range(600):
		    profile.add([f"f{i * depth % 97}" for depth in range(60)], 20)
		profile.write("large.pipe")
	END
	for encoding in -1 --dense; do
		pz "$encoding" -T1 large.pipe >one.pipe
		pz "$encoding" -T3 large.pipe | cmp - one.pipe
	done
}
