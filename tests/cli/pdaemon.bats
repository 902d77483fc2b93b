#!/usr/bin/env bats

load ../lib/common
load ../lib/recording

setup() {
	common_setup
	need pdaemon jq
	need_recording
}

teardown() {
	pdaemon stop --base base 2>/dev/null || true
	[ -z "${worker:-}" ] || { kill "$worker" && wait "$worker"; } || true
	[ -z "${cgroup:-}" ] || eventually rmdir "$cgroup"
}

start_worker() {
	"$(program spin)" 300 >/dev/null 3>&- &
	worker=$!
}

# configure: the default file gets a base, and then standard input.
configure() {
	{ printf '[daemon]\nbase = base\n' && cat; } >"$HOME/new"
	mv "$HOME/new" "$HOME/.perfconfig"
}

start() {
	pdaemon start "$@" 3>&-
}

# field SESSION KEY
field() {
	pdaemon list -q --json --session "$1" | jq -r ".sessions[0].$2"
}

field_is() {
	[ "$(field "$1" "$2")" = "$3" ]
}

has_pieces() {
	[ "$(find "$1" -name '*.pz' | wc -l)" -ge "$2" ]
}

has_run() {
	pdump -F ip,sym "$(pdaemon snapshot --session "$1")" | grep hot_a >/dev/null
}

# The processes that work in a session's directory.
stages() {
	find /proc/[0-9]*/cwd -maxdepth 0 -lname "$PWD/base/session-$1" 2>/dev/null | cut -d/ -f3 || true
}

has_no_stages() {
	[ -z "$(stages "$1")" ]
}

@test "perf daemon's commands work on its configuration, and print what it prints" {
	start_worker
	configure <<-END
		[session-cycles]
		run = -m 1M -e cpu-clock --overwrite --switch-output -p $worker
	END
	start
	run -0 pdaemon
	[[ ${lines[0]} =~ ^\[[0-9]+:daemon\]\ base:\ $PWD/base$ ]]
	[[ ${lines[1]} == "[$(field cycles pid):cycles] pcap-record -m 1M -e cpu-clock --overwrite"* ]]
	pdaemon -v | grep "^  control: $PWD/base/session-cycles/control$"
	[ "$(pdaemon ping)" = "OK   cycles" ]
	run ! has_pieces base 1
	[ "$(pdaemon signal --session cycles)" = "signal 12 sent to session 'cycles [$(field cycles pid)]'" ]
	eventually has_pieces base 1
	run -1 pdaemon signal --session other
	[[ $output == *"no session is named other; the daemon has cycles" ]]
	run -1 start
	[[ $output == *"already running"* ]]
	pdaemon stop
	has_no_stages cycles
	pcheck base/session-cycles/*.pz
	run -1 pdaemon ping
}

@test "a snapshot is whole when its path is printed, and has its names without the program" {
	cp "$(program spin)" service
	configure <<-END
		[session-flight]
		run = -g -e cpu-clock:u --overwrite -- sh -c '../../service 0.1; touch ../done; sleep 100'
	END
	start
	eventually test -e base/done
	piece=$(pdaemon snapshot)
	rm service
	pcheck "$piece"
	pdump -F ip,sym "$piece" | grep hot_a >/dev/null
	perf script -i - <"$piece" | grep service >/dev/null
	next=$(pdaemon snapshot)
	[ "$next" != "$piece" ]
	run -0 pdump -F ip,sym "$next"
	[[ $output != *hot_a* ]]
}

@test "a flight recorder with a rotation time takes snapshots by itself" {
	start_worker
	configure <<<"[session-a]"$'\n'"run = -e cpu-clock --overwrite --switch-output=1s -p $worker"
	start
	eventually has_pieces base 1
}

@test "the first version of the configuration still works, also as Windows saves or a page pastes it" {
	{ printf '\xef\xbb\xbf' && sed 's/ *= */\xc2\xa0=\xc2\xa0/; s/$/\r/' "$FIXTURES/pdaemon-v1.conf"; } >saved.conf
	start --config saved.conf
	piece=$(pdaemon snapshot --config saved.conf)
	eventually cmp "$piece" base/copy
	pdump --format json "$piece" | grep -F '"env":"test"' >/dev/null
}

@test "a change restarts only its own session, and a wrong one changes nothing" {
	start_worker
	sessions() {
		printf '[session-%s]\nrun = -e cpu-clock -p %s %s\n' same "$worker" "" changed "$worker" "$1" "$2" "$worker" ""
	}
	sessions "" dropped | configure
	start
	same=$(field same pid) changed=$(field changed pid)
	sessions -g added | configure
	eventually field_is added state running
	eventually field_is changed state running
	eventually has_no_stages dropped
	[ "$(field same pid)" = "$same" ]
	[ "$(field changed pid)" != "$changed" ]
	changed=$(field changed pid)

	sessions "-e no_such_event" other | configure
	eventually grep "line 6: .*no_such_event.*stays in force" base/output
	pdaemon list --json | jq -e '.config_problem | contains("line 6")'
	[ "$(pdaemon list -q --json | jq -r '.sessions[].name' | xargs)" = "same changed added" ]
	[ "$(field changed pid)" = "$changed" ]
}

