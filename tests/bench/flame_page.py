"""Times the flame page in Chromium, on 100,000 distinct stacks."""
import os
import random
import shutil
import statistics
import subprocess
import sys

sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "lib"))

# Each action is followed by a read of the canvas, which makes the browser finish drawing.
TIMED = """{{ const start = performance.now(); {action}; pen.getImageData(0, 0, 1, 1);
           document.body.offsetHeight; performance.now() - start }}"""


def write_page(path):
    from profiles import Profile
    chance, profile, stacks = random.Random(1), Profile(), set()
    while len(stacks) < 100000:
        stack = ["main"]
        for level in range(chance.randint(8, 30)):
            stack.append(f"ns::part{level}<int>::call{int(chance.paretovariate(1.2)) % 200}")
        stacks.add(tuple(stack))
    for stack in sorted(stacks):
        profile.add(list(stack))
    profile.write("wide.pipe")
    subprocess.run(["pdump", "-q", "--format", "flame", "-o", path, "wide.pipe"], check=True)


def redraw_times():
    """The median seconds of a zoom and of a search, or nothing without Chromium."""
    browser = shutil.which("chromium")
    if not browser:
        return {}
    os.environ["BROWSER"] = browser
    from browser import FlameGraph
    write_page("wide.html")
    with FlameGraph(1600, 900) as page:
        page.open("wide.html")
        times = {"zoom": [], "search": []}
        for step in range(9):
            for name, action in (("zoom", "zoom(widestChild())"),
                                 ("search", f"go({{search: 'call{step + 1}'}})")):
                times[name].append(page.evaluate(TIMED.format(action=action)) / 1000)
        page.complaints = [each for each in page.complaints if "getImageData" not in str(each)]
    return {name: statistics.median(values) for name, values in times.items()}
