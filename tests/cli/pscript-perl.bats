#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
# shellcheck disable=SC2016,SC2028 # variables and escapes in single quotes are for Perl

load ../lib/common
load ../lib/profiles

PERF_SCRIPTS=/usr/lib/perf-core/scripts/perl

setup() {
	common_setup
	grep -q HAVE_PERL "$BUILD/compile-command" || skip "libperl is not installed"
	unset PERF_EXEC_PATH
	export PERL_HASH_SEED=0 # perf's scripts print ties in the order of a hash
	generate <<-'END'
		cpu = Event()
		write("in.pipe", cpu.attr(), cpu.comm(1, "task"), *(cpu.sample(time=n + 1) for n in range(3)))
	END
}

need_perf_scripts() {
	need perf
	need_tracepoints
	[ -e "$PERF_SCRIPTS/rw-by-pid.pl" ] || skip "perf's rw-by-pid.pl is not installed"
}

# same_as_perf LEAST_LINES SCRIPT [ARGUMENT...]
same_as_perf() {
	perf script -i in.pipe -s "$2" -- "${@:3}" >theirs 2>/dev/null
	pscript -q "$2" in.pipe -- "${@:3}" >ours
	diff theirs ours
	[ "$(wc -l <ours)" -ge "$1" ] || fail "$2 printed too little: $(cat ours)"
}

@test "perf's Perl scripts print the same" {
	need_perf_scripts
	# Each gets only its own events, as perf can crash on those that a script has no handler for.
	record() { perf_record -e "$1" -- sh -c 'seq 50000 | cat | wc -l; ! cat none' >in.pipe; }
	record 'syscalls:sys_*_read,syscalls:sys_*_write'
	same_as_perf 20 "$PERF_SCRIPTS/rw-by-pid.pl"
	record syscalls:sys_enter_read,syscalls:sys_enter_write
	same_as_perf 12 "$PERF_SCRIPTS/rw-by-file.pl" cat
	record raw_syscalls:sys_exit
	same_as_perf 6 "$PERF_SCRIPTS/failed-syscalls.pl"
	record sched:sched_switch,sched:sched_wakeup
	same_as_perf 6 "$PERF_SCRIPTS/wakeup-latency.pl"
	pscript wakeup-latency.pl in.pipe | diff - theirs
}

