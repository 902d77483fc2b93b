#!/usr/bin/env bats

load ../lib/common

# A sample a second, for this many seconds.
ticks() {
	generate "$1" <<-'PY'
		event = Event()
		sys.stdout.buffer.write(HEADER + event.attr() + event.comm(1, "ticker"))
		sys.stdout.buffer.writelines(event.sample(time=n * 10**9) + ROUND for n in range(1, int(sys.argv[1]) + 1))
	PY
}

names_in() {
	find "$1" -type f -printf '%f\n' | sort | xargs
}

# Runs psplit on a pipe, and signals it before the input ends, so that it does not go on retrying.
split_and_stop() {
	local pid
	rm -f live
	mkfifo live
	psplit "${@:2}" <live 3>&- &
	pid=$!
	{ ticks "$1" && eventually compgen -G 'out/.*.part' >/dev/null && kill -TERM "$pid"; } >live
	wait "$pid"
}

@test "--keep-age removes old pieces of earlier runs, and no other file" {
	ticks 3 >in.pipe
	psplit --time 1s -o out/p in.pipe
	cp in.pipe out/p_0009
	touch -d '3 days ago' out/p out/p_0001 out/p_0009
	psplit --keep-age 2d -o out/p in.pipe
	[ "$(names_in out)" = "p_0002 p_0009 p_0010" ]
}

@test "--retry delivers each piece once, though the command fails half the time" {
	ticks 6 >in.pipe
	psplit -q --time 1s --retry -o out/p in.pipe \
		--exec 'if rm flip 2>/dev/null; then echo {} >>log; else touch flip; exit 1; fi'
	diff <(sort log) <(printf '%s\n' out/*)
	[ -z "$(find out -name '.*')" ]
	run -2 psplit --retry -o out/p in.pipe
}

@test "--retry carries unsent pieces over to the next run" {
	run -1 split_and_stop 2 --time 1s --retry --exec false -o out/p
	[[ $output == *"has not succeeded on 2 pieces"* ]]
	ticks 1 | psplit --retry --exec 'echo >>log' -o out/p
	[ "$(sort log | xargs)" = "out/p out/p_0001 out/p_0002" ]
}

@test "retention takes unsent pieces last, and says when it does" {
	run -1 split_and_stop 4 --time 1s --retry --exec 'test {} != out/p' -o out/p
	ticks 1 >in.pipe
	run -0 psplit --keep 2 -o out/p in.pipe
	[ -z "$output" ]
	[ "$(names_in out)" = ".p.unsent p p_0004" ]
	run -0 psplit -q --keep 1 -o out/p in.pipe
	[[ $output == *"out/p: removed unsent"* ]]
	[ "$(names_in out)" = p_0005 ]
}

@test "--recover makes whole pieces of a killed run's draft and of a cut input" {
	mkfifo live
	psplit -z -o out/p <live 3>&- &
	exec 7>live
	ticks 5 >&7
	has_three() { [ "$(pdump -F time out/.p.*.part | wc -l)" -ge 3 ]; }
	eventually has_three || has_three
	kill -KILL $!
	wait $! || true
	exec 7>&-
	pdump -F time out/.p.*.part >before || true
	ticks 2 | psort | head -c -8 >cut.pipe
	run -3 psplit --recover -o out/p cut.pipe
	[[ $output == *"out/p: recovered"* ]]
	[ "$(names_in out)" = "p p_0001" ]
	pcheck out/*
	pdump -F time out/p | diff - before
}

@test "--recover removes an empty draft only if no live run holds it" {
	ticks 1 >in.pipe
	mkdir out
	touch out/.p.{killed,living}.part
	flock out/.p.living.part psplit --recover -o out/p in.pipe
	[ "$(names_in out)" = ".p.living.part p" ]
}

@test "--snapshots cuts where the recorder's snapshot ends, however late the data comes" {
	need_recording
	mkfifo control
	pcap-record -q -e cpu-clock:u --overwrite --control fifo:control -- \
		sh -c "$(program spin) 0.1; echo snapshot >control; until [ -e last ]; do sleep 0.02; done" |
		{ sleep 0.3 && pinject --symbols; } | psplit --snapshots last -o out/p
	[ "$(readlink last)" = "$PWD/out/p" ]
	pdump -F ip,sym out/p | grep hot_a >/dev/null
}
