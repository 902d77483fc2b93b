#!/usr/bin/env bats
# Filters compose in any order, any number of times. COMPOSING_SEEDS sets how many chains are tried.

load ../lib/common

@test "every sample keeps its thread's name and its function through random chains of filters" {
	local name builds=()
	for name in one two three; do
		builds+=("$(program spin -Dhot_a=${name}_a -Dhot_b=${name}_b)")
	done
	python3 -S -m composing 0 "${COMPOSING_SEEDS:-60}" "${builds[@]}"
	python3 -S -m composing 1842 1 "${builds[@]}" # an exec, a fork and lost mappings at a cut
}