@test "a wrong configuration is refused with its line" {
	while IFS='|' read -r text message; do
		printf '[session-a]\n%b\n' "$text" | configure
		run -1 start
		[[ $output == *"$message"* ]] || fail "$text: $output"
	done <<-'END'
		run = -a\nkep = 3|line 5: unknown key 'kep'
		run = -a\nkeep-age = soon|line 5: 'soon' is not a duration
		run = -a\nlabel = my key=1|line 5: label = my key=1: expected KEY=VALUE
		run = --no-such-option|line 4: pcap-record: unknown
		run = -a -o file|line 4: leave -o out of run
		run = "-a|line 4: run has a quote that is not closed
		keep = 3|session a has no run
		run = -a\n[session-../x]\nrun = -a|line 6: the session's name
		run = -a\n[oops|line 5: expected [SECTION]
	END
	[ ! -e base ]
}

@test "a failing session is restarted ever more slowly, and a finished one is not" {
	configure <<-END
		[session-fails]
		run = -e cpu-clock -- false
		[session-ends]
		run = -e cpu-clock -- true
	END
	start
	eventually grep "session fails: pcap-record exited with status 1; .* restarting in 0.5 s" base/output
	eventually field_is ends state finished
	field_is ends restarts 0
	run -1 pdaemon ping --session ends
	[[ $output == *"FAIL ends"* ]]
}

# KILL_ROUNDS sets the length.
@test "after SIGKILL for any process, pieces are whole, no sample is in two, and none is stray" {
	start_worker
	configure <<-END
		[session-a]
		run = -g -e cpu-clock -F 500 -p $worker
		rotate-time = 300ms
	END
	start
	RANDOM=7
	victims=(psplit pinject pcap-record pdaemon)
	for ((round = 0; round < ${KILL_ROUNDS:-4}; round++)); do
		eventually has_run a
		sleep "0.$((RANDOM % 4))$((RANDOM % 10))"
		victim=${victims[round % 4]} recorder=$(field a pid)
		if [ "$victim" = pdaemon ]; then
			kill -KILL "$(pdaemon list --json | jq .pid)"
			eventually start
		else
			for pid in $(stages a); do
				[ "$(cat "/proc/$pid/comm" 2>/dev/null)" != "$victim" ] || kill -KILL "$pid"
			done
		fi
		eventually test ! -e "/proc/$recorder/cwd"
	done
	eventually has_run a
	pdaemon stop
	eventually has_no_stages a
	[ -z "$(find base -name '*.part*')" ] || fail "$(ls -lA base/session-a; cat base/output base/session-a/output)"
	pcheck base/session-a/*.pz
	pdump --ns -G -F time base/session-a/*.pz | sort | uniq -d >twice
	[ ! -s twice ]
}

@test "every piece arrives in the end, though the command fails half the time" {
	start_worker
	mkdir arrived
	configure <<-END
		[session-a]
		run = -e cpu-clock -p $worker
		rotate-time = 100ms
		exec = if rm ../flip 2>/dev/null; then cp {} ../../arrived; else touch ../flip; exit 1; fi
	END
	start
	eventually has_pieces base 6
	pdaemon stop
	configure <<-END
		[session-a]
		run = -e cpu-clock -p $worker
		exec = cp {} ../../arrived
	END
	start
	pdaemon ping
	pdaemon stop
	diff <(cd base/session-a && cksum ./*.pz) <(cd arrived && cksum ./*.pz)
}

@test "other users cannot control the daemon, nor choose its base" {
	need_root
	need setpriv
	configure </dev/null
	start
	chmod 755 .
	cp "$(command -v pdaemon)" .
	for command in list stop; do
		run -1 setpriv --reuid=65534 --regid=65534 --clear-groups ./pdaemon "$command" --base base
	done
	pdaemon list
	mkdir -m 777 open
	run -1 start --base open
	[[ $output == *"other users can write in it"* ]]
}

@test "systemd accepts the unit, and the example's sessions are valid" {
	need systemd-analyze
	sed "s|/usr/local/bin/pdaemon|$(command -v pdaemon)|" "$ROOT/lib/daemon/pdaemon.service" >pdaemon.service
	systemd-analyze verify --man=no ./pdaemon.service
	start_worker
	sed "s/^run = -a/run = -p $worker/" "$ROOT/lib/daemon/perfconfig.example" >example.conf
	start --config example.conf --base base
	pdaemon ping --base base
}

@test "the folder alone tells what a service did when, and which of its builds is slower" {
	make_cgroup
	cat >service.c <<-'END'
		// A division takes the same time wherever its loop lies, which an empty loop does not.
		volatile unsigned x = 1, divisor = 3;
		__attribute__((noinline)) void parse(int n) { while (n--) x = ~x / divisor; }
		__attribute__((noinline)) void reply(int n) { while (n--) x = ~x / divisor; }
		int main(void) { for (int i = 0; i < 10; i++) parse(WORK * 100000), reply(600000); }
	END
	configure <<-END
		[session-api]
		run = -e cpu-clock:u -F 2000 -a -G ${cgroup##*/}
		rotate-time = 200ms
	END
	start
	pdaemon ping
	for work in 1 36; do
		rm -f service
		cc -O1 -DWORK=$work -o service service.c
		ids[work]=$(build_id_of service) began[work]=@$(date +%s.%N)
		sh -c 'echo $$ >"$1/cgroup.procs" && exec ./service' sh "$cgroup"
		ended[work]=@$(date +%s.%N)
		pdaemon snapshot # so the build is read before it is replaced
	done
	pdaemon stop
	rm service
	hottest() { preport -s sym --top 1 --since "${began[$1]}" --until "${ended[$1]}" base/session-api; }
	hottest 1 | grep reply
	hottest 36 | grep parse
	preport -s buildid --top 1 base/session-api | grep "${ids[36]}"
	preport --every 100ms --symbol parse --json base/session-api | jq -e '.events[0].rows | length > 1'
}

@test "start warns of a session that cannot record, and of no other" {
	start_worker
	printf '[session-%s]\nrun = -e cpu-clock %s\n' good "-p $worker" typo "-G no-such-cgroup" | configure
	run -0 start
	[[ $output == *"session typo: its recorder is not running; see"* && $output != *good* ]]
}
