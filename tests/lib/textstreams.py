"""Streams that hold the fields and records that this machine's kernel cannot be made to give.

Usage: python3 -m textstreams KIND [ARGUMENT] writes KIND.pipe.
"""
import random
import struct
import sys

import perfstream as ps
from perfstream import record, string, words

BASIC = ps.IP | ps.TID | ps.TIME | ps.PERIOD
READ, BRANCHES, USER_REGS, STACK, WEIGHT, DATA_SRC = (1 << n for n in (4, 11, 12, 13, 14, 15))
TRANSACTION, INTR_REGS, PHYS_ADDR, AUX, CGROUP = (1 << n for n in range(17, 22))
PAGE_SIZES, WEIGHT_STRUCT = 3 << 22, 1 << 24


def event(sample_type, kind=1, config=0, ids=(1,), **extra):
    offsets = {"read_format": 32, "branch_filter": 72, "user_regs": 80, "intr_regs": 96}
    made = ps.Event(sample_type=sample_type, kind=kind, config=config, ids=ids)
    made.bytes = bytearray(made.bytes)
    for name, value in extra.items():
        struct.pack_into("<Q", made.bytes, offsets[name], value)
    made.bytes = bytes(made.bytes)
    return made


def memory():
    """A raw event. Each data source sets few bits, since perf cuts long descriptions short."""
    raw = event(BASIC | ps.ADDR | DATA_SRC | WEIGHT_STRUCT | PHYS_ADDR | PAGE_SIZES, kind=4)
    sources = [1 << bit | more for bit in range(45) for more in (0, 0x142, 3 << 27, 6 << 40)]
    sources += [level << 33 | 1 << 6 for level in range(32)]
    # perf 6.1 has no names for these levels.
    sources = [source for source in sources if source >> 33 & 15 not in (5, 6, 8)]
    sizes = [0, 1024, 4096, 1 << 20, 2 << 20, 1 << 30, 1 << 42]
    return [raw.attr(), raw.name("loads")] + [
        raw.sample(time=n + 1, addr=n << 20, tail=words(
            n * 0x100030005, source, n << 12, sizes[n % 7], sizes[n % 5]))
        for n, source in enumerate(sources)]


def branches():
    cycles = event(BASIC | BRANCHES, kind=0, branch_filter=8)
    flags = [0, 1, 2, 3, 4, 8, 0xffff0] + [kind << 20 for kind in range(15)]
    flags += [15 << 20 | kind << 26 for kind in range(8)]
    entries = [word for n, flag in enumerate(flags) for word in (0x5000 + n, 0x9000 + n, flag)]
    return [cycles.attr(), cycles.name("cycles"), cycles.comm(1, "a"),
            cycles.mmap(1, 0x5000, 0x1000, "/no/such/file", 0x2000),
            cycles.sample(tail=words(len(flags), *entries)), cycles.sample(tail=words(0))]


def registers(arch):
    clock = event(BASIC | USER_REGS | INTR_REGS, user_regs=2**64 - 1, intr_regs=0x105)
    return [clock.attr(), ps.feature(6, ps.feature_string(arch)),
            clock.sample(tail=words(2, *range(64), 1, 7, 8, 9)), clock.sample(tail=words(0, 0))]


def bpf():
    output = event(BASIC | ps.RAW, config=10)
    payloads = [b"hello\0\0\0\0\0\0\0", b"abcd", b"a\033[2J\n and more than a line"]
    return [output.attr(), output.name("out")] + [output.sample(raw=raw) for raw in payloads]


def numbers():
    """Seeded values of every length, for the hand-written number printers."""
    clock, dice = event(BASIC | ps.CPU), random.Random(1)

    def some(bits):
        return dice.getrandbits(dice.randint(1, bits))

    times = sorted(some(63) + 1 for _ in range(3000))
    return [clock.attr(), clock.name("clock")] + [
        clock.sample(pid=(pid := some(22) + 1), tid=pid, time=time, ip=some(64), period=some(64),
                     cpu=some(11)) for time in times]


