"""pscript's own side of the interpreter: it serves the helper modules and runs the script."""
from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:  # importing typing would double the time that Python takes to start
    from collections.abc import Sequence
    from types import ModuleType

PERF_HELPERS = "Perf-Trace-Util"


class HelperImporter:
    """Serves a built-in helper module, unless the user has a module of that name."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: Sequence[str] | None = None,
                  target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        own = PathFinder.find_spec(name, path, target)
        if own and own.origin and PERF_HELPERS not in own.origin:
            return own
        return ModuleSpec(name, self, origin="built-in")  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        exec(compile(self.sources[name], f"<{name}>", "exec", dont_inherit=True), vars(module))

    def get_source(self, name: str) -> str:
        return self.sources[name]


def prepare(helpers: dict[str, str], path: str) -> tuple[str, bytes]:
    """Sets up what scripts expect of perf. Returns the script's path and its text."""
    with open(path, "rb") as script:
        text = script.read()
    sys.meta_path.insert(0, HelperImporter(helpers))
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    sys.argv[0] = path
    vars(sys.modules["__main__"]).update(__file__=path, __cached__=None)
    return path, text


def define_labels(event: str, field: str, delimiter: str | None,
                  labels: list[tuple[int, str]]) -> None:
    """As in perf, the script's own names are called: it has them from `from Core import *`."""
    names = vars(sys.modules["__main__"])
    kind = "symbolic" if delimiter is None else "flag"
    core = vars(sys.modules["Core"]) if "Core" in sys.modules else {}
    define_field, define_value = (names.get(name) or core.get(name)
                                  for name in (f"define_{kind}_field", f"define_{kind}_value"))
    if define_field:
        define_field(event, field, *([] if delimiter is None else [delimiter]))
    if define_value:
        for value, label in labels:
            define_value(event, field, value, label)


def source_line(path: str, number: int) -> str | None:
    """The path comes from a recording, so it may name anything."""
    import linecache

    line = linecache.getline(path, number) if os.path.isfile(path) else ""
    return line.rstrip("\n") if line else None


def flush() -> None:
    for stream in (sys.stdout, sys.__stdout__, sys.stderr):
        if stream is not None and hasattr(stream, "flush") and not getattr(stream, "closed", False):
            stream.flush()
