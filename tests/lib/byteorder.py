"""One recording with every field and most record types, as either byte order would write it."""
import struct

ALL_FIELDS = (1 << 24) - 1
GROUP_READ = 0b11111
FLAGS = [(1, 1, 1), (15, 2, 2), (18, 1, 1), (23, 1, 1), (34, 1, 1)]  # position, width, value
BRANCH_FLAGS = [(0, 1, 1), (4, 16, 0x1234), (20, 4, 5), (24, 2, 1), (26, 4, 3), (30, 3, 2)]


class Writer:
    """`order` is "<" or ">"; `long_bits` is the width of the feature bitmap's words."""

    def __init__(self, order, long_bits=64):
        self.order, self.long_bits = order, long_bits

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def bitfields(self, fields):
        return self.words(sum(value << (at if self.order == "<" else 64 - at - width)
                              for at, width, value in fields))

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def string(self, text):
        return self.pack("I64s", 64, text)

    def strings(self, *texts):
        return self.pack("I", len(texts)) + b"".join(map(self.string, texts))

    def attr(self, config):
        return (self.pack("II4Q", 1, 128, config, 4000, ALL_FIELDS, GROUP_READ) +
                self.bitfields(FLAGS) +
                self.pack("II4QIiQIHHIIQ", 1, 0, 2, 3, 1 << 17 | 8, 0b101, 16, 1, 0b1, 4, 127, 0,
                          8, 0, 5))

    def sample(self, identity, time):
        return self.record(9, b"".join([
            self.pack("2Q2I4Q2IQ", identity, 0x1010, 7, 8, time, 0xa0, identity, 99, 1, 0, 4000),
            self.words(2, 10, 9, time, 1, 0, time, 2, 0),
            self.words(3, 2**64 - 512, 0x1010, 0x1020),
            self.pack("I", 12), b"payloadbytes",
            self.words(1, 6, 0x1001, 0x1002), self.bitfields(BRANCH_FLAGS),
            self.words(2, 11, 12, 16), b"sixteen of stack", self.words(8),
            self.words(21, 22, 23, 2, 24, 25, 26, 4096, 8192, 8), b"auxbytes"]), misc=2)

    def sideband(self):
        trailer = self.pack("2I3Q2IQ", 7, 8, 5, 1, 99, 1, 0, 1)
        return [self.record(kind, self.pack(*body) + trailer, misc) for kind, misc, *body in [
            (1, 2, "2I3Q8s", 7, 8, 0x9000, 0x1000, 3, b"/old"),
            (2, 0, "2Q", 1, 3),
            (3, 0, "2I8s", 7, 8, b"spin"),
            (7, 0, "4IQ", 9, 7, 10, 8, 5),
            (4, 0, "4IQ", 9, 7, 10, 8, 5),
            (5, 0, "3Q", 5, 1, 99),
            (6, 0, "3Q", 6, 1, 99),
            (8, 0, "2I6Q", 7, 8, 1, 10, 9, 5, 1, 0),
            (10, 2, "2I3Q2I2Q2I8s", 7, 8, 0x1000, 0x1000, 3, 8, 1, 77, 78, 5, 2, b"/new"),
            (10, 2 | 1 << 14, "2I3QB3x20s2I8s", 7, 8, 0x3000, 9, 3, 20, b"0123456789" * 2, 5, 2,
             b"/id"),
            (11, 0, "3Q", 1, 2, 4),
            (12, 0, "2I", 7, 8),
            (13, 0, "Q", 2),
            (14, 1 << 13, ""),
            (15, 0, "2I", 9, 10),
            (16, 0, "2I3Q", 7, 8, 1, 4, 5),
            (17, 0, "QI2H8s", 0xff00, 64, 1, 0, b"bpf"),
            (18, 0, "2HI8s", 1, 0, 33, b"tagtagta"),
            (19, 0, "Q8s", 26, b"/group"),
            (20, 0, "Q2H4s", 0xff00, 2, 2, b"olnw"),
            (21, 0, "Q", 6)]]

    def from_perf(self):
        return [self.record(kind, self.pack(*body)) for kind, *body in [
            (69, "5Q", 1, 1, 0, 1, 8),
            (73, "2Q16s", 1, 8, b"spin"),
            (74, "4H", 0, 2, 0, 1),
            (78, "2Q8s", 0, 1, b"msec"),
            (78, "2Qd", 1, 1, 0.5),
            (78, "2Q3H4xQ6x", 3, 1, 1, 1, 8, 3),
            (78, "2QH2B2H", 3, 2, 2, 0, 0, 1, 3),
            (79, "5Q2B6x", 1, 2, 3, 4, 5, 1, 0),
            (67, "i20sB3x12s", -1, b"0123456789" * 2, 20, b"/id")]]

    def features(self):
        described = [self.attr(n) + self.pack("I", 1) + self.string(b"event%d" % n) + self.words(n)
                     for n in (1, 2)]
        return {
            3: self.string(b"host"), 6: self.string(b"ppc"), 7: self.pack("2I", 2, 1),
            10: self.words(4096), 11: self.strings(b"perf", b"record"),
            12: self.pack("2I", 2, 128) + b"".join(described),
            13: (self.strings(b"0-1") + self.strings(b"0", b"1") + self.pack("4I", 0, 0, 1, 0) +
                 self.strings(b"0-1") + self.pack("2I", 0, 1)),
            14: self.pack("2I2Q", 1, 1, 9, 8) + self.string(b"0-1"),
            16: self.pack("2I", 1, 4) + self.string(b"cpu"),
            17: self.pack("I", 1) + self.string(b"group") + self.pack("2I", 0, 2),
            21: self.words(10, 11), 29: self.pack("2I2Q", 1, 1, 5, 6),
            33: self.pack("2I", 20, 1), 36: self.string(b"boot")}

    def data(self):
        return b"".join([*self.from_perf(), *self.sideband(), self.sample(1, 10),
                         self.sample(2, 11), self.record(68, b"")])

    def pipe(self):
        attrs = [self.record(64, self.attr(n) + self.words(n)) for n in (1, 2)]
        features = [self.record(80, self.words(n) + value) for n, value in self.features().items()]
        return b"".join([self.words(0x32454c4946524550, 16), *attrs, *features, self.data()])

    def file(self):
        features, data = self.features(), self.data()
        attrs = b"".join(self.attr(n) + self.words(96 + 8 * n, 8) for n in (1, 2))
        start = 120 + len(attrs)
        table, at = b"", start + len(data) + 16 * len(features)
        for value in features.values():
            table, at = table + self.words(at, len(value)), at + len(value)
        bits, width = sum(1 << n for n in features), self.long_bits
        bitmap = b"".join(self.pack("Q" if width == 64 else "I", bits >> low & (1 << width) - 1)
                          for low in range(0, 256, width))
        header = self.words(0x32454c4946524550, 104, 144, 120, len(attrs), start, len(data), 0, 0)
        return b"".join([header, bitmap, self.words(1, 2), attrs, data, table, *features.values()])
