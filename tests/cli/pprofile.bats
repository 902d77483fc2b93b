#!/usr/bin/env bats

load ../lib/common

@test "pprofile unwinds a program without frame pointers and draws it" {
	need_recording
	pprofile --save kept.pipe -o graph.html -- "$(program spin -fomit-frame-pointer)" 0.4
	grep -qi '<html' graph.html
	grep -q hot_a graph.html
	[ "$(stat -c %a kept.pipe)" = 600 ]
	between 65 "$(pdump kept.pipe | user_share hot_a)" 85
	between 90 "$(pdump kept.pipe | user_share main)" 100
}

@test "the command keeps its input, output and status, and nothing is left behind" {
	need_recording
	mkdir scratch
	TMPDIR=$PWD/scratch run -7 --separate-stderr pprofile -q -o graph.html sh -c 'cat; exit 7' <<<hello
	[ "$output" = hello ]
	[ -s graph.html ]
	rmdir scratch
	pprofile -q -- echo to-the-side >graph.html 2>messages
	grep -x to-the-side messages
	head -n 1 graph.html | grep -i doctype
}

@test "a failed run explains itself once and keeps the older graph" {
	need_recording
	echo older >graph.html
	run -127 pprofile -q -o graph.html -- no-such-command
	[ "${#lines[@]}" = 1 ]
	run -125 pprofile -o graph.html -e no-such-event -- true
	[ "$(cat graph.html)" = older ]
	run -1 pprofile -o missing/graph.html -- touch ran
	run -1 pprofile --baseline graph.html -- touch ran
	run -2 pprofile --format png -- touch ran
	[ ! -e ran ]
	run -2 pprofile
	run -2 pprofile --nonsense
	[[ $output == "pprofile: "*"--nonsense"*"try 'pprofile --help'" ]]
}

@test "SIGTERM, or Ctrl-C for the whole group, ends the recording and still gives the profile" {
	need_recording
	local script group
	for group in '' -; do
		rm -f ready stacks
		setsid env --default-signal=INT pprofile -q --format folded -o stacks -- \
			sh -c "'$(program spin)' 0.05; touch ready; exec sleep 100" 3>&- &
		script=$!
		eventually test -e ready
		kill -s "$([ -n "$group" ] && echo INT || echo TERM)" -- "$group$script"
		wait "$script" || true
		grep -q hot_a stacks
	done
}

@test "Ctrl-C that reaches the script and the recorder at once keeps the command's status" {
	need_recording
	python3 - <<-'END'
		import os, signal, subprocess
		os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
		signal.signal(signal.SIGINT, signal.SIG_DFL)
		for _ in range(25):
		    script = subprocess.Popen("pprofile -q --call-graph fp -o graph -- sh -c".split()
		                              + ["echo; exec sleep 100"],
		                              stdout=subprocess.PIPE, start_new_session=True)
		    script.stdout.readline()
		    os.killpg(script.pid, signal.SIGINT)
		    try:
		        assert script.wait(20) == 130
		    finally:
		        if script.poll() is None:
		            os.killpg(script.pid, signal.SIGKILL)
	END
}

@test "the scripts find their siblings under a packager's prefix" {
	need_recording
	mkdir bin
	cp "$BUILD/bin/pprofile" bin/pp-pprofile
	cp "$BUILD/bin/pfleet" bin/pp-pfleet
	for command in pcap-record pinject pz pdump preport; do
		ln -s "$(command -v "$command")" "bin/pp-$command"
	done
	ln -s bin/pp-pprofile alias
	version=$(pdump --version | cut -d' ' -f2-)
	[ "$(./alias --version)" = "pp-pprofile $version" ]
	[ "$(bin/pp-pfleet --version)" = "pp-pfleet $version" ]
	PATH=/usr/bin:/bin ./alias -q --format folded "$(program spin)" 0.05 | grep hot_a
}

@test "a warning about names comes once, although two stages meet its cause" {
	strip -o stripped "$(program spin)"
	pprofile -o graph.html -- ./stripped 0.1 2>log
	[ "$(grep -c 'stripped: frames stay unknown' log)" = 1 ]
}
