"""Seeded pieces of a fleet, with embedded names, written apart from our own code."""
import random
import struct

import dated
import perfstream as ps
from naming import entry, note

START = 1798156780  # twenty seconds before midnight, UTC
FIELDS = ps.IP | ps.TID | ps.TIME | ps.PERIOD | ps.IDENTIFIER | ps.CALLCHAIN
PROGRAM, KERNEL, MODULE, BPF = 0x400000, 0xffffffff81000000, 0xffffffffc0000000, 0xffffffffd0000000
AWKWARD = [b"it's", b'say "x"', b"back\\slash\\", b"new\nline", b"\xff\xfe\x80", b"');DROP--",
           b"%s_%"]
FUNCTIONS = [b"main", b"serve", b"parse", b"_ZN3app4sortEv", b"hash", *AWKWARD]


def names(version):
    """Function i of each binary is at 0x100 * (i + 1); the program's third has an inlined call."""
    entries = []

    def define(*fields):
        entries.append(entry(*fields))
        return sum(one[0] <= 5 for one in entries)

    def text(value):
        return define(1, value + b"\0")

    for path, base, functions in ((b"/srv/app", 0, FUNCTIONS),
                                  (b"[kernel.kallsyms]", KERNEL, [b"do_syscall_64", b"vfs_read"]),
                                  (b"/lib/modules/ext4.ko", 0, [b"ext4_read"])):
        owner = define(2, text(path), 0, 0, base, 0, 20, bytes([version]) * 20)
        for index, name in enumerate(functions):
            scope = define(4, owner, text(name), base + 0x100 * (index + 1), 0x100, 1)
            if name == b"parse":
                scope = define(5, scope, text(b"next_token"), 0, 0)
            entries.extend(entry(kind, scope, 0, 0, 0, 0) for kind in (6, 7))
    return note(b"fleet", 1, *entries)


def chain(rng):
    user = [PROGRAM + 0x100 * rng.randint(2, len(FUNCTIONS) + 1) for _ in range(rng.randint(1, 2))]
    kernel = rng.choice([[], [], [KERNEL + 0x200, KERNEL + 0x100], [MODULE + 0x100, KERNEL + 0x200],
                         [BPF, 0xffffffff00000000]])
    return [*([ps.CONTEXT_KERNEL, *kernel] if kernel else []), ps.CONTEXT_USER, *user,
            *rng.choice([[PROGRAM + 0x100], [PROGRAM + 0x100], [0x10]])]


def piece(path, seed, host, start=START, count=600, version=1, label=b"api"):
    """Forty seconds of two events and three threads, with a loss and a throttle."""
    rng = random.Random(seed)
    clock, faults = ps.Event(FIELDS), ps.Event(FIELDS, ids=[2], config=2)
    build = f"{version:02x}" * 20
    records = [
        clock.attr(), faults.attr(), clock.name("cpu-clock"), faults.name("page-faults:u"),
        ps.feature(3, ps.feature_string(host)), dated.clock(dated.BOOTED, start),
        dated.note(7, b"\1\2service\0" + label + b"\0version\0%d\0" % version), names(version),
        clock.mmap(-1, KERNEL, 0x1000, "[kernel.kallsyms]_text", KERNEL, misc=ps.KERNEL,
                   build=build),
        clock.mmap(-1, MODULE, 0x1000, "/lib/modules/ext4.ko", misc=ps.KERNEL, build=build),
        clock.sideband(ps.KSYMBOL, struct.pack("<QIHH", BPF, 64, 1, 0) + ps.string("bpf_prog_x")),
        clock.comm(7, "app"), clock.comm(7, "worker 1", tid=8), clock.comm(7, "o'ther\\", tid=9),
        clock.mmap(7, PROGRAM, 0x10000, "/srv/app", build=build),
        clock.sideband(ps.LOST, ps.words(1, 3)),
        clock.sideband(ps.THROTTLE, ps.words(10**6, 1, 1)),
        clock.sideband(ps.UNTHROTTLE, ps.words(3 * 10**6, 1, 1))]
    for time in sorted(rng.randrange(40 * dated.SECOND) for _ in range(count)):
        frames = chain(rng)
        event, period = rng.choice([(clock, 10**7)] * 2 + [(faults, rng.randint(1, 2**34))])
        records.append(event.sample(
            pid=7, tid=rng.randint(7, 9), time=dated.BOOTED + time, ip=frames[1], chain=frames,
            period=period, misc=ps.KERNEL if frames[0] == ps.CONTEXT_KERNEL else ps.USER))
    ps.write(path, *records, ps.ROUND)
