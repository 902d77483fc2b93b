#!/usr/bin/env bats
# Options as people type them.

load ../lib/common

@test "spaces in a list of fields change nothing" {
	generate <<<"import dated; write('in.pipe', *dated.stream(1772334000, 1))"
	[ "$(pdump -q -F 'comm, ip' in.pipe | xargs)" = "spin 1000" ]
}

@test "--itrace on a reader, as perf has it, points to pdecode" {
	run -2 pdump --itrace=b
	[[ $output == *"is an option of pdecode"* ]]
}
