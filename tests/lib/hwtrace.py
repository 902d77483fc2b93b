"""Makes hardware trace of real program runs, whose branches are therefore known.

    run = x86_run("steps")                  # from tests/programs/tracer.c; or arm64_run()
    stream = PtStream()
    stream.start(100, run)
    stream.trace(100, run.steps)
    stream.write("a.pipe")                  # also writes a.pipe.truth

The truth has a line "TID FROM TO KIND" for each branch, and at last "instructions COUNT".
`hwtrace.py FILE` prints the same from pdecode's output. `hwtrace.py STEPS OUTPUT [COPIES]` writes
Intel PT of that run, repeated.
"""
import collections
import re
import struct
import sys

import perfstream as p

AUX, ITRACE_START, SWITCH_CPU_WIDE, HW_ID = 11, 12, 15, 21
AUXTRACE_INFO, AUXTRACE_ERROR, TIME_CONV = 70, 72, 79
TRUNCATED, OVERWRITE, UNFRAMED = 1, 2, 0x100
PMU = 8
USER_ONLY = 1 << 5 | 1 << 6
PSB = b"\x02\x82" * 8
TIP, PGE, PGD, FUP = 0x0d, 0x11, 0x01, 0x1d
KINDS = {1: "jmp", 3: "call", 5: "return", 9: "jcc", 0x101: "start", 0x201: "end",
         0x213: "syscall", 0x221: "async"}

# `target` is None unless it branched. `link` is where a call returns to.
Step = collections.namedtuple("Step", "ip kind indirect target link")
Run = collections.namedtuple("Run", "name steps maps")


def classify_x86(code):
    """The kind, whether it is indirect, and for a conditional branch its size."""
    bare = code.lstrip(b"\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3" + bytes(range(0x40, 0x50)))
    first, second, prefixes = bare[0], bare[1], len(code) - len(bare)
    if first >> 4 == 7 or 0xe0 <= first <= 0xe3:
        return "jcc", False, prefixes + 2
    if first == 0x0f and second >> 4 == 8:
        return "jcc", False, prefixes + 6
    if first == 0xff and second >> 3 & 7 in (2, 4):
        return "call" if second >> 3 & 7 == 2 else "jmp", True, 0
    if (first, second) == (0x0f, 5):
        return "syscall", True, 0
    kind = {0xe8: "call", 0xe9: "jmp", 0xeb: "jmp", 0xc2: "return", 0xc3: "return"}.get(first)
    return kind, kind == "return", 0


def x86_run(path):
    with open(path, "rb") as source:
        data = source.read()
    states = []
    for at in range(0, len(data), 32):
        state = struct.unpack_from("<QQ16s", data, at)
        if not state[0]:
            break
        if not states or states[-1][0] != state[0]:  # a rep prefix stops on every iteration
            states.append(state)
    maps = []
    for fields in map(str.split, data[at + 32:].decode().splitlines()):
        if "x" in fields[1] and len(fields) > 5 and fields[5] != "[vsyscall]":
            start, end = (int(address, 16) for address in fields[0].split("-"))
            maps.append((start, end - start, fields[5], int(fields[2], 16)))
    steps, known = [], {}
    for (ip, _, code), (following, top, _) in zip(states, states[1:] + [(0, 0, b"")]):
        if ip not in known:
            known[ip] = classify_x86(code)
        kind, indirect, size = known[ip]
        taken = kind and not (kind == "jcc" and following == ip + size)
        steps.append(Step(ip, kind, indirect, following if taken else None, top))
    return Run(maps[0][2].rsplit("/", 1)[-1], steps, maps)


def classify_arm64(word):
    if word >> 26 & 0x1f == 5:
        return "call" if word >> 31 else "jmp", False
    if word >> 24 == 0x54 or word >> 25 & 0x3e == 0x1a:
        return "jcc", False
    if word >> 25 == 0x6b:
        return {0: "jmp", 1: "call", 2: "return"}[word >> 21 & 3], True
    return ("syscall", True) if word & 0xffe0001f == 0xd4000001 else (None, False)


