#!/usr/bin/env bats
# Runs the recipes of perfpipe(7), taken from the page itself.

load ../lib/common
load ../lib/sshd

setup() {
	common_setup
	need_recording
	need pgrep
	make_server 25
}

teardown() {
	stop_all_sshd
	[ -z "${server:-}" ] || kill "$server" 2>/dev/null || true
}

# make_server PERCENT: a short run of spin that spends that share in hot_b.
make_server() {
	cp "$(program spin -DSECONDS=0.3 -DPERCENT_IN_B="$1")" server
}

# A pre-fork server: the pid file names a master that only waits for its worker.
start_server() {
	timeout 60 ./server 60 3>&- &
	server=$!
	echo "$server" >server.pid
	eventually pgrep -x -P "$server" server
}

recipe() {
	sed -n "/^\.\\\\\" recipe: $1\$/,/^\.EE/p" "$ROOT/man/perfpipe.7" |
		sed -e '/^\./d' -e "s/\\\\(aq/'/g; s/\\\\(ti/~/g; s/\\\\-/-/g; s/\\\\e/\\\\/g" \
			-e "s|/run/server.pid|$PWD/server.pid|"
}

# Hosts on loopback, whose sessions start in the test's directory.
start_hosts() {
	local host
	for host; do start_sshd "$host"; done
	mkdir wrappers
	# shellcheck disable=SC2016 # the wrapper expands these
	printf '#!/bin/bash\nexec %q -F %q "${@:1:$#-1}" "cd %q; ${!#}"\n' \
		"$(command -v ssh)" "$SSH_CONFIG" "$PWD" >wrappers/ssh
	chmod +x wrappers/ssh
	PATH=$PWD/wrappers:$PATH
}

@test "recipe: over ssh" {
	start_hosts web1
	run -0 bash -e <(recipe ssh)
	[[ $output == *hot_a*hot_b* ]]
	grep -q hot_a server.html
}

@test "recipe: a cron job is silent and keeps only its newest profiles" {
	start_server
	recipe cron | sed -e 's/60s/0.2s/; s/keep 48/keep 2/' \
		-e "s|/usr/local/bin|$(dirname "$(command -v pz)")|" >job
	for _ in 1 2 3; do
		run -0 env -i HOME="$HOME" PATH=/usr/bin:/bin bash job
		[ -z "$output" ]
	done
	kill "$server"
	rm server
	profiles=(profiles/*)
	[ ${#profiles[@]} = 2 ]
	preport "${profiles[@]}" | grep hot_a
}

@test "recipe: the flight recorder's unit stores each recording once, with its names" {
	start_server
	recipe systemd | sed -e ':join' -e '/\\$/ { N; s/\\\n//; b join }' -e 's/\$\$/$/g; s/%%/%/g' >unit
	eval "$(sed -n 's/^ExecStart=/exec /p' unit)" 3>&- &
	recorder=$!
	eventually test -s flight.pipe
	sleep 0.3
	kill "$recorder"
	wait "$recorder"
	eval "$(sed -n 's/^ExecStopPost=//p' unit)"
	kill "$server"
	wait "$server" || true
	rm server
	# systemd starts it again, and there is no server.
	run -125 bash -c "$(sed -n 's/^ExecStart=//p' unit)"
	eval "$(sed -n 's/^ExecStopPost=//p' unit)"
	stored=(./*.pz)
	[ ${#stored[@]} = 1 ]
	preport ./*.pz | grep hot_a
}

@test "recipe: the CI gate passes an unchanged program and fails a slower one" {
	pcap-record -q -g -- ./server | pinject --symbols | pz -o baseline.pz
	run -0 bash <(recipe gate)
	make_server 50
	run -4 bash <(recipe gate)
	[[ $output == *hot_b* ]]
}

@test "recipe: a fleet" {
	need parallel
	start_hosts web1 web2
	run -0 bash -e <(recipe fleet)
	[[ $output == *hot_a* ]]
	gzip -dc fleet.pb.gz | grep -a hot_a >/dev/null
}

@test "every command in the table from perf to perfpipe works" {
	need_root
	need_tracepoints
	need pscript
	recipe table >commands
	[ "$(grep -c '^p' commands)" -ge 19 ]
	bash -e -o pipefail commands >/dev/null
	perf report --stdio -i perf.data | grep hot_a
}
