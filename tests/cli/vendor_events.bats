#!/usr/bin/env bats
# Vendors' event names, on models that LIBPFM_FORCE_PMU chooses.

load ../lib/common
load ../lib/events

setup() {
	common_setup
	need_recording
	cc -E -include perfmon/pfmlib.h - </dev/null &>/dev/null || skip "libpfm4 is not installed"
}

# libpfm4 is built with the tables of its own architecture only.
need_machine() {
	[ "$(uname -m)" = "$1" ] || skip "libpfm4 has these tables only on $1"
}

force_model() {
	export LIBPFM_FORCE_PMU=$1
}

# asked EVENT: the type, config and config1 that the recorder would open.
asked() {
	{ pcap-record -vv --stat -e "$1" true 2>&1 >/dev/null || true; } | tr -d ',{}' | awk '/asking for/ {
		value["config"] = value["config1"] = 0
		for (i = 1; i < NF; i++) if ($i == "=") value[$(i - 1)] = $(i + 1)
		print value["type"], value["config"], value["config1"]
	}'
}

# same_as_libpfm MODEL [NAME...]: those and 20 names from all over its list are encoded as by libpfm4.
same_as_libpfm() {
	local names name
	force_model "$1"
	pcap-record --list vendor >list
	mapfile -t names < <(awk -v step=$(($(wc -l <list) / 20)) 'NR % step == 0 && n++ < 20 { print $1 }' list)
	[ ${#names[@]} = 20 ]
	"$(program pfm_encode -lpfm)" "${names[@]}" "${@:2}" >expected
	for name in "${names[@]}" "${@:2}"; do asked "$name"; done | diff expected -
}

@test "events of Intel and AMD models are encoded as libpfm4 encodes them" {
	need_machine x86_64
	same_as_libpfm skx offcore_response_0.dmnd_data_rd
	same_as_libpfm spr INST_RETIRED.ANY
	same_as_libpfm amd64_fam19h_zen3 retired_instructions
}

@test "events of an Arm model are encoded as libpfm4 encodes them" {
	need_machine aarch64
	same_as_libpfm arm_n1 inst_retired
}

@test "a vendor's event takes its PMU's terms, and an alias in sysfs goes first" {
	need_machine x86_64
	force_model skx
	add_pmu cpu 4 format/event=config:0-7 format/cmask=config:24-31 events/l2_rqsts.references=event=0x11
	[ "$(asked inst_retired.any:u)" = '4 0xc0 0' ]
	[ "$(asked l2_rqsts.miss/cmask=2/)" = '4 0x2003f24 0' ]
	[ "$(asked cpu/l2_rqsts.miss,cmask=2/)" = '4 0x2003f24 0' ]
	[ "$(asked l2_rqsts.references)" = '4 0x11 0' ]
}

@test "vendors' events are listed with descriptions, and a wrong name gets the nearest" {
	need_machine x86_64
	force_model skx
	pcap-record -q --list l2_rqsts >list
	grep -E '^l2_rqsts.miss +vendor event: .*miss' list
	refuses 'did you mean l2_rqsts.miss' pcap-record -e l2_rqst.miss true
}

@test "libpfm4 is not loaded for an event that has another meaning" {
	add_pmu cpu 4 format/event=config:0-7
	LD_DEBUG=files pcap-record --dry-run -e cycles,cpu-clock,r1a8,cpu/event=0x3c/,cpu/r1a8/ true 2>loaded
	run ! grep libpfm loaded
	run -125 env LD_DEBUG=files pcap-record --dry-run -e no.such.event true
	[[ $output == *libpfm* ]]
}