@test "Perl handlers and modules get and give what they do in perf" {
	need_perf_scripts
	perf_record -g -e 'cpu-clock,raw_syscalls:*,sched:sched_switch,sched:sched_process_exec' \
		-- "$(program contend)" >in.pipe
	cat >probe.pl <<-'END'
		use lib "$ENV{PERF_EXEC_PATH}/scripts/perl/Perf-Trace-Util/lib";
		use Perf::Trace::Core;
		use Perf::Trace::Context;
		use Perf::Trace::Util;
		sub trace_begin {
		    print join("|", $0, @ARGV, nsecs(1, 2), nsecs_secs(1500000001), nsecs_nsecs(1500000001),
		        avg(3, 2), Perf::Trace::Util::nsecs_str(1500000001), map { trace_flag_str($_) } 0, 3, 255), "\n";
		}
		sub show {
		    my @own = grep { $_->{dso} =~ /contend/ && $_->{sym} } @{ $_[7] };
		    print join(" ", @_[0, 2 .. 6, 8 .. $#_], common_pc($_[1]), common_flags($_[1]),
		        map { ($_->{ip}, @{ $_->{sym} }{qw(name start binding)}) } @own), "\n";
		}
		*$_ = \&show for qw(raw_syscalls::sys_enter raw_syscalls::sys_exit sched::sched_process_exec);
		sub sched::sched_switch { print "switch @_[8 .. $#_] ", flag_str($_[0], "prev_state", $_[11]), "\n" }
		sub process_event {
		    print join(" ", unpack("H*", $_[0]), unpack("LLQ", $_[1]),
		        unpack("Q l l Q3 x8 Q5 l L Q2", $_[2]), unpack("H*", $_[3])), "\n";
		}
	END
	same_as_perf 100 probe.pl one two
	grep -q '^switch .* S$' ours
}

@test "the Perl starter has a handler for each event, and runs under perf too" {
	need_perf_scripts
	perf_record -e cpu-clock,sched:sched_switch,syscalls:sys_enter_futex \
		-- "$(program contend)" >in.pipe
	pscript -g perl in.pipe >starter.pl
	pscript -g -o by-ending.pl in.pipe
	cmp starter.pl by-ending.pl
	same_as_perf 10 starter.pl
	grep -q '^sched::sched_switch .* prev_state=S, ' ours
	run -0 --separate-stderr pscript starter.pl in.pipe
	[ -z "$stderr" ]
}

@test "Perl gets throttle, switch and counter handlers" {
	generate <<-'END'
		cpu = Event(IP | TID | TIME | CPU | IDENTIFIER)
		write("in.pipe", cpu.attr(),
		      cpu.sideband(THROTTLE, words(10, 1, 1), pid=7, tid=8, time=10, cpu=2),
		      cpu.sideband(UNTHROTTLE, words(20, 1, 1), pid=7, tid=8, time=20, cpu=2),
		      cpu.sideband(SWITCH, b"", pid=7, tid=8, time=30, cpu=2, misc=1 << 13))
	END
	echo 'for my $n (qw(throttle unthrottle context_switch)) { *$n = sub { print "$n @_\n" } }' >a.pl
	same $'throttle 10 1 1 2 7 8\nunthrottle 20 1 1 2 7 8\ncontext_switch 30 2 7 8 -1 -1 -1 1 0 0 -1' \
		"$(pscript a.pl in.pipe)"
	need perf
	need_recording
	perf stat record -I 20 -e task-clock -o in.data -- "$(program spin)" 0.05 2>/dev/null
	pscript -g perl in.data >counters.pl
	pscript counters.pl in.data >ours
	grep -q '^stat__task_clock.* cpu=-1 thread=-1 value=[1-9]' ours
	grep -q '^end of interval' ours
}

@test "die fails the command, exit gives its status, and END blocks run" {
	common='sub trace_end { print "end\n" } END { print "END\n" }'
	echo "$common"' sub process_event { eval { die }; system "false"; print "seen\n" }' >whole.pl
	run -0 pscript whole.pl in.pipe
	same "seen seen seen end END" "${lines[*]}"
	echo "$common"' sub process_event { print "seen\n"; die "broken" }' >die.pl
	run -1 --separate-stderr pscript die.pl in.pipe
	same "seen END" "${lines[*]}"
	[[ $stderr == "broken at die.pl line 1."* ]]
	for code in 0 7; do
		for place in 'sub process_event' BEGIN ''; do
			echo "$common $place { local \$x = 1; exit $code }" >exit.pl
			run "-$code" pscript exit.pl in.pipe
			same END "$output"
		done
	done
	echo 'sub (' >syntax.pl
	run -1 pscript syntax.pl in.pipe
	run -1 pscript missing.pl in.pipe
	[[ $output == *"missing.pl: No such file"* ]]
}

@test "a failed write of a Perl script is a failure" {
	for code in 'sub trace_end { print "a" }' 'sub process_event { $| = 1; print "a" }' 'END { print "a" }'; do
		echo "$code" >a.pl
		run -1 sh -c 'pscript a.pl in.pipe >/dev/full'
		[[ $output == *"No space left"* ]]
	done
}

@test "Perl needs no perf, loads modules in C, and is chosen by a prefix too" {
	echo 'use Perf::Trace::Util; use POSIX; $0 = "x" x 99; print floor(avg(@ARGV)), <DATA>;
		__DATA__
text' >script
	same 3text "$(PERF_EXEC_PATH=/nonexistent pscript -s Perl:script in.pipe -- 7 2)"
}

# shellcheck disable=SC2094 # the input stays open until the output is seen
@test "a Perl script's output and signal handlers do not wait for more input" {
	echo '$SIG{ALRM} = sub { print "alarm\n" }; use Time::HiRes "alarm"; alarm 0.1' >a.pl
	{
		cat in.pipe
		eventually grep -q alarm out && touch seen
	} | pscript a.pl >out
	[ -e seen ]
}

@test "a recording's names reach Perl as text, and call only handlers" {
	generate <<-'END'
		import tracedata
		def event(system, name, number):
		    return system, tracedata.format_text(name, number, [("char s[4]", 4, 0)], '"%s", REC->s')
		tracedata.write("in.pipe", [event("t", "e", 9), event("main", "helper", 10), event("Carp", "croak", 11)],
		                lambda _: [b"a\nb\0"], comm=b'a\n\x1b"')
	END
	echo 'use Carp; sub helper { die } sub t::e { print "@_[6, 8]\n" } sub trace_unhandled { print "$_[0]\n" }' >a.pl
	same $'a\\n\\x1b" a\\nb\nmain::helper\nCarp::croak' "$(pscript a.pl in.pipe)"
}
