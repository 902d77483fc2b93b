#!/usr/bin/env bats
# Runs the compiled tests: cmocka units, and each fuzz target on its seeds and past findings.

load ../lib/common

@test "the unit tests pass" {
	for source in "$ROOT"/tests/unit/*.c; do
		run -0 "$BUILD/tests/unit/$(basename "$source" .c)"
		grep -E '^\[ +SKIPPED' <<<"$output" | sed 's/^/# /' >&3 || true
	done
}

@test "every fuzz target survives its seeds and findings" {
	for source in "$ROOT"/tests/fuzz/*.c; do
		target=$(basename "$source" .c)
		"$BUILD/tests/fuzz/$target" "$ROOT/tests/fuzz/findings/$target"/*
	done
}
