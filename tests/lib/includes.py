#!/usr/bin/env python3
"""Checks the includes of lib/, formats/ and filters/. Run it at the top of the tree.

    includes.py cycles [PATH...]   no modules (x.c with x.h) include each other in a cycle
    includes.py layers [PATH...]   folders include only down the table in lib/README.md
    includes.py headers            prints a C file that includes every header

With paths, only the faults that involve a file under one of them are reported.
"""
import re
import sys
from collections import defaultdict, deque
from pathlib import Path

FILES = sorted(path for top in ("lib", "formats", "filters") for path in Path(top).rglob("*.[ch]"))


def included_by(path):
    """The project's headers that it names, searched in the compiler's order."""
    for name in re.findall(r'^\s*#\s*include "(.*)"', path.read_text(), re.M):
        found = [place / name for place in (path.parent, Path("lib"), Path())]
        found = [header for header in found if header.exists()]
        if not found:
            sys.exit(f"{path}: cannot find {name}")
        yield found[0].resolve().relative_to(Path.cwd())


def shortest_cycle(start, edges):
    """The includes that lead from a module back to it, or None."""
    queue, seen = deque([(start, [])]), set()
    while queue:
        module, route = queue.popleft()
        for target, include in edges[module].items():
            if target == start:
                return route + [include]
            if target not in seen:
                seen.add(target)
                queue.append((target, route + [include]))
    return None


def cycles():
    edges = defaultdict(dict)
    for path in FILES:
        for header in included_by(path):
            if header.with_suffix("") != path.with_suffix(""):
                edges[path.with_suffix("")][header.with_suffix("")] = f"{path} includes {header}"
    routes = filter(None, (shortest_cycle(module, edges) for module in list(edges)))
    for route in {frozenset(route): route for route in routes}.values():
        yield "cycle: " + ", ".join(route)


def layer_of(path):
    return path.parts[1] if path.parts[0] == "lib" else path.parts[0]


def layers():
    table = re.findall(r"^\| `(\w+)/` ", Path("lib/README.md").read_text(), re.M)
    folders = {layer_of(path) for path in FILES if path.parts[0] == "lib"}
    for folder in sorted(folders ^ set(table)):
        yield f"lib/{folder}/ is either missing from the table in lib/README.md or only there"
    depth = {folder: row for row, folder in enumerate(["filters", "formats"] + table)}
    for path in FILES:
        for header in included_by(path):
            user, used = layer_of(path), layer_of(header)
            if user in depth and used in depth and depth[used] < depth[user]:
                yield f"upward: {path} includes {header}"


def main(check=None, *paths):
    if check == "headers":
        print("\n".join(f'#include "{path}"' for path in FILES if path.suffix == ".h"))
        return 0
    if check not in ("cycles", "layers"):
        return __doc__
    faults = [fault for fault in {"cycles": cycles, "layers": layers}[check]()
              if not paths or any(path in fault for path in paths)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
