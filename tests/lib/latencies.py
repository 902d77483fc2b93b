"""Makes streams of system calls and context switches, and compares preport with stock perf."""
import json
import re
import struct

import perfstream as ps
import tracedata

LONG, INT, COMM = ("long", 8, 1), ("int", 4, 1), ("char", 16, 0)
FORMATS = {
    "raw_syscalls:sys_enter": {"id": LONG, "args[2]": ("unsigned long", 16, 0)},
    "raw_syscalls:sys_exit": {"id": LONG, "ret": LONG},
    "sched:sched_switch": {"prev_pid": INT, "prev_state": LONG, "next_pid": INT},
    "sched:sched_wakeup": {"pid": INT},
    "app:begin": {"request": INT, "name[16]": COMM},
    "app:end": {"request": INT, "status": INT},
}


class Trace:
    def __init__(self, arch="x86_64"):
        self.events = {name: ps.Event(tracedata.SAMPLE_TYPE, [number], kind=2, config=number)
                       for number, name in enumerate(FORMATS, 1)}
        self.any = self.events["app:begin"]
        formats = []
        for number, (name, fields) in enumerate(FORMATS.items(), 1):
            system, short = name.split(":")
            declared = [(f"{kind} {field}", *shape) for field, (kind, *shape) in fields.items()]
            first = next(iter(fields))
            formats.append((system, tracedata.format_text(short, number, declared,
                                                          f'"{first}=%d", REC->{first}')))
        data = tracedata.blob(formats)
        data += bytes(-len(data) % 8)
        self.parts = [event.attr() for event in self.events.values()]
        self.parts += [ps.feature(6, ps.feature_string(arch)),
                       ps.record(ps.TRACING_DATA, ps.words(len(data))) + data]
        self.parts += [event.name(name) for name, event in self.events.items()]

    def add(self, name, time, tid, cpu, layout, *values):
        event = self.events[name]
        raw = struct.pack("<HBBi" + layout, event.ids[0], 0, 0, tid, *values)
        self.parts.append(event.sample(pid=tid, time=time, cpu=cpu, raw=raw))
        return self

    def enter(self, time, number, tid=7, cpu=0, argument=0):
        return self.add("raw_syscalls:sys_enter", time, tid, cpu, "qQQ", number, argument, 0)

    def leave(self, time, number, tid=7, cpu=0, result=0):
        return self.add("raw_syscalls:sys_exit", time, tid, cpu, "qq", number, result)

    def switch(self, time, out, state, into, cpu=0):
        return self.add("sched:sched_switch", time, out, cpu, "iqi", out, state, into)

    def wake(self, time, tid, cpu=0):
        return self.add("sched:sched_wakeup", time, 0, cpu, "i", tid)

    def begin(self, time, request=0, name=b"", tid=7):
        return self.add("app:begin", time, tid, 0, "i16s", request, name)

    def end(self, time, request=0, status=0, tid=7):
        return self.add("app:end", time, tid, 0, "ii", request, status)

    def lose(self, time, cpu=0):
        self.parts.append(self.any.sideband(ps.LOST, ps.words(1, 2), time=time, cpu=cpu))
        return self

    def close_with_loss(self):
        self.parts.append(self.any.sideband(ps.LOST_SAMPLES, ps.words(2), time=0))
        return self

    def write(self, path):
        ps.write(path, *self.parts)


def rows_of(path):
    return json.load(open(path))["events"][0]["rows"]


def near(ours_ns, theirs_ms, count=1):
    """Within 1%, or within what perf's rounding of `count` times to microseconds hides."""
    return abs(ours_ns - float(theirs_ms) * 1e6) <= max(ours_ns / 100, 1000 * count)


def compare_syscalls(ours_path, perf_path):
    """Ours is sorted by tid,syscall. Returns the number of calls."""
    ours = {(row["tid"], row["syscall"]): row for row in rows_of(ours_path)}
    theirs = {}
    for line in open(perf_path):
        if thread := re.match(r" .* \((\d+)\), \d+ events", line):
            tid = int(thread[1])
        elif re.match(r"   \w+ +\d+ ", line):
            theirs[tid, line.split()[0]] = line.split()[1:]
    assert ours.keys() == theirs.keys(), ours.keys() ^ theirs.keys()
    for key, (count, errors, total, _, _, most, _) in theirs.items():
        row = ours[key]
        assert (row["count"], row["errors"]) == (int(count), int(errors)), (row, theirs[key])
        assert near(row["total"], total) and near(row["max"], most), (row, theirs[key])
    return sum(row["count"] for row in ours.values())


def compare_sched(ours_path, perf_path, text_path):
    """Compares the threads that were recorded, and returns the number of their delays.

    perf 6.1 misses the delay after a preemption within the kernel, so those threads are left out.
    """
    switches = re.findall(r"prev_pid=(\d+) .*prev_state=(\S+)", open(text_path).read())
    tids = {tid for tid, _ in switches} - {tid for tid, state in switches if state == "R+"}
    ours = {row["tid"]: row for row in rows_of(ours_path)}
    pattern = r":(\d+) *\| *(\S+) ms \| *(\d+) \| avg: *(\S+) ms \| max: *(\S+) ms"
    theirs = [line for line in re.findall(pattern, open(perf_path).read()) if line[0] in tids]
    for line in theirs:
        tid, runtime, count, mean, most = line
        row = ours[int(tid)]
        assert row["count"] == int(count), (row, line)
        assert near(row["runtime"], runtime) and near(row["max"], most), (row, line)
        assert near(row["total"], float(mean) * int(count), int(count)), (row, line)
    return sum(int(line[2]) for line in theirs)
