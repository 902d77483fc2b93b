# shellcheck shell=bash
# For the tests of event syntax, attrs and probes.

# as_kernel WORDS COMMAND...: see tests/programs/other_kernel.c.
as_kernel() {
	local library
	library=$(program other_kernel -shared -fPIC) || return
	OTHER_KERNEL=$1 LD_PRELOAD=$library \
		ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0 "${@:2}"
}

# Prints each attr of the stream on standard input, as stock perf sees it. That stops reading early.
attrs() {
	perf evlist -v -i - | sed -n 's/^[^#]*: \(type: [0-9]*, size\)/\1/p; t; s/^[^#]*: size/size/p'
	cat >/dev/null
}

# Prints the stream's event names.
names() {
	perf script --header -i - | sed -n 's/^# event : name = \(.*\), *, id = .*/\1/p'
}

# add_pmu NAME TYPE [FILE=TEXT...]: adds a PMU to a made-up sysfs tree, which SYSFS_PATH names.
add_pmu() {
	local pmu=$PWD/sys/bus/event_source/devices/$1 file
	export SYSFS_PATH=$PWD/sys
	mkdir -p "$pmu"/{format,events} sys/devices/system/cpu
	cat /sys/devices/system/cpu/online >sys/devices/system/cpu/online
	ln -s "$pmu" sys/devices/
	for file in "type=$2" "${@:3}"; do
		echo "${file#*=}" >"$pmu/${file%%=*}"
	done
}

# refuses PATTERN COMMAND...: the recorder fails by itself, with one message that matches.
refuses() {
	local message status=0
	message=$("${@:2}" 2>&1 >/dev/null) || status=$?
	# shellcheck disable=SC2053 # the pattern is a glob
	[[ $status = 125 && $message == *$1* && $message != *$'\n'* ]] ||
		fail "${*:2}: expected 125 and '$1', got $status and: $message"
}

# Runs the recorder as a user with no privilege, who may have no way into the build tree.
record_as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps=-all /proc/self/fd/9 "$@" \
		9<"$(command -v pcap-record)"
}

need_nobody() {
	need_root
	need setpriv
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "perf_event_paranoid is not 2"
}
