#!/usr/bin/env bats

load ../lib/common
load ../lib/profiles

setup() {
	common_setup
	need jq
}

# Records spin once for the whole file and prints the stream's path.
spin_stream() {
	local stream=$BATS_FILE_TMPDIR/spin.pipe
	[ -s "$stream" ] || perf_record -e cpu-clock:u -F 4000 -g -- "$(program spin)" 0.4 >"$stream"
	echo "$stream"
}

known() {
	generate <<-'END'
		profile = Profile(["cpu-clock", "faults"]).add("main;walk;walk;walk;alloc", 2, period=20)
		profile.add("main;parse;alloc", period=10).add("main;walk;walk", period=30, comm="worker")
		profile.add("main", period=20).add("main;parse", 4, event=1).write("known.pipe")
	END
}

# shares FILE NAME=SAMPLES...: a recording with these samples in each function.
shares() {
	generate <<-END
		profile = Profile()
		for name, count in (item.split("=") for item in "${*:2}".split()):
		    profile.add(name, int(count))
		profile.write("$1")
	END
}

@test "the table has self and total shares by period, and recursion counts once" {
	known
	same "# cpu-clock: 5 samples, period 100 ns
#   Self    Total  Samples  Symbol
  50.00%   50.00%        3  alloc
  30.00%   70.00%        1  walk
  20.00%  100.00%        1  main
   0.00%   10.00%        0  parse

# faults: 4 samples, period 4
#    Self    Total  Samples  Symbol
  100.00%  100.00%        4  parse
    0.00%  100.00%        0  main" "$(preport --sort sym known.pipe)"
}

@test "keys, order and limits choose the rows, and inputs add up" {
	known
	rows() { preport -e cpu-clock "$@" known.pipe | grep -v '^#' | squeeze; }
	same $'70.00% 70.00% 4 app 100\n30.00% 30.00% 1 worker 101' "$(rows -s comm,tid)"
	same $'20.00% 100.00% 1 main\n30.00% 70.00% 1 walk' "$(rows -s symbol --children --top 2)"
	same $'50.00% 6 alloc\n30.00% 2 walk' "$(rows -s sym --no-children --percent-limit 25 known.pipe)"
}

@test "self and total shares agree with perf report within 0.1 point" {
	need_recording
	# perf shows total shares only for a file.
	perf record -q --no-bpf-event -N -B -e cpu-clock -F 2000 -g -o perf.data -- "$(program spin)" 0.2
	perf report -i perf.data --stdio --no-inline --children -g none -s sym |
		awk '$3 == "[.]" && $4 ~ /^(hot_[ab]|main)$/ { print $4, $2 + 0, $1 + 0 }' | sort >theirs
	preport --json perf.data | jq -r '.events[0].rows[] |
		select(.comm == "spin" and .dso == "spin") | "\(.sym) \(.self) \(.total)"' | sort >ours
	same 3 "$(join theirs ours | awk '($2 - $4) ^ 2 < 0.01 && ($3 - $5) ^ 2 < 0.01' | wc -l)"
}

@test "--annotate and --sort srcline find the hot line, and --inline the call" {
	need_recording
	stream=$(spin_stream)
	line_of() { grep -nF "$1" "$ROOT/tests/programs/spin.c" | cut -d: -f1; }
	hottest() { preport --json "$@" "$stream" | jq -r ".events[0].rows | max_by(.total) | .srcline, .source"; }
	# An interrupt is taken after the slow instruction, so either line of the loop can be hottest.
	loop="spin.c:($(line_of 'value * value')|$(line_of 'i < steps'))"
	[[ $(hottest --annotate hot_a) =~ ^$loop$'\n'\ +(value|for) ]]
	[[ $(preport --sort srcline --top 1 "$stream" | tail -n 1) =~ $loop$ ]]
	[[ $(hottest --inline --annotate hot_b) == "spin.c:$(line_of 'sink + 2')"*"multiply(sink + 2"* ]]
	between 65 "$(preport --annotate main --json "$stream" | jq '.events[0].rows | map(.total) | add')" 100.1
	preport --inline -s sym --top 1 "$stream" | grep ' multiply$'
}

