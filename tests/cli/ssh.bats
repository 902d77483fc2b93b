#!/usr/bin/env bats
# The pipeline and pfleet through real sshd instances.

load ../lib/common
load ../lib/sshd

teardown() {
	stop_all_sshd
	[ -z "${worker:-}" ] || kill "$worker"
}

# Each host runs a copy of spin named after itself, and removes it afterwards.
start_fleet() {
	need parallel
	need_recording
	for host; do
		start_sshd "$host"
		cp "$(program spin)" "spin-$host"
	done
	fleet=(pfleet --ssh "ssh -F $SSH_CONFIG" -e cpu-clock -F 1000)
}

@test "the pipeline shows a 75:25 profile through ssh" {
	need_recording
	start_sshd host
	pcap-record -g -- "$(program spin)" 0.5 | pz | ssh -F "$SSH_CONFIG" host psort | pdump >text
	between 70 "$(user_share hot_a <text)" 80
	between 20 "$(user_share hot_b <text)" 30
}

@test "pfleet merges its hosts, with names that it could not have found itself" {
	start_fleet a b
	printf '# the second host\nb\n' >hosts
	# shellcheck disable=SC2016 # the hosts expand it
	run -0 "${fleet[@]}" --sort comm,sym --keep kept -H hosts a -- \
		sh -c 'cd && "./spin-$SSHD_NAME" 0.1 && echo "$1" >"said-$SSHD_NAME"' sh "it's \$0  {}"
	grep -E 'spin-a .*hot_a' <<<"$output"
	grep -E 'spin-b .*hot_a' <<<"$output"
	[ "$(cat said-b)" = "it's \$0  {}" ]
	rm spin-a
	pdump kept/a.pipe | grep -c hot_a
}

@test "pfleet names a host that dies mid-run, and the rest still count" {
	need pgrep
	start_fleet a b c
	mkfifo gate
	# shellcheck disable=SC2016 # the hosts expand it
	"${fleet[@]}" --sort comm,sym -o report a b c -- sh -c 'cd && "./spin-$SSHD_NAME" 0.1
		[ "$SSHD_NAME" != b ] || cat gate' 2>messages 3>&- &
	local pfleet=$! status=0
	exec 7>gate
	stop_sshd b
	exec 7>&-
	wait "$pfleet" || status=$?
	[ "$status" = 3 ]
	[ "$(grep -c ': failed: ' messages)" = 1 ]
	grep '^pfleet: b: failed: the connection failed' messages
	grep -E 'spin-a .*hot_a' report
	grep -E 'spin-c .*hot_a' report
}

@test "pfleet fails, and keeps the older report, when no host can record" {
	start_fleet a
	echo older >report
	run -1 "${fleet[@]}" --remote-path /nowhere -o report a -- true
	[[ $output == *"a: failed: a command could not be run"* ]]
	run -1 "${fleet[@]}" --ssh-option HostKeyAlias=stranger -o report "a:$SSHD_PORT" -- true
	[[ $output == *"Host key verification failed"* ]]
	[ "$(cat report)" = older ]
}

@test "pfleet gives up on a host that hangs, and keeps its messages inert" {
	need parallel
	printf '#!/bin/sh\nprintf "\\033[2J%%s\\n" "$*" >&2\nexec sleep 100\n' >mock-ssh
	chmod +x mock-ssh
	run -1 pfleet --ssh ./mock-ssh --timeout 1 slow
	[[ $output == *"pfleet: slow: ?[2J"*"--duration"*"10s"*"-a"*"slow: failed: it did not finish"* ]]
}

@test "pfleet refuses wrong usage before it connects" {
	for options in '' '--jobs x a' '--sort nonsense a' '--format bmp a' '--nonsense a' '-H -' \
		'-F x a' '--duration x a' '--call-graph x a'; do
		read -ra words <<<"$options"
		run -2 pfleet --ssh false "${words[@]}" <<<-oProxyCommand=x
	done
}

@test "pfleet attaches by name, labels, and shows a table by host" {
	start_fleet a b
	cp spin-a "svc-$$"
	"./svc-$$" 60 >/dev/null 3>&- &
	worker=$!
	run -0 "${fleet[@]}" --comm "svc-$$" --duration 0.3 --label env=ci --by-host -s sym --top 9 --keep kept a b
	grep -E '% .* a +hot_a' <<<"$output"
	grep -E '% .* b +hot_a' <<<"$output"
	preport -s label:env kept | grep -E '100.00% .* ci'
	run -0 "${fleet[@]}" -p "$worker" --duration 0.3 --baseline kept --json a
	grep '"hot_a"' <<<"$output" | grep -i baseline
	run -1 "${fleet[@]}" --comm "none-$$" a
	[[ $output == *"a: no process is named none-$$"* ]]
}

@test "pfleet lends the static commands to a host that has none, and removes them" {
	need_plain_build
	start_fleet a
	# shellcheck disable=SC2016 # the host expands it
	run -0 "${fleet[@]}" --remote-path /nowhere --copy a -- \
		sh -c 'cd && readlink "/proc/$PPID/exe" >recorder && ./spin-a 0.1'
	grep hot_a <<<"$output"
	[[ $(cat recorder) == /*/tmp.*/pcap-record ]]
	[ ! -e "$(dirname "$(cat recorder)")" ]
	# shellcheck disable=SC2016
	"${fleet[@]}" --copy a -- sh -c 'cd && readlink "/proc/$PPID/exe" >recorder && ./spin-a 0.02'
	[ "$(cat recorder)" = "$(realpath "$(command -v pcap-record)")" ]
}

@test "naming an event leaves pfleet's default rate as it is" {
	need parallel
	printf '#!/bin/sh\necho "$*" | tr -d "\047\\\\\\\\" >&2\n' >mock-ssh
	chmod +x mock-ssh
	run -1 pfleet --ssh ./mock-ssh -e cpu-clock:u,sched:sched_switch a
	[[ $output == *"-e cpu-clock:u -e sched:sched_switch/period=1/ -F 99 "* ]]
	run -1 pfleet --ssh ./mock-ssh -e sched:sched_switch a
	[[ $output == *"-e sched:sched_switch --call-graph"* ]]
}
