"""A second decoder of the dense encoding, which follows perfpipe-stream(5) line by line.

It checks that the manual and the C code describe one format. It trusts its input.
"""
import ctypes
import io
import struct
from types import SimpleNamespace

import perfstream

DENSE = 0x7064
(BITS, CONTROL, SHAPE, TIME, PERIOD, ADDR, IP, PAGE, CHAIN, FRAME, PAYLOAD, LENGTH, NEW_PAGES,
 NEW_SHAPES, VERBATIM, BYTES) = range(16)
MASK = 2**64 - 1


class Inflater:
    """One zstd stream, fed piece by piece."""

    class Buffer(ctypes.Structure):
        _fields_ = [("data", ctypes.c_void_p), ("size", ctypes.c_size_t), ("pos", ctypes.c_size_t)]

    def __init__(self):
        self.zstd = ctypes.CDLL("libzstd.so.1")
        self.zstd.ZSTD_createDStream.restype = ctypes.c_void_p
        self.zstd.ZSTD_decompressStream.restype = ctypes.c_ssize_t
        self.stream = ctypes.c_void_p(self.zstd.ZSTD_createDStream())
        self.room = ctypes.create_string_buffer(4 << 20)

    def feed(self, data):
        source = self.Buffer(ctypes.cast(data, ctypes.c_void_p), len(data), 0)
        target = self.Buffer(ctypes.addressof(self.room), len(self.room), 0)
        while source.pos < source.size:
            assert self.zstd.ZSTD_decompressStream(self.stream, ctypes.byref(target),
                                                   ctypes.byref(source)) >= 0
        return ctypes.string_at(self.room, target.pos)


def varint(source):
    value = shift = 0
    while True:
        byte = source.read(1)[0]
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value


class Segment:
    def __init__(self, order):
        self.order, self.inflater = order, Inflater()
        self.shapes, self.clocks, self.pages = [], [], []
        self.addresses, self.chains, self.payloads = [], [], []
        self.time = self.shape = 0

    def bits(self, count):
        word = int.from_bytes(self.low[self.bit // 8:self.bit // 8 + 9], "little") >> self.bit % 8
        self.bit += count
        return word & (1 << count) - 1

    def number(self, column):
        negative, s = divmod(self.columns[column].read(1)[0], 128)
        n = s // 4 - 1
        magnitude = s if s < 8 else self.bits(64) if s == 124 else (4 + s % 4) << n | self.bits(n)
        return ~magnitude if negative else magnitude

    def bytes(self):
        return self.columns[BYTES].read(varint(self.columns[LENGTH]))

    def reference(self, column, table, define):
        index = self.number(column)
        if index != -1:
            return index
        table.append(define())
        return len(table) - 1

    def new_address(self):
        page = self.reference(PAGE, self.pages, lambda: varint(self.columns[NEW_PAGES]))
        return SimpleNamespace(value=(self.pages[page] << 12) + self.bits(12), chain=0, caller=0)

    def new_payload(self):
        return SimpleNamespace(bytes=self.bytes(), next=0)

    def new_shape(self):
        source = self.columns[NEW_SHAPES]
        size, parts, *holes = source.read(6)
        head, step, age = source.read(size), varint(source), varint(source)
        clock = len(self.clocks) - age
        if not age:
            self.clocks.append(0)
        return SimpleNamespace(head=head, parts=parts, holes=holes, step=step, clock=clock,
                               period=0, addr=0, next=0, ip=0, payload=0)

    def new_chain(self):
        words, p = [], 0
        for i in range(varint(self.columns[LENGTH])):
            if i == 2:
                p = self.shapes[self.shape].ip
            a = self.reference(FRAME, self.addresses, self.new_address)
            if a == -2:
                a = self.addresses[p].caller
            self.addresses[p].caller = a
            p = a
            words.append(self.addresses[a].value)
        return words

    def head(self, c, shape):
        record, ip = bytearray(shape.head), 0
        time_at, period_at, addr_at, ip_at = shape.holes
        if time_at:
            base = self.time if c & 16 else self.clocks[shape.clock] + shape.step
            self.time = self.clocks[shape.clock] = base + self.number(TIME)
        if period_at:
            shape.period += self.number(PERIOD)
        if addr_at:
            shape.addr += self.number(ADDR)
        if ip_at:
            if c & 2:
                shape.ip = self.reference(IP, self.addresses, self.new_address)
            ip = self.addresses[shape.ip].value
        for at, value in zip(shape.holes, (self.time, shape.period, shape.addr, ip)):
            if at:
                struct.pack_into(self.order + "Q", record, at, value & MASK)
        return record, ip

    def chain(self, c, shape, ip):
        if c & 4:
            k = self.reference(CHAIN, self.chains, self.new_chain)
        else:
            k = self.addresses[shape.ip].chain if self.addresses else 0
        if self.addresses:
            self.addresses[shape.ip].chain = k
        words = [word ^ ip if i == 1 else word for i, word in enumerate(self.chains[k])]
        return struct.pack(f"{self.order}{len(words) + 1}Q", len(words), *words)

    def payload(self, c, shape):
        if c & 8:
            self.payloads[shape.payload].next = self.reference(PAYLOAD, self.payloads,
                                                               self.new_payload)
        shape.payload = self.payloads[shape.payload].next
        data = self.payloads[shape.payload].bytes
        return struct.pack(self.order + "I", len(data)) + data

    def record(self, c):
        if c == 32:
            header = self.columns[VERBATIM].read(8)
            size = struct.unpack_from(self.order + "H", header, 6)[0]
            return header + self.columns[VERBATIM].read(size - 8)
        if c & 1:
            self.shapes[self.shape].next = self.reference(SHAPE, self.shapes, self.new_shape)
        self.shape = self.shapes[self.shape].next
        shape = self.shapes[self.shape]
        record, ip = self.head(c, shape)
        if shape.parts & 1:
            record += self.bytes()
        if shape.parts & 2:
            record += self.chain(c, shape, ip)
        if shape.parts & 4:
            record += self.payload(c, shape)
        if shape.parts & 8:
            record += self.bytes()
        struct.pack_into(self.order + "H", record, 6, len(record))
        return bytes(record)

    def block(self, data):
        source = io.BytesIO(data)
        method, size = source.read(1)[0], varint(source)
        sizes = [varint(source) for _ in range(16)]
        self.low, self.bit = source.read(sizes[BITS]), 0
        if method:
            source = io.BytesIO(self.inflater.feed(source.read()))
        self.columns = [io.BytesIO()] + [io.BytesIO(source.read(each)) for each in sizes[1:]]
        records = [self.record(c) for c in self.columns[CONTROL].read()]
        assert sum(map(len, records)) == size and 0 <= 8 * len(self.low) - self.bit < 8
        assert not any(column.read() for column in self.columns)
        return records


def read(path):
    """Yields the records of a dense stream from a little-endian host, seal records included."""
    with open(path, "rb") as source:
        assert source.read(16) == b"PERFDENS" + perfstream.words(16)
        data = source.read()
    block = b""
    for _, kind, record in perfstream.split(data):
        if kind != DENSE:
            yield record
            continue
        version, flags, sequence = struct.unpack_from("<BBH", record, 8)
        if flags & 1:
            segment, due = Segment(">" if flags & 4 else "<"), 0
        assert (version, sequence) == (1, due % 65536)
        due += 1
        block += record[12:]
        if flags & 2:
            yield from segment.block(block)
            block = b""
