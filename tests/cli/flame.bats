#!/usr/bin/env bats
# The flame graph in a real browser. Any console error, dialog or request fails a test.

load ../lib/common
load ../lib/profiles

@test "the flame graph zooms, searches, inverts, switches event and compares; names stay inert" {
	need_browser
	generate_hostile
	generate <<-'END'
		profile = Profile(["cpu-clock", "faults"]).throttle()
		profile.add("main;parse;malloc", count=2, period=10**6).add("main;work;malloc", period=10**6)
		profile.add("main;work;operator[]", period=5 * 10**6).add("main;work", period=2 * 10**6)
		profile.add("main;touch", count=7, event=1).write("new.pipe")
		old = Profile().add("main;parse", 5, comm="v1").add("main;work.isra.0", 4, comm="v1")
		old.add("main;gone", comm="v1").write("old.pipe")
		Profile().write("empty.pipe")
	END
	pdump --format flame --title 'A </title> & B' new.pipe >new.html
	pdump --format flame --baseline old.pipe new.pipe >change.html
	pdump --format flame hostile.pipe >hostile.html
	pdump --format flame empty.pipe >empty.html
	is_plain_text hostile.html

	python3 - <<-'END'
		from browser import FlameGraph, check

		with FlameGraph() as page:
		    page.open("new.html")
		    assert page.evaluate("document.title") == "A </title> & B"
		    check(page.text("summary"), "cpu-clock", "5 samples", "10.00 ms")
		    check(page.text("caveats"), "throttled 1 time")
		    check(page.tooltip(3, 0.1), "parse", "Total 20.00% 2.00 ms 2 samples", "Self 0.00%")
		    check(page.tooltip(3, 0.5), "work", "Total 80.00%", "Self 20.00%")
		    assert page.tooltip(4, 0.9) == ""

		    page.zoom(3, 0.1)
		    check(page.text("status"), "20.00%: parse")
		    check(page.tooltip(4, 0.9), "malloc", "Total 20.00%")
		    page.press("ArrowRight")
		    check(page.text("status"), "80.00%: work")
		    page.press("Escape")
		    check(page.tooltip(3, 0.9), "work")

		    plain = page.colour(4, 0.28)
		    page.press("r", "/", *"^mal+oc")
		    assert page.text("matched") == "30.00% matched"
		    assert page.colour(4, 0.15) == page.colour(4, 0.28) != plain
		    page.press("Escape", "r", "/", *"operator[]")
		    assert page.text("matched") == "50.00% matched"
		    page.press("(")
		    assert page.text("matched") == "No match"

		    page.press("Escape", "i")
		    check(page.tooltip(1, 0.1), "operator[]", "50.00%")
		    check(page.tooltip(1, 0.6), "malloc", "30.00%")
		    check(page.tooltip(2, 0.6), "parse", "20.00%")
		    page.press("i")
		    page.evaluate("{ const menu = document.getElementById('event');"
		                  "menu.value = 'faults'; menu.dispatchEvent(new Event('change')); }")
		    check(page.tooltip(3, 0.5), "touch", "Total 100.00% 7 7 samples")

		    page.open("change.html")
		    check(page.tooltip(2, 0.5), "work", "Baseline 40.00%", "Change +40.00")
		    red, _, blue, _ = page.colour(2, 0.5)
		    assert red > blue + 50
		    red, _, blue, _ = page.colour(2, 0.15)
		    assert blue > red + 50
		    page.press("b")
		    check(page.tooltip(2, 0.05), "gone", "Total 0.00%", "Change -10.00")

		    page.open("hostile.html")
		    threads = {page.tooltip(1, (n + 0.5) / 6).split(" thread ")[0] for n in range(6)}
		    assert threads == {r"a\nfake 1", r"\x1b[2J;x", "\"'\\|`", r"\xff\xfe\xc3", "</script>",
		                       "#a 5"}, threads
		    check(page.tooltip(3, 0.1), r"f;\n<!--<img src=x onerror=alert(1)> 7")
		    assert page.evaluate("document.images.length") == 0

		    page.open("empty.html")
		    check(page.text("status"), "no samples")
	END
}

@test "a graph of 100,000 distinct stacks makes nodes only for what it shows" {
	need_browser
	generate <<-'END'
		profile = Profile()
		for n in range(100000):
		    profile.add([f"level{place}_{digit}" for place, digit in enumerate(f"{n:05}")])
		profile.write("wide.pipe")
	END
	pdump --format flame wide.pipe >wide.html
	python3 - <<-'END'
		from browser import FlameGraph

		NODES = "(function count(n) { return (n.children ?? []).reduce((s, c) => s + count(c), 1) })(root)"
		with FlameGraph() as page:
		    page.open("wide.html")
		    assert "100,000 samples" in page.text("summary")
		    assert 100 < page.evaluate(NODES) < 2000
		    page.zoom(3, 0.425)
		    assert "1.00%: level1_2" in page.text("status"), page.text("status")
		    page.press("/", *"4_7", "Escape", "Escape", "i", "r", "/", *"3_[01]")
		    assert page.text("matched") == "20.00% matched"
		    assert 100 < page.evaluate(NODES) < 2000
	END
}

@test "a baseline that cannot be compared is a failure, and keeps the older page" {
	generate <<<'Profile().add("f").write("a.pipe"); Profile(["faults"]).add("f").write("b.pipe")'
	echo older >page.html
	run -1 pdump --format flame --baseline b.pipe -o page.html a.pipe
	[[ $output == *"the input has cpu-clock and the baseline has faults"* ]]
	run -1 pdump --format flame --baseline missing.pipe -o page.html a.pipe
	[ "${#lines[@]}" = 1 ]
	same older "$(cat page.html)"
}
