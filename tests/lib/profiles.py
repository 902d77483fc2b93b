"""Makes recordings whose stacks, names and periods are known exactly.

Functions are declared as code that the kernel generated, so their names are in the stream:

    Profile().add("main;work", count=3, period=10).write("a.pipe")
"""
import struct

import perfstream as ps

CODE = 0xFFFFFFFFC0000000
FIELDS = ps.IP | ps.TID | ps.TIME | ps.CPU | ps.PERIOD | ps.IDENTIFIER | ps.CALLCHAIN
CONTEXT_SWITCH = 1 << 26
SWITCH_OUT, PREEMPTED = 1 << 13, 1 << 14


class Profile:
    def __init__(self, events=("cpu-clock",), flags=0):
        self.events = [
            ps.Event(FIELDS, ids=[n + 1], config=0 if name.startswith("cpu-clock") else 2,
                     flags=ps.SAMPLE_ID_ALL | flags)
            for n, name in enumerate(events)]
        self.parts = [event.attr() for event in self.events]
        self.parts += [event.name(name) for event, name in zip(self.events, events)]
        self.addresses, self.pids, self.time = {}, {}, 0

    def address(self, name):
        if name not in self.addresses:
            start = self.addresses[name] = CODE + 64 * len(self.addresses)
            body = struct.pack("<QIHH", start, 64, 1, 0) + ps.string(name)
            self.parts.append(self.events[0].sideband(ps.KSYMBOL, body))
        return self.addresses[name] + 8

    def pid(self, comm):
        if comm not in self.pids:
            self.pids[comm] = 100 + len(self.pids)
            self.parts.append(self.events[0].comm(self.pids[comm], comm))
        return self.pids[comm]

    def tick(self, time=None):
        self.time = self.time + 1000 if time is None else time
        return self.time

    def add(self, stack, count=1, period=1, comm="app", event=0, time=None, cpu=0):
        """`stack` runs from the outermost function: a list, or text with semicolons."""
        names = stack.split(";") if isinstance(stack, str) else stack
        chain = [self.address(name) for name in reversed(names)]
        pid = self.pid(comm)
        for _ in range(count):
            self.parts.append(self.events[event].sample(
                pid=pid, time=self.tick(time), ip=chain[0], period=period, cpu=cpu,
                chain=[ps.CONTEXT_KERNEL, *chain], misc=ps.KERNEL))
        return self

    def sideband(self, kind, body=b"", comm="app", time=None, cpu=0, misc=0):
        pid = self.pid(comm)
        self.parts.append(
            self.events[0].sideband(kind, body, pid, None, self.tick(time), cpu, misc))
        return self

    def throttle(self):
        for kind in ps.THROTTLE, ps.UNTHROTTLE:
            self.sideband(kind, ps.words(self.time + 1000, 1, 1))
        return self

    def lose(self, count):
        return self.sideband(ps.LOST, ps.words(1, count))

    def write(self, path):
        ps.write(path, *self.parts)
