#!/usr/bin/env bats
# The manual, completion, installation, the Debian package and the static commands.

load ../lib/common

commands() {
	basename -s .1 "$ROOT"/man/*.1 | if command -v pscript >/dev/null; then cat; else grep -vx pscript; fi
}

options_in() {
	grep -oE -- '(^| )(--[a-z][a-z0-9-]*|-[A-Za-z]\b)' | tr -d ' ' | sort -u
}

help_options() {
	"$1" --help | grep -E '^ {2,6}-' | sed -E 's/^ +//; s/  .*//' | options_in
}

manual_options() {
	sed -n '/^\.SH OPTIONS/,/^\.SH/ { /^\.T[PQ]/ { n; p } }' "$ROOT/man/$1.1" |
		grep -E '^\.[A-Z]+ "?\\-' | sed 's/\\f[A-Z]//g; s/\\-/-/g; s/"/ /g' | options_in
}

completed_options() {
	# shellcheck disable=SC2016 # the inner shell expands these
	bash -c 'source "$0"; COMP_WORDS=("$1" -) COMP_CWORD=1; _perfpipe "$1" - "$1"; printf "%s\n" "${COMPREPLY[@]}"' \
		"$ROOT/lib/cli/completion.bash" "$1" | sort -u
}

# The pipeline, with nothing of the checkout on PATH.
pipeline_works_from() {
	local spin
	spin=$(program spin)
	env PATH="$1:/usr/bin:/bin" bash -o pipefail -c \
		"${2:-}pcap-record -q -g -- $spin 0.1 | ${2:-}pz | ${2:-}psort | ${2:-}pdump" | grep hot_a >/dev/null
}

# Other tests are running the commands, so they must not be built anew.
project_make() {
	MAKEFLAGS='' make -s -C "$ROOT" --assume-old=all VARIANT=release "$@"
}

@test "pdaemon's commands are completed" {
	need pdaemon
	# shellcheck disable=SC2016 # the inner shell expands these
	[ "start stop" = "$(bash -c 'source "$0"; COMP_WORDS=(pdaemon st) COMP_CWORD=1
		_perfpipe pdaemon st pdaemon; echo "${COMPREPLY[@]}"' "$ROOT/lib/cli/completion.bash")" ]
}

@test "each command's --help, manual page and completion have the same options" {
	for source in "$ROOT"/filters/*.c; do
		[ -e "$ROOT/man/$(basename "$source" .c).1" ]
	done
	for command in $(commands); do
		echo "$command"
		help_options "$command" >help
		grep -qx -- --version help
		manual_options "$command" | diff help -
		completed_options "$command" | diff help -
	done
}

@test "each command has --version, and refuses an unknown option as wrong usage" {
	for command in $(commands); do
		run -0 "$command" --version
		[[ $output == "$command (perfpipe) "[0-9]* ]]
		run ! "$command" --no-such-option
		[[ $output == "$command: "*--help* ]]
		[[ $status == 2 || ($status == 125 && $command == @(pcap-record|pprofile)) ]]
	done
}

@test "make install honours DESTDIR, PREFIX and COMMAND_PREFIX, and uninstall undoes it" {
	need_plain_build
	need_recording
	where=(DESTDIR="$PWD/stage" PREFIX=/opt/pp COMMAND_PREFIX=pp-)
	project_make install "${where[@]}"
	pipeline_works_from "$PWD/stage/opt/pp/bin" pp-
	PATH=/usr/bin:/bin stage/opt/pp/bin/pp-pprofile -q -o graph.html -- "$(program spin)" 0.1
	grep -q hot_a graph.html
	[ -s stage/opt/pp/share/man/man1/pp-psort.1 ]
	[ -s stage/opt/pp/share/man/man7/perfpipe.7 ]
	bash -c 'source stage/opt/pp/share/bash-completion/completions/pp-psort; complete -p pp-psort'
	project_make uninstall "${where[@]}"
	[ -z "$(find stage -type f)" ]
}

@test "the pipeline runs from the Debian package" {
	need_plain_build
	need_recording
	need dpkg-deb dpkg-shlibdeps
	project_make deb
	dpkg-deb --field "$ROOT"/.build/deb/perfpipe_*.deb Depends | grep libzstd
	dpkg-deb --extract "$ROOT"/.build/deb/perfpipe_*.deb root
	pipeline_works_from "$PWD/root/usr/bin"
	[ -s root/usr/share/man/man1/pdump.1.gz ]
}

@test "the static commands run in a root that has only /proc and /sys" {
	need_plain_build
	need_recording
	need_root
	unshare --mount true || skip "cannot make a mount namespace"
	mkdir -p root/proc root/sys
	cp "$ROOT"/bin/static/{pcap-record,pz,psort,pinject,pcheck} "$(program spin -static)" root
	unshare --mount bash -e -o pipefail -c '
		mount --bind /proc root/proc
		mount --rbind /sys root/sys
		chroot root /pcap-record -q -g -- /spin 0.1 | chroot root /pinject --symbols |
			chroot root /psort | chroot root /pz >out.pz
		chroot root /pcheck <out.pz'
	rm root/spin
	pdump out.pz | grep hot_a >/dev/null
}

@test "the demo records where it may, and else says that it uses the bundled recording" {
	need_plain_build
	run -0 "$(program no_perf_events)" "$ROOT/tests/demo"
	[[ $output == *"bundled recording"*hot_a*hot_b* ]]
	need_recording
	run -0 "$ROOT/tests/demo"
	[[ $output == *hot_a*hot_b* && $output != *bundled* ]]
}
