"""Times, running statistics, and the names of system calls and errors.

Results have the same types as with perf, odd as some are, so that scripts print the same.
"""
from __future__ import annotations

import errno
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NSECS_PER_SEC = 1_000_000_000

FUTEX_WAIT = 0
FUTEX_WAKE = 1
FUTEX_PRIVATE_FLAG = 128
FUTEX_CLOCK_REALTIME = 256
FUTEX_CMD_MASK = ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME)


def _load_audit() -> Any:
    try:
        return __import__("audit")
    except ImportError:
        return None


_audit = _load_audit()
_told_of_audit = False


def avg(total: float, n: int) -> float:
    return total / n


def nsecs(secs: int, nsecs: int) -> int:
    return secs * NSECS_PER_SEC + nsecs


def nsecs_secs(nsecs: int) -> float:
    return nsecs / NSECS_PER_SEC


def nsecs_nsecs(nsecs: int) -> int:
    return nsecs % NSECS_PER_SEC


def nsecs_str(nsecs: int) -> str:
    return "%5u.%09u" % divmod(nsecs, NSECS_PER_SEC)


def add_stats(dict: dict[Any, tuple[float, float, float, int]], key: Any, value: float) -> None:
    """Keeps (least, most, average, count). The average gives the newest value half its weight."""
    least, most, average, count = dict.get(key, (value, value, value, 0))
    dict[key] = (min(least, value), max(most, value),
                 (average + value) / 2 if count else value, count + 1)


def clear_term() -> None:
    print("\033[H\033[2J")


def syscall_name(id: int) -> str | None:
    """The name on the recorded architecture, from Python's audit module; None if that has none."""
    global _told_of_audit
    context = __import__("perf_trace_context")
    if not _audit:
        if not _told_of_audit:
            context._warn("system calls are shown by number; for names, install Python's audit "
                          "module (python3-audit)")
        _told_of_audit = True
        return str(id)
    machine = context._recorded_machine() or os.uname().machine
    try:
        name: str | None = _audit.audit_syscall_to_name(id, _audit.audit_name_to_machine(machine))
    except (OSError, OverflowError):
        return str(id)
    return name


def strerror(nr: int) -> str:
    """The symbol, such as ENOENT, of an error number of either sign."""
    return errno.errorcode.get(abs(nr), f"Unknown {nr} errno")
