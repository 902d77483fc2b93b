#!/usr/bin/env bats
# The structure of lib/, formats/ and filters/, as their includes show it.

load ../lib/common

setup() {
	common_setup
	cd "$ROOT" || return
}

@test "no modules include each other in a cycle" {
	python3 -m includes cycles
}

@test "folders include only down the table in lib/README.md" {
	python3 -m includes layers
}

@test "all headers can be included in one file" {
	need pscript
	read -ra flags < <(MAKEFLAGS='' make -s print-includes)
	python3 -m includes headers | cc -std=gnu11 -Wall -Wextra -Werror -fsyntax-only "${flags[@]}" -x c -
}
