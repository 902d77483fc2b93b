# shellcheck shell=bash
# Helpers for the tests of names. See naming.py too.

probe() {
	python3 -S -m naming "$@"
}

# shellcheck disable=SC2034 # read by generate
GENERATOR_MODULE=naming

# names [OPTION...] FILE: each sample's function, on one line. Messages go to the file `messages`.
names() {
	pdump -G -F ip,sym "$@" 2>messages | awk '{ $1 = ""; printf "%s%s", gap, substr($0, 2); gap = " " }'
}

expect_names() {
	local found
	found=$(names "${@:2}") || fail "pdump failed: $(cat messages)" || return
	[ "$found" = "$1" ] || fail "expected: $1; found: $found; $(cat messages)"
}

# said PATTERN: exactly one line of `messages` matches.
said() {
	[ "$(grep -c -e "$1" messages)" = 1 ] || fail "not said once: $1; but: $(cat messages)"
}

silent() {
	[ ! -s messages ] || fail "unexpected: $(cat messages)"
}

# expect_spin [OPTION...] FILE: both of spin's functions have samples, and hot_a has more.
expect_spin() {
	pdump -G -F ip,sym "$@" 2>messages |
		awk '{ n[$2]++ } END { exit !(n["hot_a"] > n["hot_b"] && n["hot_b"] > 0) }' ||
		fail "spin's names are missing: $(cat messages)"
}

# Another build of spin, with other names at the same addresses.
impostor() {
	program spin -Dhot_a=wrong_a -Dhot_b=wrong_b
}

# install_by_id FILE DIRECTORY: makes it the debug file for its id in that .build-id store.
install_by_id() {
	local id
	id=$(build_id_of "$1")
	install -D "$1" "$2/.build-id/${id:0:2}/${id:2}.debug"
}

need_namespaces() {
	need_root
	unshare --mount --pid --fork true 2>/dev/null || skip "namespaces are forbidden"
}

# Ends the background process in $started, if there is one.
end_started() {
	if [ -n "${started:-}" ]; then
		kill "$started" 2>/dev/null || true
		wait "$started" 2>/dev/null || true
	fi
}
