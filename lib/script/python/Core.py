"""Names for the values of tracepoint fields, and a dictionary that nests on demand."""
from __future__ import annotations

from collections import defaultdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def autodict() -> defaultdict[Any, Any]:
    """A dictionary in which a missing key yields another such dictionary."""
    return defaultdict(autodict)


# Both are indexed by handler name and then by field name.
flag_fields = autodict()
symbolic_fields = autodict()

trace_flags = {
    0x00: "NONE",
    0x01: "IRQS_OFF",
    0x02: "IRQS_NOSUPPORT",
    0x04: "NEED_RESCHED",
    0x08: "HARDIRQ",
    0x10: "SOFTIRQ",
}


def define_flag_field(event_name: str, field_name: str, delim: str) -> None:
    flag_fields[event_name][field_name]["delim"] = delim


def define_flag_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    flag_fields[event_name][field_name]["values"][value] = field_str


def define_symbolic_field(event_name: str, field_name: str) -> None:
    symbolic_fields[event_name].setdefault(field_name, autodict())


def define_symbolic_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    symbolic_fields[event_name][field_name]["values"][value] = field_str


def _bit_names(names: dict[int, str], value: int) -> list[str]:
    """Lowest first. A bit counts towards one name only."""
    if value == 0:
        return [names[0]] if 0 in names else []
    found = []
    for bits in sorted(names):
        if bits and value & bits == bits:
            found.append(names[bits])
            value ^= bits
    return found


def flag_str(event_name: str, field_name: str, value: int) -> str:
    """The names that the event's print format has for the bits of `value`."""
    field = flag_fields[event_name][field_name]
    delimiter = field.get("delim")
    separator = f" {delimiter} " if delimiter else ""
    return separator.join(_bit_names(field.get("values", {}), value))


def symbol_str(event_name: str, field_name: str, value: int) -> str:
    """The name that the event's print format has for `value`, or an empty string."""
    return str(symbolic_fields[event_name][field_name].get("values", {}).get(value, ""))


def trace_flag_str(value: int) -> str:
    """The names of the bits that common_flags() returns."""
    return " | ".join(_bit_names(trace_flags, value))


def taskState(state: int) -> str:
    return {0: "R", 1: "S", 2: "D", 64: "DEAD"}.get(state, "Unknown")


class EventHeaders:
    """The arguments that every tracepoint handler gets, as one object."""

    def __init__(self, common_cpu: int, common_secs: int, common_nsecs: int, common_pid: int,
                 common_comm: str, common_callchain: list[dict[str, Any]]) -> None:
        self.cpu, self.secs, self.nsecs = common_cpu, common_secs, common_nsecs
        self.pid, self.comm, self.callchain = common_pid, common_comm, common_callchain

    def ts(self) -> int:
        return self.secs * 1_000_000_000 + self.nsecs

    def ts_format(self) -> str:
        return f"{self.secs}.{self.nsecs // 1000}"
