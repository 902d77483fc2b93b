#!/usr/bin/env bats
# What people do on the flame page, in a real browser; and the still graph.

load ../lib/common
load ../lib/profiles

# browse: runs the Python on standard input with a browser, `page`.
browse() {
	python3 -c 'import sys
from browser import FlameGraph, check
with FlameGraph() as page:
    exec(sys.stdin.read())'
}

two_events() {
	generate <<-'END'
		profile = Profile(["cpu-clock", "faults"])
		profile.add("main;parse;malloc", count=2).add("main;work;malloc").add("main;work;operator+", count=5)
		profile.add("main;work;operatorr").add("main;work;copy(char*)").add("main;work;touch", count=7, event=1)
		profile.add("main;other", count=3, event=1).write("in.pipe")
	END
	pdump --format flame in.pipe >page.html
}

@test "the view is in the address, Back undoes one step, and searches are plain text" {
	need_browser
	two_events
	browse <<-'END'
		def state():
		    return (page.text("status"), page.text("matched"), page.text("summary"),
		            page.evaluate("[$('search').value, $('event').value, $('invert').ariaPressed]"))

		page.open("page.html")
		states = [state()]
		for act in (lambda: page.zoom(3, 0.5), lambda: page.press("/", *"malloc", "Enter"),
		            lambda: page.press("e"), lambda: page.press("i")):
		    act()
		    states.append(state())
		    page.reload()
		    assert state() == states[-1] != states[-2], (state(), states)
		check(states[2][1], "12.50% of the zoom", "30.00% of all")
		check(states[3][0], "70.00%: work")
		check(states[3][2], "faults")
		for expected in reversed(states[:-1]):
		    page.back()
		    assert state() == expected, (state(), expected)

		for text, share in (" operator+ ", "50.00%"), ("char*", "10.00%"), ("[unknown]", "No match"):
		    page.press("Escape", "/", *text)
		    check(page.text("matched"), share)
		page.press("Escape", "r", "/", *"^operator+$")
		check(page.text("matched"), "10.00%")
		page.evaluate("location.hash = 'zoom=9.9&event=7&chosen=x&sort=constructor&block=5.1'")
		page.reload()
		assert state() == states[0]
	END
}

@test "the table sorts, and shows a function's callers, callees and whole name" {
	need_browser
	generate <<-'END'
		long = "std::map<" + "std::pair<int, long>, " * 38 + "int>::find_the_key"
		Profile().add(["main", "a", long, "leaf"], count=3).add(["main", "b", long]).add("main;b", count=2).write("in.pipe")
	END
	pdump --format flame in.pipe >page.html
	browse <<-'END'
		names = "[...document.querySelectorAll('#functions tbody button')].map(b => b.innerText)"
		page.open("page.html")
		assert page.evaluate(names)[:3] == ["leaf", "b", "std::map<...>::find_the_key"]
		page.click_on("#functions th:nth-child(2) button")
		assert page.evaluate(names)[:2] == ["main", "std::map<...>::find_the_key"]
		check(page.tooltip(4, 0.6), "std::map<...>::find_the_key")
		assert page.evaluate("rows[4].at(-1).text").endswith("find_the_key")
		page.click_on("#functions tbody tr:nth-child(2) button")
		assert len(page.text("name")) > 850
		check(page.text("callers"), "50.00% a 16.67% b")
		check(page.text("callees"), "50.00% leaf")
		page.click_on("#copy")
		assert page.evaluate("getSelection().toString()").strip() == page.text("name")
	END
}

@test "matches among tiny frames have their true width, are listed, and their blocks open" {
	need_browser
	generate <<-'END'
		profile = Profile()
		for n in range(3000):
		    profile.add(["main", f"f{n:04}"])
		profile.write("in.pipe")
	END
	pdump --format flame in.pipe >page.html
	browse <<-'END'
		page.open("page.html")
		grey = page.colour(3, 0.05)
		page.press("/", *"f0100", "Enter")
		check(page.text("matched"), "0.03%")
		check(page.text("panel"), "1 matching function", "f0100")
		assert page.colour(3, 0.05) == grey
		check(page.tooltip(3, 0.05), "thin frames")
		page.zoom(3, 0.05)
		check(page.tooltip(3, 0.001), "f0000")
		page.press("ArrowDown")
		check(page.text("status"), "100.00%: main")
	END
}