def arm64_run(program, log):
    """From `qemu-aarch64 -singlestep -d exec,nochain` on a static program, mapped at 0x400000."""
    with open(program, "rb") as binary, open(log, encoding="ascii") as lines:
        image = binary.read()
        ips = [int(ip, 16) for ip in re.findall(r"^Trace.*\[\w+/(\w+)/", lines.read(), re.M)]
    steps = []
    for ip, following in zip(ips, ips[1:] + [0]):
        kind, indirect = classify_arm64(struct.unpack_from("<I", image, ip - 0x400000)[0])
        taken = kind and not (kind == "jcc" and following == ip + 4)
        steps.append(Step(ip, kind, indirect, following if taken else None, ip + 4))
    return Run(program.rsplit("/", 1)[-1], steps, [(0x400000, len(image), program, 0)])


class Stream:
    """One ring with its side records. Subclasses encode: begin(), step() and interrupt()."""

    def __init__(self, config=0, timed=True, per_cpu=True, arch="x86_64", identified=True, cpu=0):
        fields = p.IP | p.TID | timed * p.TIME | per_cpu * p.CPU | identified * p.IDENTIFIER
        self.event = p.Event(fields, kind=PMU, config=config, flags=p.SAMPLE_ID_ALL | USER_ONLY)
        self.timed, self.per_cpu, self.arch, self.cpu = timed, per_cpu, arch, cpu
        self.records, self.truth, self.instructions = [], [], 0
        self.data, self.published = bytearray(), 0
        self.time, self.tid, self.enabled = 10**9, None, False
        self.aux_flags, self.snapshot = 0, False

    def side(self, kind, body, misc=0):
        self.time += 1000
        self.records.append(
            self.event.sideband(kind, body, self.tid, None, self.time, self.cpu, misc))
        self.time += 1000

    def start(self, pid, run):
        self.time += 1000
        self.records.append(self.event.comm(pid, run.name, time=self.time, is_exec=True))
        self.records += [self.event.mmap(pid, *mapping, time=self.time) for mapping in run.maps]

    def branch(self, source, target, kind):
        self.truth.append(f"{self.tid} {source:x} {target:x} {kind}\n")

    def switch_to(self, tid):
        if self.tid is None:
            self.tid = tid
            self.side(ITRACE_START, struct.pack("<ii", tid, tid))
        elif tid != self.tid:
            previous = self.tid
            self.side(SWITCH_CPU_WIDE, struct.pack("<ii", tid, tid), 1 << 13)
            self.tid = tid
            self.side(SWITCH_CPU_WIDE, struct.pack("<ii", previous, previous))

    def trace(self, tid, steps):
        self.switch_to(tid)
        for step in steps:
            if not self.enabled:
                self.time += 1000
                self.begin(step.ip)
                self.branch(0, step.ip, "start")
                self.enabled = True
            self.time += 1
            self.instructions += 1
            if step.target is not None:
                self.branch(step.ip, 0 if step.kind == "syscall" else step.target, step.kind)
            self.step(step)
            self.enabled = step.kind != "syscall"

    def payload(self, offset, data):
        data = bytes(data) + bytes(-len(data) % 8)
        body = struct.pack("<3Q4i", len(data), offset, self.time, self.cpu, self.tid,
                           self.cpu if self.per_cpu else -1, 0)
        self.records.append(p.record(p.AUXTRACE, body) + data)

    def publish(self, flags=0, end=None):
        """Ends a span of the ring, as the kernel and the recorder would."""
        start, self.published = self.published, len(self.data) if end is None else end
        self.side(AUX, p.words(start, self.published - start, flags | self.aux_flags))
        self.payload(start, self.data[start:self.published])
        self.records += [p.ROUND, p.ROUND]

    def delay_payloads(self):
        self.records.sort(key=lambda record: record[0] == p.AUXTRACE)

    def write(self, path):
        if self.published < len(self.data) and not self.snapshot:
            self.publish()
        p.write(path, self.event.attr(), p.feature(6, p.feature_string(self.arch)),
                p.record(TIME_CONV, p.words(0, 1, 0)),
                p.record(AUXTRACE_INFO, p.words(*self.info())), *self.records)
        with open(f"{path}.truth", "w", encoding="ascii") as out:
            out.writelines([*self.truth, f"instructions {self.instructions}\n"])


