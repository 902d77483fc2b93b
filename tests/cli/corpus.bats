#!/usr/bin/env bats
# Real recordings from perf 3.4 to 6.16, where the shared corpus is at hand.

load ../lib/common
load ../lib/streams

# each_recording CHECK: calls it with $file, $samples, $digest and the expected exit $code set.
each_recording() {
	local name file samples digest code
	need_shared
	while read -r name samples digest _; do
		file=$SHARED/corpus/$name code=0
		[ "$name" != guest/killed.data ] || code=3
		echo "$name"
		"$1" </dev/null
	done < <(tail -n +2 "$SHARED/corpus/expected.tsv")
}

check_filters() {
	local filter outputs=()
	for filter in pz "pz -d" psort pinject pconv; do
		outputs+=("out.${#outputs[@]}")
		# shellcheck disable=SC2086
		run -"$code" $filter "$file" -o "${outputs[-1]}"
	done
	python3 - "$SHARED/tools/census" "$samples" "$digest" "${outputs[@]}" <<-'END'
		import runpy, sys
		census, (samples, digest, *outputs) = runpy.run_path(sys.argv[1])["census"], sys.argv[2:]
		found = [census(open(path, "rb").read()) for path in outputs]
		assert {one["samples"] for one in found} == {int(samples)}, found
		assert {one["digest"] for one in found} == {found[0]["digest"] if digest == "-" else digest}, found
		assert not found[2]["inversions"], found
	END
	rm out.*
}

@test "every filter keeps each recording's samples, by an independent census" {
	each_recording check_filters
}

check_stock_perf() {
	run -"$code" psort "$file" -o sorted
	run -"$code" pconv "$file" -o converted
	if [ "$samples" = 0 ]; then
		perf_script <sorted | diff - <(squeeze <"$file.txt")
		perf script -i converted | squeeze | diff - <(squeeze <"$file.txt")
	else
		# shellcheck disable=SC2002 # perf misreads hardware trace from a file on standard input
		[ "$(cat sorted | perf script --itrace=e -G -F tid -i - 2>/dev/null | grep -vc error)" = "$samples" ]
		[ "$(perf script --itrace=e -G -F tid -i converted 2>/dev/null | grep -vc error)" = "$samples" ]
	fi
	rm sorted converted
}

@test "stock perf reads what psort and pconv make of each recording" {
	need perf
	each_recording check_stock_perf
}

@test "every byte of hardware trace survives each filter" {
	need_shared
	generate "$SHARED/corpus/quipper/perf.data.piped.intel_pt-4.14" <<-'END'
		data = open(sys.argv[1], "rb").read()
		assert contents(data, AUXTRACE)
		for command in "pz", "psort", "pinject", "pconv":
		    output = must("pz -d", must(command + " -q", data))
		    assert contents(output, AUXTRACE) == contents(data, AUXTRACE), command
	END
}

@test "a --threads recording needs its whole directory" {
	need_shared
	run -3 pcheck "$SHARED/corpus/guest/threads.data/data"
	[[ $output == *"give the directory"* ]]
}
