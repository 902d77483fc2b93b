#!/usr/bin/env bats
# SDT markers and uprobes. Kernel probes are tested in tests/guest.

load ../lib/common
load ../lib/events

CONTROL=/sys/kernel/tracing/uprobe_events

setup() {
	common_setup
	need_tracepoints
	need_sdt_header
	[ -w $CONTROL ] || skip "cannot create uprobes"
	# A copy of its own, so that this test's probes are the only ones with its path.
	markers=$PWD/markers
	cp "$(program markers)" "$markers"
}

teardown() {
	[ -z "${recorder:-}" ] || kill "$recorder" 2>/dev/null || true
	[ -z "${foreign:-}" ] || echo "-:$foreign" >>$CONTROL
}

probes_left() {
	grep -cF "$markers" $CONTROL || true
}

# Prints the fields of each sample, without the probe's address.
fields() {
	perf script -i - -F trace:trace | sed 's/([0-9a-f <-]*)//' | squeeze
}

# Sums the STAT records for each event.
counts() {
	perf script -i - | awk 'NR > 1 && NF { sum[$NF] += $3 } END { for (e in sum) print sum[e], e }' | sort
}

# Starts a recorder whose workload lasts until the descriptor 7 is closed.
start_recorder() {
	mkfifo hold started
	pcap-record -e "uprobe:$markers:greet" -- sh -c "echo >started; cat; $markers" \
		<hold >stream 3>&- &
	recorder=$!
	exec 7>hold
	read -r -t 60 <>started
}

finish_recorder() {
	local pid=$recorder
	recorder=
	exec 7>&-
	wait "$pid"
}

@test "a marker behind a semaphore gives 1,000 samples and leaves no probe" {
	pcap-record -e "sdt:$markers:demo:guarded" -- "$markers" 1000 >stream
	diff <(fields <stream) <(seq -f arg1=%g 0 999)
	[ "$(perf script -i - -F event <stream | sort -u | squeeze)" = "sdt:$markers:demo:guarded:" ]
	[ "$(probes_left)" = 0 ]
}

@test "every site of a marker is the one event, however the program was linked" {
	local flag
	for flag in -no-pie -O0; do
		cp "$(program markers $flag)" "$markers"
		pcap-record -e sdt:markers:demo:thrice -- "$markers" >stream
		[ "$(attrs <stream | wc -l)" = 1 ]
		[ "$(fields <stream | xargs)" = 'arg1=0 arg1=1099511627776 arg1=1099511627777' ]
	done
}

@test "a semaphore that the kernel would miss gets a notice, whose remedy works" {
	need ld.lld
	cp "$(program markers -fuse-ld=lld -Wl,-z,noseparate-code)" "$markers"
	pcap-record -q -e sdt:markers:demo:guarded -- "$markers" 5 2>&1 >/dev/null | grep 'page twice'
	cp "$(program markers -fuse-ld=lld -Wl,-z,separate-loadable-segments)" "$markers"
	[ "$(pcap-record -e sdt:markers:demo:guarded -- "$markers" 5 2>notices | fields | wc -l)" = 5 ]
	[ ! -s notices ]
}

@test "counting a marker that fires 3 times gives 3" {
	pcap-record --stat -e 'sdt:markers:demo:thrice,sdt:markers:demo:mi*' -- "$markers" >stream
	[ "$(attrs <stream | wc -l)" = 2 ]
	[ "$(counts <stream | xargs)" = '2 sdt:markers:demo:mixed 3 sdt:markers:demo:thrice' ]
}

@test "a marker's operands are fetched from registers, memory and constants" {
	pcap-record -e 'sdt:markers:demo:operands arg2:string,sdt:markers:demo:mixed' -- "$markers" |
		fields >samples
	diff samples - <<-EOF
		arg1=1099511627776
		arg1=-3 arg2=1099511627776
		arg1=-3 arg2="hello" arg3=-5 arg4=-77 arg5=253
	EOF
}

# shellcheck disable=SC2016 # $arg1 is the recorder's
@test "uprobes fetch arguments, strings and results, and take filters" {
	mkdir 'odd: (#1)'
	mv markers 'odd: (#1)/a b'
	pcap-record -e 'uprobe:odd: (#1)/a b:greet n=$arg1:s32 text=$arg2:string $arg9:u8 e=+1($arg2):u8' \
		--filter 'n != 0' -e 'uretprobe:odd: (#1)/a b:greet/name=back/ $retval:s64' \
		-- 'odd: (#1)/a b' | fields >samples
	diff samples - <<-EOF
		n=-1 text="hello" arg9=9 e=101
		retval=-2
		retval=0
		n=1 text="hello" arg9=9 e=101
		retval=2
	EOF
}

