#!/bin/sh
# Comes before each guest's script.
cd /out || exit

# step NAME COMMAND...: keeps its output, messages and status.
step() {
	name=$1
	shift
	"$@" >"$name.pipe" 2>"$name.err"
	echo $? >"$name.status"
}

# show NAME FIELDS: stock perf's reading of a step's stream.
show() {
	perf script -i - -F "$2" <"$1.pipe" >"$1.txt"
}

# both NAME OPTION...: the attrs of both recorders.
both() {
	name=$1
	shift
	pcap-record "$@" true >/tmp/ours
	perf record -q -o - "$@" true >/tmp/theirs
	perf evlist -v -i - </tmp/ours | cut -d' ' -f2- >"$name.ours"
	perf evlist -v -i - </tmp/theirs | cut -d' ' -f2- >"$name.theirs"
}

as_nobody() {
	su nobody -c "$*"
}
