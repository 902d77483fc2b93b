"""Made-up recordings of every form, and checks on what the filters make of them."""
import random
import struct
import subprocess

import perfstream as ps


def run(command, data=b""):
    """(status, standard output, standard error) of a command that is given `data`."""
    done = subprocess.run(command.split(), input=data, capture_output=True, timeout=60)
    return done.returncode, done.stdout, done.stderr.decode()


def must(command, data=b""):
    status, output, message = run(command, data)
    assert (status, message) == (0, ""), (command, status, message)
    return output


def contents(data, *kinds):
    """The records of a plain stream, without its seal and round marks, or those of some types."""
    return [record for _, kind, record in ps.split(data)
            if (kind in kinds if kinds else kind not in (ps.EVENT_TYPE, ps.FINISHED_ROUND))]


def time_of(sample):
    """Of a sample with the default fields."""
    return struct.unpack_from("<Q", sample, 32)[0]


def simple(count, event=None, start=1000):
    event = event or ps.Event()
    samples = [event.sample(pid=7, time=start + i, ip=0x1000 + i * 2654435761 % 4096)
               for i in range(count)]
    return [event.attr(), event.comm(7, "spin"), *samples, ps.ROUND]


def random_records(seed, count=400):
    """Events of assorted layouts, recorded through rings that keep the two-round promise."""
    rng = random.Random(seed)
    optional = [ps.ADDR, ps.CALLCHAIN, ps.ID, ps.CPU, ps.PERIOD, ps.STREAM_ID, ps.RAW]
    events = [ps.Event(ps.IDENTIFIER | ps.IP | ps.TID | ps.TIME |
                       sum(rng.sample(optional, rng.randrange(len(optional)))),
                       ids=[10 + n], config=n, size=rng.choice([64, 96, 128, 136, 200]))
              for n in range(rng.randint(1, 4))]
    records, rings, now = [event.attr() for event in events], [[], [], []], 1
    for serial in range(count):
        event, now = rng.choice(events), now + rng.randrange(3)
        rng.choice(rings).append(rng.choice([
            event.sample(pid=rng.randint(1, 5), time=now, ip=serial,
                         chain=[rng.getrandbits(40) for _ in range(rng.randrange(9))],
                         raw=rng.randbytes(rng.choice([0, 4, 60, 3000]))),
            event.sample(time=now, ip=serial),
            event.comm(rng.randint(1, 5), f"task{serial}", time=now),
            event.sideband(40, rng.randbytes(16), time=now),
        ]))
        if rng.random() < 0.02:
            records.append(ps.record(200, rng.randbytes(rng.randrange(30))))
        if rng.random() < 0.05 or serial == count - 1:
            records += [record for ring in rings for record in ring] + [ps.ROUND]
            rings = [[], [], []]
    return records


def perf_data(events, data, features=None, magic=b"PERFILE2", header_size=104):
    """A seekable file."""
    features = dict(sorted((features or {}).items()))
    ids, attrs = b"", b""
    for event in events:
        attrs += event.bytes + ps.words(header_size + len(ids), 8 * len(event.ids))
        ids += ps.words(*event.ids)
    start = header_size + len(ids) + len(attrs)
    table, at = b"", start + len(data) + 16 * len(features)
    for value in features.values():
        table, at = table + ps.words(at, len(value)), at + len(value)
    header = magic + ps.words(header_size, len(attrs) // len(events), header_size + len(ids),
                              len(attrs), start, len(data), 0, 0)
    header += sum(1 << number for number in features).to_bytes(32, "little")
    return header[:header_size] + ids + attrs + data + table + b"".join(features.values())


def tracing_blob(number, name, field, kallsyms=b""):
    """Tracing data with one format, test:NAME, whose payload has one 32-bit field."""
    def sized(text, code="<Q"):
        return struct.pack(code, len(text)) + text

    common = [("unsigned short common_type", 0, 2), ("unsigned char common_flags", 2, 1),
              ("unsigned char common_preempt_count", 3, 1), ("int common_pid", 4, 4)]

    def fields(rows):
        return "".join(f"\tfield:{what};\toffset:{at};\tsize:{size};\tsigned:0;\n"
                       for what, at, size in rows)

    page = fields([(" u64 timestamp", 0, 8), (" local_t commit", 8, 8), (" int overwrite", 8, 1),
                   (" char data", 16, 4080)])
    text = (f"name: {name}\nID: {number}\nformat:\n{fields(common)}\n"
            f"{fields([(f'int {field}', 8, 4)])}\nprint fmt: \"{field}=%d\", REC->{field}\n")
    return (b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096) +
            b"header_page\0" + sized(page.encode()) + b"header_event\0" + sized(b"") +
            struct.pack("<II", 0, 1) + b"test\0" + struct.pack("<I", 1) + sized(text.encode()) +
            sized(kallsyms, "<I") + sized(b"", "<I") + sized(b""))


def tracing_record(blob):
    blob += bytes(-len(blob) % 8)
    return ps.record(ps.TRACING_DATA, struct.pack("<II", len(blob), 0)) + blob


def tracepoint_stream(number, name, field, times):
    event = ps.Event(ps.IP | ps.TID | ps.TIME | ps.CPU | ps.PERIOD | ps.RAW, kind=2, config=number)
    samples = [event.sample(pid=7, time=time, raw=struct.pack("<HBBii", number, 0, 0, 7, time))
               for time in times]
    return [event.attr(), tracing_record(tracing_blob(number, name, field)), *samples]


def auxtrace(payload):
    return ps.record(ps.AUXTRACE, ps.words(len(payload), 0, 0, 0, 0)) + payload