@test "--callers divides a symbol's samples among its callers" {
	known
	callers() { preport -e cpu-clock --json --callers "$@" known.pipe | jq -r '.events[0].rows[] | "\(.depth) \(.sym) \(.share) \(.total)"'; }
	same $'1 walk 80 40\n1 parse 20 10' "$(callers alloc)"
	same $'1 walk 80 40\n2 main 80 40\n1 parse 20 10\n2 main 20 10' "$(callers alloc --depth 5)"
	same '1 main 100 70' "$(callers walk)"
	same '1 [none] 100 100' "$(callers main)"
}

@test "a question that the recording cannot answer fails with the remedy" {
	known
	run -1 preport --callers ALLO known.pipe
	[[ $output == *"no sample is in a function named ALLO; did you mean alloc?" ]]
	run -1 preport --annotate alloc known.pipe
	[[ $output == *"alloc has no source lines; build it with -g"* ]]
	run -0 preport --annotate known.pipe
	[[ $output == *"100.0% is in code without source lines, which is left out"* ]]
	generate <<-'END'
		import perfstream as ps
		flat = ps.Event()
		ps.write("flat.pipe", flat.attr(), flat.sample())
	END
	run -1 preport --callers '[unknown]' flat.pipe
	[[ $output == *"record with -g"* ]]
}

@test "wrong usage exits 2" {
	for options in "--sort size" "--sort sym," "--fail-over 5" "--json --markdown" "--baseline -" \
		"--callers f --annotate f" "--baseline a --fail-over -1" "--live --baseline a" "--depth 0"; do
		# shellcheck disable=SC2086 # several words
		run -2 preport $options </dev/null
	done
}

@test "--fail-over needs a growth beyond both the limit and the noise" {
	shares old.pipe a=1500 b=500
	shares grown.pipe a=1200 b.cold=300 b=500
	shares few.pipe a=12 b=8
	shares new.pipe a=1350 b=450 c=200
	run -4 --separate-stderr preport --baseline old.pipe --fail-over 5 --top 1 grown.pipe
	same "25.00% 40.00% +15.00 4.92 FAIL b" "$(squeeze <<<"${lines[3]}")"
	# shellcheck disable=SC2154 # set by run
	[[ $stderr == "preport: cpu-clock: b grew from 25.00% to 40.00%"* ]]
	run -0 preport --baseline old.pipe --fail-over 15 grown.pipe
	run -0 preport --baseline old.pipe grown.pipe
	[[ $output == *"shrank   a"* ]]
	run -0 preport --baseline old.pipe --fail-over 5 few.pipe
	[[ $output == *"noise    b"* && $output == *"record for longer"* ]]
	run -4 preport --baseline old.pipe --fail-over 5 --json -o new.json new.pipe
	jq -e '.events[0] | .baseline.samples == 2000 and
		(.rows[0] | .sym == "c" and .baseline == 0 and .self == 10 and .verdict == "FAIL")' new.json
}

@test "--fail-over counts uneven periods as fewer draws, and total shares with --children" {
	generate <<-'END'
		Profile().add("main;a", 1000).add("main;b;x", 100).write("old.pipe")
		Profile().add("main;a", 1000).add("main;b;x", 100).add("main;b;x", period=400).write("spike.pipe")
		spread = Profile().add("main;a", 1000).add("main;b;x", 100)
		for n in range(20):
		    spread.add(f"main;b;leaf{n}", 20)
		spread.write("spread.pipe")
	END
	run -0 preport --baseline old.pipe --fail-over 5 spike.pipe
	run -0 preport --baseline old.pipe --fail-over 5 spread.pipe
	run -4 preport --baseline old.pipe --fail-over 5 --children spread.pipe
}

@test "--fail-over 5 passes twenty pairs of random draws, and fails each growth from 25% to 40%" {
	generate <<-'END'
		import random
		random.seed(1)
		for name, share in [(f"same{n}", 0.25) for n in range(21)] + [(f"grown{n}", 0.4) for n in range(20)]:
		    in_b = sum(random.random() < share for _ in range(1000))
		    Profile().add("a", 1000 - in_b).add("b", in_b).write(f"{name}.pipe")
	END
	for n in {0..19}; do
		preport --baseline "same$n.pipe" --fail-over 5 "same$((n + 1)).pipe" >/dev/null
		preport --baseline "same$n.pipe" --fail-over 5 "grown$n.pipe" >/dev/null 2>&1 || echo $?
	done >statuses
	same "20 4" "$(uniq -c statuses | squeeze)"
}

