#!/usr/bin/env bats
# SDT markers that are named without a path.

load ../lib/common
load ../lib/events

setup() {
	common_setup
	need_tracepoints
	need_sdt_header
	[ -w /sys/kernel/tracing/uprobe_events ] || skip "cannot create uprobes"
	cp "$(program markers)" markers
}

teardown() {
	[ -z "${server:-}" ] || kill "$server" 2>/dev/null || true
	[ -z "${server:-}" ] || wait "$server" || true
	[ -z "${cluster:-}" ] || rm -rf "$cluster"
}

counts() {
	preport --json | jq -r '.events[] | "\(.counted) \(.event)"' | sort
}

# ./user is a program without markers that calls the main() of a library with them.
link_library() {
	mkdir lib
	cc -O2 -shared -fPIC -Dmain=pass_markers "$ROOT/tests/programs/markers.c" -o lib/libmarkers.so
	# shellcheck disable=SC2016
	cc -x c - -o user -Llib -lmarkers -Wl,-rpath,'$ORIGIN/lib' <<-'EOF'
		int pass_markers(int, char **), getchar(void);
		int main(int argc, char **argv) { while (argc > 2 && getchar() >= 0); return pass_markers(argc, argv); }
	EOF
}

@test "a marker behind a semaphore is counted by its bare name" {
	[ "$(pcap-record --stat -e sdt_demo:guarded -- ./markers 3 | counts)" = "3 sdt_demo:guarded" ]
	[ "$(pcap-record --stat -e %sdt_demo:guarded -- env A=1 ./markers 3 | counts)" = "3 sdt_demo:guarded" ]
}

@test "a glob gives an event for each marker, and a named marker takes fetch arguments" {
	pcap-record --stat -e 'sdt_d*:[tm]*' -- ./markers | counts | diff - <(printf '%s\n' '2 sdt_demo:mixed' '3 sdt_demo:thrice')
	# shellcheck disable=SC2016
	pcap-record -e 'sdt_demo:operands word=+0($arg2):string' -- ./markers | perf script -i - >text
	grep -E 'sdt_demo:operands: .* word="hello"' text
}

@test "markers are found in the command's libraries, and in a script's interpreter" {
	link_library
	mkdir links
	ln -s ../user links/user
	[ "$(PATH=$PWD/links:$PATH pcap-record --stat -e sdt_demo:guarded -- user 4 | counts)" = "4 sdt_demo:guarded" ]
	printf '#!%s\n' "$PWD/user" >script
	chmod +x script
	[ "$(pcap-record --stat -e sdt_demo:thrice -- ./script | counts)" = "3 sdt_demo:thrice" ]
	pcap-record --list sdt -- ./user >list
	grep -E '^sdt_demo:guarded +marker, 1 site, semaphore, arg1:s64, in .*/lib/libmarkers.so$' list
}

@test "markers are found in an attached process, even in a file that was deleted" {
	link_library
	mkfifo hold
	./user 5 wait <hold 3>&- &
	server=$!
	exec 7>hold
	eventually grep -q libmarkers "/proc/$server/maps"
	rm lib/libmarkers.so
	pcap-record --list sdt_demo:gu -p "$server" >list
	[ "$(cut -d' ' -f1 list)" = sdt_demo:guarded ]
	# The command starts once the events are open, and lets the process go on.
	pcap-record --stat -e sdt_demo:guarded -p "$server" -- \
		sh -c "echo >started; while [ -e /proc/$server/exe ]; do sleep 0.02; done" >stream 7>&- &
	eventually test -e started
	exec 7>&-
	wait $!
	[ "$(counts <stream)" = "5 sdt_demo:guarded" ]
}

@test "pinject --cache stores markers for perf list, and for a later recording" {
	pcap-record -e sdt_demo:thrice -- ./markers | pinject --cache "$HOME/.debug" >/dev/null
	perf list sdt | awk '/sdt_demo/ { print $1 }' | diff - <(printf 'sdt_demo:%s\n' guarded mixed operands thrice)
	HOME=$PWD/oracle perf buildid-cache --add markers
	sites() { awk '/demo/ { print $1, $2 }' "$1"/.debug/.build-id/*/*/probes | sort; }
	diff <(sites oracle) <(sites .)
	[ "$(pcap-record --stat -e sdt_demo:guarded -- sh -c './markers 2' | counts)" = "2 sdt_demo:guarded" ]
	cp "$(program markers -O1)" markers
	refuses 'no such marker' pcap-record -e sdt_demo:guarded -- true
}

@test "an unknown marker gets the nearest names" {
	refuses 'did you mean sdt_demo:guarded?' pcap-record -e sdt_demo:gaurded -- ./markers
}

@test "PostgreSQL's lock markers are recorded by a glob" {
	local tools=(/usr/lib/postgresql/*/bin) as_owner=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
	[ -x "${tools[0]}/postgres" ] || skip "postgresql is not installed"
	need_root
	cluster=$(mktemp -d /tmp/perfpipe-pg.XXXXXX)
	chown nobody "$cluster"
	(cd "$cluster" && "${as_owner[@]}" "${tools[0]}/initdb" --no-sync --no-locale -U test data >/dev/null)
	(cd "$cluster" && exec "${as_owner[@]}" "${tools[0]}/postgres" -D data -k "$cluster" -h '' 2>log 3>&-) &
	server=$!
	eventually "${tools[0]}/pg_isready" -q -h "$cluster"
	pcap-record -e 'sdt_postgresql:*lock*' -p "$server" -- \
		"${tools[0]}/psql" -h "$cluster" -U test postgres -o /dev/null -c 'select count(*) from pg_class' >stream
	preport --json stream | jq -r '.events[] | select(.samples > 0) | .event' >events
	grep -x sdt_postgresql:lwlock__acquire events
	grep -x sdt_postgresql:lwlock__release events
	run ! grep -v lock events
}