@test "a cut recording's page says so, and names the command, host and time" {
	need_browser
	need_recording
	pcap-record -q --label env=ci -- "$(program spin)" 0.05 | head -c -8 >cut.pipe
	run -3 pdump --format flame -o page.html cut.pipe
	browse <<-END
		page.open("page.html")
		check(page.text("damage"), "cut short")
		check(page.text("about"), "spin 0.05", "on $(uname -n)", "env=ci", "$(pcheck --json cut.pipe 2>&- |
			jq -r '.first_time_of_day_ns / 1e9 | strflocaltime("%Y-%m-%d")')")
	END
}

@test "a comparison whose stacks have other roots goes by function, and finds what vanished" {
	need_browser
	generate <<-'END'
		Profile().add("start;same", count=5).add("start;grew", count=5).write("new.pipe")
		Profile().add("main;same", count=10).add("main;grew", count=2).add("main;gone", count=8).write("old.pipe")
	END
	pdump --format flame --baseline old.pipe new.pipe >page.html
	browse <<-'END'
		page.open("page.html")
		check(page.text("summary"), "10 samples", "baseline 20 samples")
		grew, same = page.colour(3, 0.25), page.colour(3, 0.75)
		assert grew[0] > grew[2] + 40 and same[0] == same[2], (grew, same)
		page.press("/", *"gone")
		check(page.text("matched"), "40.00% of the baseline")
		check(page.text("functions"), "40.00% -40.00 gone")
	END
}

@test "the zoomed frame stays in view, the tooltip follows a scroll, and dark mode is legible" {
	need_browser
	generate <<<'Profile().add([f"f{n}" for n in range(100)]).add("f0;g").write("in.pipe")'
	pdump --format flame in.pipe >page.html
	browse <<-'END'
		def is_in_view():
		    page.settle()
		    return page.evaluate("topOf(focus.level) >= 0 && topOf(focus.level) + ROW <= canvas.clientHeight")

		def luminance(colour):
		    parts = [((value / 255 + 0.055) / 1.055) ** 2.4 for value in colour[:3]]
		    return 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2]

		page.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
		page.open("page.html")
		page.resize(1200, 250)
		assert is_in_view()
		check(page.tooltip(3, 0.2), "f1 ")
		page.evaluate("$('view').scrollTop -= 2 * ROW")
		page.settle()
		check(page.text("tooltip"), "f3 ")
		page.press("Escape", *["ArrowUp"] * 60)
		assert is_in_view()
		check(page.text("status"), "50.00%: f58", "1 sample")
		assert page.evaluate("canvas.matches(':focus-visible')")
		page.press("Escape")
		assert is_in_view()
		page.press("/", *"zzz")
		faded = page.colour(3, 0.3)
		assert faded[3] == 255 and (luminance(faded) + 0.05) / (luminance([29, 26, 23]) + 0.05) > 7
	END
}

@test "where a policy forbids scripts and styles, the page shows a still graph" {
	need_browser
	two_events
	sed "s/script-src 'unsafe-inline'; style-src 'unsafe-inline'; //" page.html >strict.html
	browse <<-'END'
		page.open("strict.html")
		assert all("Content Security Policy" in str(complaint) for complaint in page.complaints)
		page.complaints.clear()
		assert page.box("still")["height"] > 100 and not page.box("page")["height"]
		check(page.evaluate("document.querySelector('svg').textContent"), "operator+ (5 samples, 50.00%)")
	END
}

@test "the svg format is well formed whatever the names, and its widths are the shares" {
	two_events
	generate_hostile
	pdump --format svg --title '<&>' in.pipe >in.svg
	pdump --format svg hostile.pipe >hostile.svg
	pdump --format svg --baseline in.pipe in.pipe | grep -F '+0.00 points' >/dev/null
	python3 - <<-'END'
		from xml.dom import minidom

		assert {node.tagName for node in minidom.parse("hostile.svg").getElementsByTagName("*")} == {
		    "svg", "rect", "text", "title"}
		widths = {title.firstChild.data.split(" (")[0]: float(title.parentNode.getAttribute("width"))
		          for title in minidom.parse("in.svg").getElementsByTagName("title")}
		assert abs(widths["work"] / widths["all"] - 0.8) < 0.002, widths
	END
}

@test "the three states of wall-clock time have their own colours and totals" {
	need_browser
	need_recording
	need_root
	pcap-record -q --wall -- sh -c "sleep 0.2; $(program spin) 0.05" | pdump -q --format flame >page.html
	browse <<-'END'
		page.open("page.html")
		check(page.text("legend"), "blocked", "running", "ms")
	END
}