@test "a C++ name covers its overloads, and an address works on a stripped file" {
	echo 'namespace ns { void up(int) {} void up(long) {} } int main() { ns::up(1); ns::up(2L); }' >a.cpp
	c++ a.cpp -o overloads
	strip overloads -o stripped
	pcap-record --stat -e uprobe:overloads:ns::up:u \
		-e "uprobe:stripped:0x$(nm overloads | awk '$3 == "main" { print $1 }')/name=main/" \
		-- sh -c './overloads; ./stripped' | counts >totals
	[ "$(xargs <totals)" = '1 main 2 uprobe:overloads:ns::up:u' ]
}

@test "a stripped program's functions come from the file in its .gnu_debuglink, if that matches" {
	echo 'void greet(void) {} int main(void) { greet(); greet(); }' >a.c
	mkdir links
	ln -s ../stripped links/program
	for id in sha1 none; do
		cc -Wl,--build-id=$id a.c -o full
		objcopy --only-keep-debug full symbols
		objcopy --strip-all --add-gnu-debuglink=symbols full stripped
		pcap-record --stat -e uprobe:links/program:greet -- ./stripped | counts >totals
		[ "$(cat totals)" = '2 uprobe:links/program:greet' ]

		cc -Wl,--build-id=$id -O1 a.c -o symbols
		refuses 'no such function' pcap-record -e uprobe:stripped:greet true
	done
}

@test "--list shows a file's markers and functions" {
	pcap-record --list sdt:markers | squeeze | sort >listed
	[ "$(wc -l <listed)" = 4 ]
	grep -x 'sdt:markers:demo:guarded marker, 1 site, semaphore, arg1:s64' listed
	grep '^sdt:markers:demo:thrice marker, 3 sites' listed
	[ "$(pcap-record --list 'uprobe:markers:gr*' | squeeze)" = 'uprobe:markers:greet function' ]
}

# shellcheck disable=SC2016 # $arg1 is the recorder's
@test "a faulty probe is explained, and takes the earlier ones with it" {
	refuses 'did you mean demo:thrice' pcap-record -e sdt:markers:demo:trice true
	refuses 'did you mean greet' pcap-record -e uprobe:markers:great true
	refuses "past the function's end" pcap-record -e uprobe:markers:greet+9999 true
	refuses "not in the file's code" pcap-record -e uprobe:markers:0x10 true
	refuses "function's entry" pcap-record -e 'uretprobe:markers:greet $arg1' true
	refuses 'fewer arguments' pcap-record -e 'sdt:markers:demo:thrice arg2:string' true
	refuses "not a variable's name" pcap-record -e 'uprobe:markers:greet text' true
	refuses 'rejects the probe: * (at n=' \
		pcap-record -e "uprobe:$markers:main,uprobe:$markers:greet n=\$arg1:u99" true
	[ "$(probes_left)" = 0 ]
}

@test "the next run removes a killed recorder's probes, and nobody else's" {
	foreign=perfpipe_$(printf %016x $$)/mine
	echo "p:$foreign $markers:0x1000" >>$CONTROL
	start_recorder
	[ "$(probes_left)" = 2 ]
	kill -KILL "$recorder"
	finish_recorder || true
	pcap-record -e cpu-clock true >/dev/null
	[ "$(probes_left)" = 1 ]
	grep "^p:$foreign " $CONTROL
}

@test "a live recorder's probes survive a recorder in other namespaces" {
	unshare --pid --mount --net --fork true || skip "cannot make namespaces"
	start_recorder
	local group
	group=$(grep -F "$markers" $CONTROL | sed 's/^p:\([^/]*\).*/\1/')
	# No event holds this one, as none holds any probe just after it is made.
	foreign=$group/unused
	echo "p:$foreign $markers:0x1000" >>$CONTROL
	unshare --pid --mount --net --fork --mount-proc \
		sh -c 'umount -a -t tracefs; pcap-record -e cpu-clock true >/dev/null'
	[ "$(probes_left)" = 2 ]
	echo "-:$foreign" >>$CONTROL
	foreign=
	finish_recorder
	[ "$(perf script -i - <stream | wc -l)" = 3 ]
	[ "$(probes_left)" = 0 ]
}
