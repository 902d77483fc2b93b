#!/usr/bin/env bats
# Lists as people type and save them.

load ../lib/common

setup() {
	common_setup
	generate <<-'PY'
		event = Event()
		names = {7: "spin", 8: "Web Content", 9: "other", 10: "padded "}
		write("in.pipe", event.attr(), *(event.comm(pid, name) for pid, name in names.items()),
		      *(event.sample(pid, time=pid) for pid in names))
	PY
}

pids_with() {
	pfilter "$@" in.pipe | pdump -F pid | xargs
}

# save_variants FIRST SECOND: files under lists/ that each name the two.
save_variants() {
	local format count=0
	mkdir lists
	for format in '%s\n%s' '\xef\xbb\xbf%s\r\n%s\r\n' '%s\r%s\r' '\n %s \n\n\t%s\xc2\xa0\n' \
		'%s\n\xef\xbb\xbf%s\n'; do
		count=$((count + 1))
		# shellcheck disable=SC2059 # the format is the point
		printf "$format" "$@" >"lists/$count"
	done
	printf '%s\n' "$@" | iconv -t UTF-16 >wide
}

@test "a list of names means the same with a byte-order mark, any line ends and stray spaces" {
	save_variants spin 'Web C*'
	for list in lists/*; do
		[ "$(pids_with --comm "file://$list")" = "7 8" ]
		[ "$(pids_with --comm "$(cat "$list")")" = "7 8" ]
	done
	[ "$(pids_with --comm 'other , file://lists/1')" = "7 8 9" ]
	[ "$(pids_with --comm 'spin,padded ')" = "7 10" ]
	cp lists/1 'one, two (copy)'
	[ "$(pids_with --comm 'file://one, two (copy)')" = "7 8" ]
	run -2 pfilter --comm file://wide in.pipe
	[[ $output == *UTF-16* ]]
}

@test "a list of numbers may have spaces, or come from pidof or pgrep" {
	for list in '7, 9-10' ' 7 9 10 ' $'7\r\n9\r\n10\r'; do
		[ "$(pids_with --pid "$list")" = "7 9 10" ]
	done
	for list in '7,' '7 - 9' '7x' ' '; do
		run -2 pfilter --pid "$list" in.pipe
	done
}

@test "pfleet reads its hosts by the same rules" {
	need parallel
	save_variants web1 web2
	cat >ssh <<-END
		#!/bin/sh
		while [ "\$1" != -- ]; do shift; done
		case \$2 in web[12]) cat "$PWD/in.pipe" ;; *) exit 255 ;; esac
	END
	cat lists/[2-5] | pfleet -q -H - --ssh "sh $PWD/ssh" --json -o report -- true
	grep '"samples":32,' report
	run -1 pfleet -H wide
	[[ $output == *UTF-16* ]]
}
