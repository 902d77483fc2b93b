"""A verifier of the seal that uses nothing but perfpipe-stream(5), to keep that page sufficient."""
import ctypes
import struct

MAGICS = 0x32454c4946524550, 0x534e454446524550
OPEN, BLOCK, BULK, CLOSE = range(4)
MIB = 1 << 20

xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64), ctypes.c_uint64


class Broken(Exception):
    pass


def checksum(data, seed=0):
    return xxh3(data, len(data), seed)


def require(condition, what):
    if not condition:
        raise Broken(what)


class Stream:
    """Verifies the sealed stream at `start`. Gives its writers, kinds, records, whole and end."""

    def __init__(self, data, start):
        self.data, self.start, self.end = data, start, start
        header = self.take(16)
        self.order = "<" if struct.unpack_from("<Q", header)[0] in MAGICS else ">"
        require(self.unpack("QQ", header) in [(magic, 16) for magic in MAGICS], "header")
        self.previous, self.kinds, self.records = checksum(header), [], []
        while CLOSE not in self.kinds[-1:]:
            kind, count, body = self.take_seal()
            require((kind == OPEN) == (not self.kinds), "place of the open record")
            self.kinds.append(kind)
            if kind == OPEN:
                self.writers = body[:count].decode().splitlines()
            elif kind == BLOCK:
                self.take_block(self.unpack(f"{2 * count}I", body))
            elif kind == BULK:
                self.take_bulk(*self.unpack("QQ", body))
            else:
                self.whole = not count & 1

    def unpack(self, layout, data, at=0):
        require(at + struct.calcsize(self.order + layout) <= len(data), "short field")
        return struct.unpack_from(self.order + layout, data, at)

    def take(self, size):
        require(self.end + size <= len(self.data), "cut short")
        self.end += size
        return self.data[self.end - size:self.end]

    def take_seal(self):
        position = self.end - self.start
        kind, misc, size = self.unpack("IHH", self.data, self.end)
        require((kind, misc, size % 8) == (65, 0, 0) and size >= 80, "seal header")
        seal = self.take(size)
        require(self.unpack("Q", seal, size - 8) == (checksum(seal[:-8]),), "seal checksum")
        letters, version, kind, count, *link = self.unpack("8sHHIQQ", seal, 8)
        require((letters, version) == (b"perfseal", 1) and kind <= CLOSE, "version or kind")
        require(link == [position, self.previous], "link")
        self.previous = checksum(seal[:-8])
        return kind, count, seal[40:-8]

    def take_block(self, pairs):
        require(sum(pairs[::2]) <= 4 * MIB and all(pairs[::2]), "stretch sizes")
        for size, expected in zip(pairs[::2], pairs[1::2]):
            stretch = self.take(size)
            require(checksum(stretch) & 0xffffffff == expected, "stretch checksum")
            self.add_records(stretch)

    def take_bulk(self, size, expected):
        data = self.take(size)
        record_size, = self.unpack("H", data, 6)
        value = checksum(data[:record_size])
        for at in range(record_size, size, MIB):
            value = checksum(data[at:at + MIB], value)
        require(value == expected, "bulk checksum")
        self.add_records(data)

    def add_records(self, data):
        at = 0
        while at < len(data):
            kind, _, size = self.unpack("IHH", data, at)
            if kind in (66, 71):
                size += self.unpack("I" if kind == 66 else "Q", data, at + 8)[0]
            require(8 <= size <= len(data) - at, "whole records")
            self.records.append(data[at:at + size])
            at += size


def verify(data):
    """The streams that make up `data`; raises Broken unless every byte checks."""
    streams = [Stream(data, 0)]
    while streams[-1].end < len(data):
        streams.append(Stream(data, streams[-1].end))
    return streams
