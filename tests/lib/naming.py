"""Streams that sample chosen addresses, and the files that name them, made without the C code.

    python3 -m naming OUT ELF WHERE...   samples each WHERE, a symbol or SYMBOL+OFFSET, once

PROBE_PATH is the path to record in place of ELF's, and PROBE_NO_ID=1 leaves the build id out.
"""
import os
import re
import struct
import subprocess
import sys

import perfstream as ps

# Above the kernel's largest, so that no real process or map file has it.
PID = 5000000
BASE = 0x7f0000000000
NOTE_SYMBOLS = 0x7065726670690002
HOSTNAME, OS_RELEASE, ARCH = 3, 4, 6
CPU = ps.Event(ps.IP | ps.TID | ps.TIME | ps.PERIOD | ps.IDENTIFIER | ps.CALLCHAIN)
FLAT = ps.Event()


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def text_feature(number, text):
    return ps.feature(number, ps.feature_string(text))


def this_machine(hostname=None, release=None):
    here = os.uname()
    return (text_feature(HOSTNAME, hostname or here.nodename)
            + text_feature(OS_RELEASE, release or here.release) + text_feature(ARCH, here.machine))


class Elf:
    """A file as binutils sees it, with its code mapped at BASE."""

    def __init__(self, path):
        self.path = os.path.abspath(path)
        text = output("readelf", "-lnSW", path)
        found = re.search(r"Build ID: (\w+)", text)
        self.id = found and found[1][:40]
        code = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R.E", text)
        self.offset, self.address, self.size = (int(field, 16) for field in code.groups())
        self.sections = {name: (int(start, 16), int(size, 16)) for name, start, size in
                         re.findall(r"\] (\S+) +\w+ +(\w{8,}) \w+ (\w+)", text)}

    def symbols(self):
        rows = (line.split() for line in output("nm", "--defined-only", self.path).splitlines())
        return {name: int(address, 16) for address, _, name in rows}

    def mapping(self, event=FLAT, pid=PID, path=None, with_id=True, **more):
        return event.mmap(pid, BASE + self.offset, self.size, path or self.path, self.offset,
                          build=self.id if with_id else None, **more)

    def ip(self, address):
        return BASE + self.offset + address - self.address


def samples(ips, event=FLAT, pid=PID, start=1, misc=ps.USER):
    context = ps.CONTEXT_USER if misc == ps.USER else ps.CONTEXT_KERNEL
    return b"".join(event.sample(pid=pid, time=time, ip=ip, chain=[context, ip], misc=misc)
                    for time, ip in enumerate(ips, start))


def kernel_mapping(start, size, path="[kernel.kallsyms]_text", offset=None, build=None):
    return FLAT.mmap(-1, start, size, path, start if offset is None else offset, misc=ps.KERNEL,
                     build=build)


def number(value):
    data = b""
    while value >= 0x80:
        data, value = data + bytes([value & 0x7f | 0x80]), value >> 7
    return data + bytes([value])


def entry(kind, *fields):
    return bytes([kind]) + b"".join(f if isinstance(f, bytes) else number(f) for f in fields)


def note_contents(writer, first, *entries, version=1):
    contents = bytes([version]) + writer.ljust(8) + number(first) + b"".join(entries)
    return contents + bytes(-len(contents) % 8)


def note(*parts, **options):
    return ps.record(ps.EVENT_UPDATE, ps.words(NOTE_SYMBOLS, 0) + note_contents(*parts, **options))


def jitdump(*records, order="<"):
    """Takes ("load", time, index, start, size, name) and ("move", time, index, from, to, size)."""
    data = struct.pack(order + "6I2Q", 0x4a695444, 1, 40, 62, 0, PID, 0, 0)
    for kind, time, index, a, b, c in records:
        if kind == "load":
            body = struct.pack(order + "2I4Q", PID, PID, a, a, b, index) + c.encode() + bytes(1 + b)
        else:
            body = struct.pack(order + "2I5Q", PID, PID, b, a, b, c, index)
        data += struct.pack(order + "2IQ", kind == "move", 16 + len(body), time) + body
    return data


def main(out, path, *places):
    elf = Elf(path)
    symbols = elf.symbols()
    addresses = (symbols[name] + int(offset or "0", 0)
                 for name, _, offset in (place.partition("+") for place in places))
    mapping = elf.mapping(path=os.getenv("PROBE_PATH"), with_id=not os.getenv("PROBE_NO_ID"))
    ps.write(out, FLAT.attr(), mapping, samples(map(elf.ip, addresses)))


if __name__ == "__main__":
    main(*sys.argv[1:])
