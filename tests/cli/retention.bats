#!/usr/bin/env bats
# The limits on disk use hold, and what earlier runs left behind does no harm.

load ../lib/common
load ../lib/streams
load ../lib/sshd

teardown() {
	stop_all_sshd
}

@test "psplit --keep starts on a disk that its own pieces have filled" {
	need_root
	unshare -m true || skip "cannot make a mount namespace"
	generate <<<'write("in.pipe", *simple(20000))'
	mkdir out
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare -m bash -ec 'mount -t tmpfs -o size=512k tmpfs out
		if psplit --size 100K -o out/p in.pipe; then exit 1; fi
		psplit --size 100K --keep 1 -o out/p in.pipe
		pcheck out/*
		[ "$(ls -A out | wc -l)" = 1 ]'
}

@test "psplit removes nothing if its input is not a recording" {
	generate <<<'write("in.pipe", *simple(5000))'
	psplit --size 100K -o out/p in.pipe
	before=$(ls out)
	run -1 psplit --keep 1 -o out/p <<<"an error message"
	[ "$(ls out)" = "$before" ]
}

@test "psplit --keep-size holds, the open piece included, when nothing else makes a cut" {
	generate <<-'PY'
		import os, time
		def sizes():
		    return [entry.stat().st_size for entry in os.scandir("out")]
		records = simple(40000)
		os.mkdir("out")
		for options in [], ["--time", "1h"]:
		    splitter = subprocess.Popen(["psplit", "--keep-size", "400K", "-o", "out/p", *options],
		                                stdin=subprocess.PIPE)
		    splitter.stdin.write(HEADER)
		    for start in range(0, len(records), 2000):
		        splitter.stdin.write(b"".join(records[start:start + 2000]) + ROUND + ROUND)
		        splitter.stdin.flush()
		        time.sleep(0.01)
		        splitter.send_signal(19)
		        os.waitpid(splitter.pid, os.WUNTRACED)
		        total = sum(sizes())
		        splitter.send_signal(18)
		        assert total <= 400 * 1024, total
		    splitter.stdin.close()
		    assert splitter.wait() == 0
		    assert 190 * 1024 <= sum(sizes()) <= 400 * 1024, sizes()
	PY
}

@test "pfleet --keep never mixes two runs, and leaves the user's files alone" {
	need parallel
	need_recording
	start_sshd a
	start_sshd b
	fleet=(pfleet --ssh "ssh -F $SSH_CONFIG" -e page-faults -c 1 --keep kept)
	"${fleet[@]}" a b -- true
	touch kept/mine.pipe
	stop_sshd b
	run -3 "${fleet[@]}" a b -- true
	[ "$(echo kept/*)" = "kept/a.pipe kept/mine.pipe" ]
	pcheck kept/.b.pipe.old
	echo c.pipe >>kept/.pfleet-files
	touch kept/c.pipe
	run -0 "${fleet[@]}" a -- true
	[ "$(echo kept/*)" = "kept/a.pipe kept/mine.pipe" ]
}
