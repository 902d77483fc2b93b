#!/usr/bin/env bats
# Real recordings from perf 3.4 to 6.16, where the shared corpus is at hand.

load ../lib/common
load ../lib/streams

# each_recording CHECK: calls it with $file, its row of expected.tsv and its exit $code set.
each_recording() {
	local name file samples digest perf_reads_it code
	need_shared
	while read -r name samples digest perf_reads_it; do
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

# perf misreads a pipe-mode stream's hardware trace unless it comes through a real pipe.
stock_perf_script() {
	# shellcheck disable=SC2002
	case $name in
	*.piped.*) cat "$file" | perf script "$@" -i - ;;
	*) perf script "$@" -i "$file" ;;
	esac
}

check_text() {
	run -"$code" --separate-stderr pdump "$file" -o text
	# shellcheck disable=SC2154 # run sets it
	case $name in
	*/killed.data) [[ $stderr == *"was killed"* ]] ;;
	*/sleep.compressed2.pipe.data) [[ $stderr == *"trailing text"*"perf record"* ]] ;;
	esac
	run -"$code" pdump -G -F comm,tid,time,ip "$file" -o ours
	[ "$samples" = 0 ] || [ "$(wc -l <ours)" = "$samples" ]
	if [ "$perf_reads_it" = yes ]; then
		# This decodes only a hardware trace's errors; --no-itrace fails on a pipe.
		stock_perf_script --itrace=e -G -F comm,tid,time,ip 2>/dev/null |
			grep -v 'instruction trace error' | diff - ours
	fi
}

@test "pdump prints every recording's samples, and as stock perf does where that reads it" {
	need perf
	each_recording check_text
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
