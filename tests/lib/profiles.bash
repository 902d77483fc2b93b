# shellcheck shell=bash
# For the tests of pdump's formats and of preport.

# shellcheck disable=SC2034 # read by generate
GENERATOR_MODULE=profiles

# same EXPECTED ACTUAL
same() {
	diff <(echo "$1") <(echo "$2")
}

# pprof ARGUMENT...: `go tool pprof`, with the build cache that newer versions need kept for the run.
pprof() {
	GOCACHE=$BATS_RUN_TMPDIR/go go tool pprof "$@"
}

# Sets BROWSER.
need_browser() {
	BROWSER=$(command -v chromium || command -v chromium-browser || command -v google-chrome) ||
		skip "chromium is not installed"
	export BROWSER
}

# Thread and function names that have broken some format.
generate_hostile() {
	generate <<-'END'
		profile = Profile()
		for comm in b"a\nfake 1", b"\x1b[2J;x", b"\"'\\|`", b"\xff\xfe\xc3", b"</script>", b"#a 5":
		    profile.add([b"main", b"f;\n<!--<img src=x onerror=alert(1)> 7"], comm=comm, period=10)
		profile.write("hostile.pipe")
	END
}

# is_plain_text FILE: valid UTF-8 with no control character but the line feed.
is_plain_text() {
	iconv -f UTF-8 -t UTF-8 "$1" >/dev/null && ! grep -q '[[:cntrl:]]' "$1"
}
