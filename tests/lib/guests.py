"""Streams with samples from two guests, and the guests' files under mnt/PID."""
import os
import struct

import perfstream as ps

GUEST_KERNEL, GUEST_USER = 4, 5
TEXT, MODULE = 0xffffffff81000000, 0xffffffffc0000000
GUESTS = {100: "a", 200: "b"}
EVENT = ps.Event(sample_type=ps.IP | ps.TID | ps.TIME | ps.PERIOD | ps.IDENTIFIER | ps.CALLCHAIN)
# Each kernel has other functions at the same addresses, and a module of the same name.
HITS = [(100, TEXT + 0x1010, GUEST_KERNEL)] * 4 + [(200, TEXT + 0x1010, GUEST_KERNEL)] * 3 + [
    (100, MODULE + 8, GUEST_KERNEL), (200, MODULE + 8, GUEST_KERNEL),
    (100, TEXT + 0x1010, ps.KERNEL), (100, MODULE + 8, ps.KERNEL), (100, 0x401000, GUEST_USER)]


def write_files(root, name):
    os.makedirs(f"{root}/proc")
    with open(f"{root}/proc/kallsyms", "w") as out:
        out.write(f"{TEXT:x} T _text\n{TEXT + 0x1000:x} T {name}_one\n"
                  f"{TEXT + 0x2000:x} T {name}_two\n"
                  f"{TEXT + 0x3000:x} T _etext\n{MODULE:x} t {name}_driver\t[disk]\n")
    with open(f"{root}/proc/modules", "w") as out:
        out.write(f"disk 4096 0 - Live {MODULE:#x}\n")


def mapping(pid, start, length, offset, path, misc):
    body = struct.pack("<ii3Q", pid, 0, start, length, offset) + ps.string(path)
    return EVENT.sideband(ps.MMAP, body, misc=misc)


def kernel(pid, name, misc=GUEST_KERNEL, text=TEXT):
    """As perf kvm record describes one."""
    return (mapping(pid, MODULE, 4096, 0, "[disk]", misc) +
            mapping(pid, text, 0x3000, text, f"[{name}]_text", misc))


def mounted(pid):
    name = f"guest.kernel.kallsyms.{pid}"
    entry = struct.pack("<i20sB3x", pid, bytes([pid]) * 20, 20) + ps.string(f"[{name}]") + bytes(4)
    return ps.record(ps.BUILD_ID, entry, GUEST_KERNEL | 1 << 15) + kernel(pid, name)


def write(path, *kernels, samples=None):
    if samples is None:
        samples = [EVENT.sample(pid=pid, tid=pid + 1, time=10 + i, ip=ip, misc=misc)
                   for i, (pid, ip, misc) in enumerate(HITS)]
    ps.write(path, EVENT.attr(), kernel(-1, "kernel.kallsyms", ps.KERNEL), *kernels, *samples)


def write_all():
    write_files("host", "host")
    for pid, name in GUESTS.items():
        write_files(f"mnt/{pid}", name)
    write("bare.pipe")
    write("two.pipe", *map(mounted, GUESTS))
    write("default.pipe", kernel(0, "guest.kernel.kallsyms"))