class PtStream(Stream):
    """A tick of its counter is a nanosecond."""

    def __init__(self, timed=True, psb_period=1024, defers=False, **options):
        super().__init__(0x3011 | timed * 0x400, timed, **options)
        self.psb_period, self.defers, self.last_psb = psb_period, defers, None
        self.bits, self.deferred, self.last_ip, self.calls = [], b"", 0, []
        self.stamps = []

    def info(self):
        return (1, PMU, 0, 1, 0, 1, 0x400, 0x800, 3 * self.per_cpu, self.snapshot, self.per_cpu,
                0x200, 0x3c000, 0, 0, 2, 10, 0)

    def flush(self):
        if self.bits:
            self.data.append(int("1" + "".join(self.bits) + "0", 2))
        self.data += self.deferred
        self.bits, self.deferred = [], b""

    def put(self, packets):
        self.flush()
        self.data += packets

    def ip_packet(self, kind, ip):
        differing, self.last_ip = ip ^ self.last_ip, ip
        form = 1 if differing < 1 << 16 else 2 if differing < 1 << 32 else 3
        return bytes([form << 5 | kind]) + p.words(ip)[:2 * form]

    def stamp(self):
        if self.timed:
            self.put(b"\x19" + p.words(self.time)[:7])
            self.stamps.append((len(self.data) - 7, self.time))

    def sync(self, ip=None):
        self.put(PSB)
        self.last_psb, self.last_ip, self.calls = len(self.data), 0, []
        self.stamp()
        self.put(b"\x02\x03\x14\x00\x99\x01")  # CBR, MODE.Exec
        self.put((self.ip_packet(FUP, ip) if ip else b"") + b"\x02\x23")

    def begin(self, ip):
        if self.last_psb is None:
            self.sync()
        self.stamp()
        self.put(self.ip_packet(PGE, ip))

    def bit(self, taken):
        self.bits.append("01"[taken])
        if len(self.bits) == 6:
            self.flush()

    def step(self, step):
        if step.kind == "call":
            self.calls = self.calls[-63:] + [step.link]
        if step.kind == "jcc":
            self.bit(step.target is not None)
        elif step.kind == "syscall":
            self.put(bytes([PGD]))
            return
        elif step.kind == "return" and self.calls and self.calls.pop() == step.target:
            self.bit(True)
        elif step.indirect and step.kind != "return" and self.defers and self.bits:
            self.deferred += self.ip_packet(TIP, step.target)
        elif step.indirect:
            self.put(self.ip_packet(TIP, step.target))
        if step.target and len(self.data) - self.last_psb > self.psb_period:
            self.sync(step.target)

    def interrupt(self, step):
        """Stops tracing before that step."""
        if self.enabled:
            self.put(self.ip_packet(FUP, step.ip) + bytes([PGD]))
            self.branch(step.ip, 0, "async")
        self.enabled = False

    def publish(self, flags=0, end=None):
        self.flush()
        super().publish(flags, end)

    def repeat(self, copies):
        """Adds payloads with the same trace at later times. The truth stays that of one copy."""
        self.publish()
        length = self.time - 10**9
        for copy in range(1, copies):
            for at, time in self.stamps:
                self.data[at:at + 7] = p.words(time + copy * length)[:7]
            self.time += length
            self.payload(copy * len(self.data), self.data)


class BtsStream(Stream):
    def __init__(self):
        super().__init__(timed=False, per_cpu=False)

    def info(self):
        return 2, PMU, 0, 1, 0, 1, self.snapshot

    def branch(self, source, target, kind):
        super().branch(source, target, "end" if kind == "syscall" else kind)

    def trace(self, tid, steps):
        super().trace(tid, steps)
        self.instructions = 0  # BTS does not count them

    def begin(self, ip):
        self.data += p.words(0, ip, 0)

    def step(self, step):
        if step.kind == "syscall":
            self.data += p.words(step.ip, 0, 0)
        elif step.target:
            self.data += p.words(step.ip, step.target, 16)