def sideband():
    clock = event(BASIC | ps.CPU | ps.ID)
    bodies = [
        (ps.LOST, words(1, 77), 0), (ps.THROTTLE, words(3, 1, 1), 0),
        (ps.UNTHROTTLE, words(4, 1, 1), 0),
        (ps.KSYMBOL, words(0xffffffffc0000000) + struct.pack("<IHH", 9, 1, 0) + string("bpf_x"), 0),
        (18, struct.pack("<HHI8x", 2, 0, 33), 0),
        (20, words(0x1000) + struct.pack("<HH", 18, 2) + bytes(range(20)), 1),
        (19, words(4) + string("/a/b"), 0), (ps.SWITCH, b"", 1 << 13), (ps.SWITCH, b"", 0),
        (15, struct.pack("<ii", 3, -1), 3 << 13), (15, struct.pack("<ii", 1234567, 1234567), 0),
        (ps.MMAP, struct.pack("<ii3Q", 5, 6, 0, 0x10, 0) + string("/d"), 2 | 1 << 13),
        (16, struct.pack("<ii", 5, 6) + words(7, *range(14)), 0)]
    return [clock.attr(), clock.name("clock"), clock.comm(5, "a"), clock.comm(5, "b", tid=6),
            clock.mmap(5, 0x1000, 0x1000, "/x", build="aabbccdd", time=1),
            *(clock.sideband(kind, body, 5, 6, 1000 * n + 2, 1, misc)
              for n, (kind, body, misc) in enumerate(bodies)),
            clock.task(ps.FORK, 8, 5, time=50000), clock.comm(8, "c", time=51000, is_exec=True),
            clock.sample(pid=8, time=52000, ip=0x9000), clock.task(ps.EXIT, 8, 5, time=53000)]


def everything():
    """One sample with every field, and each record type that the others lack."""
    fields = (1 << 25) - 1 & ~WEIGHT & ~READ
    full = event(fields, branch_filter=8 | 1 << 17, user_regs=1, intr_regs=2)
    tail = words(1, 55, 0x10, 0x20, 2, 2, 0xaa, 16, 0, 0, 8, 0x300020001, 0x142, 6, 2, 0xbb)
    tail += words(0xcafe, 4, 4096, 2 << 20, 8, 0)
    return [full.attr(), full.name("all"), full.sideband(19, words(4) + string("/a/b")),
            full.sample(time=9, addr=0xda7a, chain=[ps.CONTEXT_USER, 0x1000], raw=b"abcd",
                        tail=tail),
            full.sideband(ps.READ, struct.pack("<iiQ", 5, 6, 44)),
            full.sideband(11, words(1, 2, 2)), full.sideband(12, struct.pack("<ii", 7, 8)),
            full.sideband(21, words(3)), ps.build_id("/x", "aabbccdd"),
            record(69, words(1, 1, 2, 3, 4)), record(74, struct.pack("<HBxHH", 2, 0, 2, 5)),
            record(ps.AUXTRACE, words(16, 0, 0) + bytes(16)) + b"sixteen bytes...",
            record(79, words(31, 32, 33)), record(200, words(1)), ps.ROUND]


def hostile():
    """Recording text that tries to forge lines, in every place where there is some."""
    evil = b"a\n\tb\033[2J\xff"
    clock = event(BASIC | ps.CALLCHAIN)
    return [clock.attr(), ps.feature(3, ps.feature_string(evil)), clock.name(evil),
            clock.comm(1, evil + b';"'), clock.comm(2, "#2"), clock.comm(3, " 1 f (g)"),
            clock.comm(4, b"\x01" * 40), clock.mmap(1, 0x1000, 0x1000, b"/" + evil),
            clock.sideband(19, words(4) + string(evil)),
            *(clock.sample(pid=pid, chain=[ps.CONTEXT_USER, 0x1000]) for pid in (1, 2, 3, 4))]


def three_events():
    events = [ps.Event(ids=[n + 1], kind=kind) for n, kind in enumerate((1, 1, 0))]
    return [one.attr() for one in events] + [
        one.name(name) for one, name in zip(events, ("on", "off", "cycles:u"))] + [
        events[which].sample(time=n + 1, period=n) for n, which in enumerate((2, 0, 2, 1, 2, 0, 2))]


def many_names():
    """More text than the frame cache holds: 30,000 addresses in a file with a long name, twice."""
    clock = event(BASIC | ps.CALLCHAIN)
    return [clock.attr(), clock.mmap(1, 1 << 20, 1 << 20, "/long" * 120)] + [
        clock.sample(time=n + 1, chain=[ps.CONTEXT_USER] + [
            (1 << 20) + n % 300 * 100 + i for i in range(100)]) for n in range(600)]


if __name__ == "__main__":
    ps.write(sys.argv[1] + ".pipe", *globals()[sys.argv[1]](*sys.argv[2:]))
