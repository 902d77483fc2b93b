"""Turns the output of tests/programs/stepper.c into a stream.

    stepped.py OUT [TIMES] <STATES   the steps are repeated so many times
"""
import os
import struct
import sys

import perfstream as p

maps, states = sys.stdin.buffer.read().split(b"\0", 1)
event = p.Event(p.IP | p.TID | p.TIME | 3 << 12)
event.bytes = event.bytes[:80] + p.words(0xff0fff, 32768) + event.bytes[96:]
system = os.uname()
records = [event.attr(), event.comm(1, "stepper")]
for number, text in (3, system.nodename), (4, system.release), (6, system.machine):
    records.append(p.feature(number, p.feature_string(text)))

for fields in map(str.split, maps.decode().splitlines()):
    if "x" in fields[1] and len(fields) > 5:
        start, end = (int(address, 16) for address in fields[0].split("-"))
        records.append(event.mmap(1, start, end - start, fields[5], int(fields[2], 16)))

states *= int(sys.argv[2]) if sys.argv[2:] else 1
at = 0
while at < len(states):
    *registers, size = struct.unpack_from("<21Q", states, at)
    dump = states[at + 168:at + 168 + size]
    at += 168 + size
    records.append(event.sample(time=at, ip=registers[8],
                                tail=p.words(2, *registers, size) + dump + p.words(size)))
p.write(sys.argv[1], *records)