class EtmStream(Stream):
    """ETMv4 in frames, or ETE without. `data` holds the spans that have ended."""
    TRACE_ID = 0x10

    def __init__(self, ete=False, timestamps=False, **options):
        super().__init__(1 << 14 | timestamps << 28, arch="aarch64", **options)
        self.ete, self.timestamps, self.packets = ete, timestamps, bytearray()
        self.aux_flags = UNFRAMED * ete

    def info(self):
        config = 0x40 | self.timestamps << 11
        if self.ete:
            unit = 0x50, config, self.TRACE_ID, 0x28000ea1, 0x4100fff0, 0x1088, 0, 0xcc, 0x47705a13
        else:
            unit = 0x40, config, self.TRACE_ID, 0x28000ea1, 0x4100f403, 0x488, 0, 0xcc
        registers = unit[1:] + (1,) * self.timestamps
        magic = unit[0] * 0x0101010101010101
        return (3, 1, PMU << 32 | 1, self.snapshot, magic, 0, len(registers), *registers)

    @staticmethod
    def address(ip):
        return bytes([ip >> 2 & 0x7f, ip >> 9 & 0x7f]) + p.words(ip)[2:]

    def begin(self, ip):
        if not self.packets:
            self.packets += bytes(11) + b"\x80\x01\x00"
        self.packets += b"\x04\x85" + self.address(ip) + b"\xb0" + struct.pack("<I", self.tid)

    def step(self, step):
        if step.kind == "syscall":
            self.packets += b"\x06\x04\x9d" + self.address(step.ip + 4)
            if self.timestamps:
                self.packets += bytes([2, *(self.time >> 7 * n & 0x7f | 0x80 for n in range(8)), 0])
        elif step.kind:
            self.packets += b"\xf6" if step.target is None else b"\xf7"
            if step.indirect:
                self.packets += b"\x9d" + self.address(step.target)

    def frame(self, chunk):
        """A short last chunk is padded under id 0, which decoders skip."""
        body = bytearray([2 * self.TRACE_ID + 1, *chunk])
        low_bits = 0
        for at in range(2, len(body), 2):
            low_bits |= (body[at] & 1) << at // 2
            body[at] &= 0xfe
        if len(body) < 15 and len(body) % 2:  # the id goes before the last byte, and acts after it
            last = len(body) - 1
            body[last:] = [1, body[last] | low_bits >> last // 2 & 1]
            low_bits |= 1 << last // 2
        elif len(body) < 15:
            body.append(1)
        return bytes(body).ljust(15, b"\0") + bytes([low_bits])

    def publish(self, flags=0, end=None):
        """Call it only after a system call, where the trace can start afresh."""
        chunks = [self.packets[at:at + 14] for at in range(0, len(self.packets), 14)]
        self.data += self.packets if self.ete else b"".join(map(self.frame, chunks))
        self.packets = bytearray()
        super().publish(flags, end)

    def write(self, path):
        if self.packets:
            self.publish()
        super().write(path)


def between_system_calls(steps):
    """The steps in pieces, each of which ends with a system call."""
    ends = [at + 1 for at, step in enumerate(steps) if step.kind == "syscall"]
    return [steps[start:end] for start, end in zip([0] + ends, ends)]


def varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0


def print_decoded(path):
    """Reads the samples of `branches`, their RAW data, and the error records."""
    attrs = {attr[-8:]: struct.unpack_from("<IIQQQ", attr, 8) for attr in p.read(path, p.ATTR)}
    instructions = 0
    for record in p.read(path, p.SAMPLE, AUXTRACE_ERROR):
        if record[0] == AUXTRACE_ERROR:
            print("error", record[12])
            continue
        kind, _, config, _, fields = attrs[record[8:16]]
        if (kind, config) != (0, 4):
            continue
        source, _, tid = struct.unpack_from("<Qii", record, 16)
        at = 32 + 8 * bool(fields & p.TIME)
        target = struct.unpack_from("<Q", record, at)[0]
        raw = record[at + 20 + 8 * bool(fields & p.CPU):]
        flags, count, *_ = varints(raw[4 + raw[3]:])
        instructions += count
        print(f"{tid} {source:x} {target:x} {KINDS.get(flags, hex(flags))}")
    print("instructions", instructions)


def write_repeated(steps, path, copies="1"):
    run, stream = x86_run(steps), PtStream(psb_period=4096)
    stream.start(100, run)
    stream.trace(100, run.steps)
    stream.repeat(int(copies))
    stream.write(path)


if __name__ == "__main__":
    (print_decoded if len(sys.argv) == 2 else write_repeated)(*sys.argv[1:])
