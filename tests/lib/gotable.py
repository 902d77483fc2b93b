"""A tiny ELF file with a Go function table, since a machine has the compiler of only one layout.

    python3 -m gotable OUT VERSION [relocated]   VERSION is 16, 18 or 20

It has main.first at TEXT and main.second 32 bytes on, which starts at line 20. That one runs line
21 for 8 bytes, then line 7 of main.inlined, which starts at line 5, for 8, and then line 22.
"""
import struct
import sys

BASE, TEXT, TABLE, TREE, MODULE, END = 0x400000, 0x100, 0x200, 0x400, 0x440, 0x5c0
NAMES = b"main.first\0main.second\0main.inlined\0"


def pc_values(*runs: tuple[int, int]) -> bytes:
    data, before = b"", -1
    for value, size in runs:
        change, before = value - before, value
        data += bytes([change << 1 ^ change >> 31, size])
    return data + b"\0"


def functions(version: int, values: list[int]) -> bytes:
    offset, text, tree = ("Q", BASE + TEXT, BASE + TREE) if version < 18 else ("I", 0, 0)
    files, first_lines, second_lines, indexes = values
    start = "" if version < 20 else "I"
    first = struct.pack(f"<{offset}8I{start}4x", text, 0, 0, 0, 0, files, first_lines, 0, 0,
                        *[10] * len(start))
    second = struct.pack(f"<{offset}8I{start}3xB3I", text + 32, 11, 0, 0, 0, files, second_lines, 3,
                         0, *[20] * len(start), 4, 0, 0, indexes)
    second += struct.pack(f"<4{offset}", 0, 0, 0, tree)
    pairs = struct.pack(f"<5{offset}", text, 48, text + 32, 96, text + 64)
    return pairs.ljust(48, b"\0") + first.ljust(48, b"\0") + second


def table(version: int) -> bytes:
    values, offsets = b"\0", []
    for runs in ([(0, 32)], [(11, 32)], [(21, 8), (7, 8), (22, 16)], [(-1, 8), (0, 8), (-1, 16)]):
        offsets.append(len(values))
        values += pc_values(*runs)
    parts = [NAMES, bytes(4), b"/src/main.go\0", values]
    starts = [80 + 40 * i for i in range(5)]
    magic = {16: 0xfffffffa, 18: 0xfffffff0, 20: 0xfffffff1}[version]
    counts = [2, 1] if version < 18 else [2, 1, 0]
    header = struct.pack(f"<IHBB{len(counts) + 5}Q", magic, 0, 1, 8, *counts, *starts)
    return (header.ljust(80, b"\0") + b"".join(part.ljust(40, b"\0") for part in parts)
            + functions(version, offsets))


def elf(version: int, relocated: bool) -> bytes:
    module = [0] * 48
    module[0], module[1], module[22] = BASE + TABLE, BASE + TABLE + 80, BASE + TEXT
    module[38 if version < 20 else 40] = BASE + TREE
    tree = struct.pack("<12xII", 23, 0) if version < 20 else struct.pack("<4xIII", 23, 0, 5)
    names = b"\0.noptrdata\0.shstrtab\0.rela.dyn\0"
    relocations = b""
    if relocated:
        relocations = b"".join(struct.pack("<3Q", BASE + MODULE + 8 * index, 8, value)
                               for index, value in enumerate(module) if value)
        module = [0] * len(module)
    image = bytearray(END)
    header = b"\x7fELF\2\1\1" + struct.pack("<9xHHIQQQI6H", 2, 62, 1, 0, 64, END + len(names), 0,
                                            64, 56, 1, 64, 4, 2)
    segment = struct.pack("<II6Q", 1, 5, 0, BASE, BASE, END, END, 4096)
    for at, data in ((0, header + segment), (TABLE, table(version)), (TREE, tree),
                     (MODULE, struct.pack("<48Q", *module))):
        image[at:at + len(data)] = data
    section = struct.Struct("<II4QII2Q")
    return (bytes(image) + names + bytes(64)
            + section.pack(1, 1, 3, BASE + MODULE, MODULE, END - MODULE, 0, 0, 8, 0)
            + section.pack(12, 3, 0, 0, END, len(names), 0, 0, 1, 0)
            + section.pack(22, 4, 0, 0, END + len(names) + 256, len(relocations), 0, 0, 8, 24)
            + relocations)


if __name__ == "__main__":
    with open(sys.argv[1], "wb") as out:
        out.write(elf(int(sys.argv[2]), len(sys.argv) > 3))
