"""Makes streams of tracepoint samples, from this kernel's formats or from made-up ones."""
import glob
import random
import re
import struct

import perfstream as ps

SAMPLE_TYPE = ps.IP | ps.TID | ps.TIME | ps.CPU | ps.PERIOD | ps.RAW | ps.IDENTIFIER
FIELD = re.compile(r"field:(.*);\toffset:(\d+);\tsize:(\d+);")
HEADER_PAGE = ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
               "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
               "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
               "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n")
COMMON = [("unsigned short common_type", 2, 0), ("unsigned char common_flags", 1, 0),
          ("unsigned char common_preempt_count", 1, 0), ("int common_pid", 4, 1)]


def format_text(name, number, fields, print_format):
    """Each field is (declaration, size, signed); they are packed after the common ones."""
    text, offset = f"name: {name}\nID: {number}\nformat:\n", 0
    for group in COMMON, fields:
        for declaration, size, signed in group:
            text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
            offset += size
        text += "\n"
    return f"{text}print fmt: {print_format}\n"


def id_of(text):
    return int(re.search(r"ID: (\d+)", text)[1])


def blob(formats):
    """`formats` is a list of (system, text)."""
    def sized(text):
        return ps.words(len(text.encode())) + text.encode()

    data = b"\x17\x08\x44tracing0.6\0" + struct.pack("<BBI", 0, 8, 4096)
    data += b"header_page\0" + sized(HEADER_PAGE) + b"header_event\0" + sized("")
    data += struct.pack("<II", 0, len(formats))
    data += b"".join(system.encode() + struct.pack("<xI", 1) + sized(text)
                     for system, text in formats)
    return data + bytes(16)


def write(path, formats, payloads, comm="task"):
    """One sample for each of `payloads(text)`, which leave out the common fields."""
    events = [ps.Event(SAMPLE_TYPE, [number + 1], kind=2, config=id_of(text))
              for number, (_, text) in enumerate(formats)]
    data = blob(formats)
    data += bytes(-len(data) % 8)
    parts = [event.attr() for event in events]
    parts += [ps.record(ps.TRACING_DATA, ps.words(len(data))) + data, events[0].comm(7, comm)]
    for event, (system, text) in zip(events, formats):
        parts.append(event.name(system + ":" + re.match(r"name: (.*)", text)[1]))
    for event, (_, text) in zip(events, formats):
        for payload in payloads(text):
            raw = struct.pack("<HBBi", id_of(text), 1, 2, 7) + payload
            parts.append(event.sample(pid=7, time=1000 * len(parts), raw=raw))
    ps.write(path, *parts)


def kernel_formats(*patterns):
    paths = [path for pattern in patterns
             for path in sorted(glob.glob(f"/sys/kernel/tracing/events/{pattern}/format"))]
    return [(path.split("/")[-3], open(path).read()) for path in paths]


def seeded_payloads(text, count=4):
    """stock perf checks neither lengths nor divisors, so formats with those get small numbers."""
    chance = random.Random(text)
    fields = [(declaration, int(offset), int(size))
              for declaration, offset, size in FIELD.findall(text)[len(COMMON):]]
    careful = re.search(r"__print_hex|__print_array|%\.\*s| / | % ", text)
    widest = 31 if "%z" in text else 64  # stock perf cuts a size_t to 32 bits

    def word(size):
        return bytes(chance.choices(b"abcdefgh", k=size - 1)) + b"\0"

    for _ in range(count):
        data = bytearray(max([offset + size for _, offset, size in fields], default=8))
        for declaration, offset, size in fields:
            if "_loc " in declaration:
                start = len(data) - (offset + size if "__rel_loc" in declaration else 0)
                data[offset:offset + size] = struct.pack("<HH", start, 32)
                data += word(32)
            elif "[" in declaration or size > 8:
                data[offset:offset + size] = word(size or 8)
            else:
                value = chance.getrandbits(chance.choice([2, 4, min(8 * size, widest)]))
                data[offset:offset + size] = (1 + value % 4 if careful else value).to_bytes(
                    size, "little")
        yield bytes(data[8:])