@test "--fail-over 5 passes a real second run, and fails one whose function grew, under another name" {
	need_recording
	cp "$(program spin)" renamed
	# The kernel's share depends on the machine's load.
	record() { perf_record -e cpu-clock:u -F 5000 -- "$1" 0.3 "$2"; }
	record "$(program spin)" 25 >old.pipe
	record ./renamed 25 | preport --baseline old.pipe --fail-over 5
	record ./renamed 40 >grown.pipe
	run -4 preport --baseline old.pipe --fail-over 5 grown.pipe
	[[ $output == *"hot_b grew from 2"* ]]
}

@test "a gate never passes for want of something to compare" {
	known
	generate <<<'Profile().write("empty.pipe"); Profile(["cycles"]).add("f", 20).write("other.pipe")'
	for pair in "empty known" "known empty" "other known" "missing known"; do
		run -1 preport --baseline "${pair% *}.pipe" --fail-over 5 "${pair#* }.pipe"
	done
	head -c -4 known.pipe >cut.pipe
	run -3 preport --baseline cut.pipe --fail-over 5 known.pipe
	generate <<<'Profile(["cycles:u"]).add("f", 20).write("user.pipe")'
	run -0 preport --baseline user.pipe --fail-over 5 other.pipe
}

@test "hostile names stay one cell in text, Markdown and JSON" {
	generate_hostile
	preport -s comm,sym --no-children hostile.pipe >out.txt
	is_plain_text out.txt
	same 8 "$(wc -l <out.txt)"
	preport -s comm,sym --no-children --markdown hostile.pipe >out.md
	is_plain_text out.md
	# shellcheck disable=SC2016 # Markdown's backquotes
	same 6 "$(sed 's/\\|//g' out.md | grep -cx '| 16.67% | 1 | `[^`|]*` | `[^`|]*` |')"
	preport -s comm --json hostile.pipe | jq -e '.events[0].rows | length == 6 and any(.comm == "a\nfake 1")'
}

@test "--live redraws while the input is open, favours recent samples, and ends with them all" {
	generate <<-'END'
		import perfstream as ps
		profile = Profile().add("early", 100, period=1000)
		profile.parts += [ps.ROUND] * 2
		profile.write("first.pipe")
		profile.parts = []
		profile.add("late", 100, period=1000).parts += [ps.ROUND] * 2
		open("second.part", "wb").writelines(profile.parts)
	END
	mkfifo input output
	preport --live --delay 20ms --json -s sym <input >output 3>&- &
	exec {feed}>input {frames}<output
	frame_with() {
		local frame
		while read -r -t 20 frame; do
			[[ $frame != *"\"samples\":$1,"* ]] || break
		done <&"$frames"
		echo "$frame"
	}
	cat first.pipe >&"$feed"
	frame_with 100 | jq -e '.events[0].rows[0] | .sym == "early" and .self == 100'
	cat second.part >&"$feed"
	frame_with 200 | jq -e '.events[0].rows[0] | .sym == "late" and .self > 50'
	kill -TERM $!
	exec {feed}>&-
	tail -n 1 <&"$frames" | jq -e '.events[0].rows | map(.self) == [50, 50]'
	wait $!
}

@test "--live on a terminal overwrites the screen, fits the window and erases no message" {
	shares many.pipe a_long_name_that_passes_the_edge=5 f{1..40}=1
	python3 - <<-'END'
		import os, pty, subprocess, termios
		ours, theirs = pty.openpty()
		termios.tcsetwinsize(theirs, (10, 40))
		live = subprocess.Popen(["preport", "--live", "-s", "sym", "-d", "20ms"],
		                        stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, bufsize=0)
		live.stdin.write(open("many.pipe", "rb").read() + bytes([9, 0, 0]))
		screen = b""
		while b"\x1b[H" not in screen:
		    screen += os.read(ours, 4096)
		live.stdin.close()
		os.close(theirs)
		try:
		    while more := os.read(ours, 4096):
		        screen += more
		except OSError:
		    pass
		assert live.wait() == 3
		frame, messages = screen.split(b"\x1b[H")[-1].split(b"\x1b[J")
		assert b"45 samples" in frame and 5 < frame.count(b"\n") < 10, frame
		assert b"  a_long_name_+\r\n" in frame, frame
		assert b"preport: standard input: " in messages, screen
	END
}
