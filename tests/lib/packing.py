"""Seeded streams for pz, and checks of what it writes. Run as: packing.py JOB ARGUMENT..."""
import hashlib
import random
import struct
import sys

import densestream
import perfstream as ps

READ, BRANCH_STACK = 1 << 4, 1 << 11
BASIC = ps.IDENTIFIER | ps.IP | ps.TID | ps.TIME | ps.PERIOD


def profile(path, mebibytes):
    """A plausible profile of two threads, in rounds that overlap in time as real rings do."""
    rng = random.Random(1)
    event = ps.Event(BASIC | ps.CALLCHAIN)
    stacks = [[0x400000 + rng.randrange(1 << 16) for _ in range(rng.randrange(1, 40))]
              for _ in range(300)]
    bodies = [[event.sample(pid=7, tid=tid, ip=stack[0], chain=[ps.CONTEXT_USER, *stack])
               for stack in stacks] for tid in (7, 8)]
    parts = [event.attr(), event.comm(7, "first"), event.comm(7, "second", tid=8)]
    size, start = 0, 10**9
    while size < float(mebibytes) * 2**20:
        for ring in 1, 0:
            for step, body in enumerate(rng.choices(bodies[ring], k=100)):
                time = start + 1000 * step + 20500 * ring + rng.randrange(400)
                parts.append(body[:32] + ps.words(time) + body[40:])
                size += len(body)
        parts.append(ps.ROUND)
        start += 100000
    ps.write(path, *parts)


def noise(path, mebibytes):
    """Samples that hardly compress, up to the largest that a header can state."""
    rng = random.Random(2)
    event = ps.Event(BASIC | ps.RAW)
    parts, size = [event.attr(), event.comm(7, "noise")], 0
    while size < float(mebibytes) * 2**20:
        length = rng.choice((4, 8188, 30004, 65476))
        raw = rng.randbytes(length * 3 // 4 if size > 2**21 else length).ljust(length, b"\0")
        parts.append(event.sample(pid=7, time=10**9 + size, raw=raw))
        size += length
    ps.write(path, *parts)


def scatter(path):
    """Call chains of random words: more distinct addresses than one segment may define."""
    rng = random.Random(3)
    event = ps.Event(BASIC | ps.CALLCHAIN)
    chains = (struct.unpack("8000Q", rng.randbytes(64000)) for _ in range(50))
    ps.write(path, event.attr(), *(event.sample(chain=chain) for chain in chains))


def medley(path, seed, count):
    """Every path of the dense encoding: odd layouts, extreme values, repeats and novelties."""
    rng = random.Random(int(seed))
    optional = (ps.IP, ps.TID, ps.TIME, ps.ADDR, ps.ID, ps.STREAM_ID, ps.CPU, ps.PERIOD,
                ps.CALLCHAIN, ps.RAW, BRANCH_STACK)
    types = [BASIC | ps.CALLCHAIN | ps.RAW | ps.ADDR, BASIC | READ]
    types += [ps.IDENTIFIER | sum(bit for bit in optional if rng.random() < 0.6) for _ in range(4)]
    events = [ps.Event(each, ids=[n + 1], config=n) for n, each in enumerate(types)]
    values = [0, 1, 2**32 - 1, 2**32, 2**63, 2**63 - 1, 2**64 - 5000]
    chains, payloads, time = [[]], [b""], 1

    def value():
        if rng.random() < 0.2:
            values.append(rng.getrandbits(rng.randrange(1, 64)))
        return rng.choice(values[:7] + values[-9:])

    def sample(event, **fields):
        if rng.random() < 0.2:
            chains.append([value() for _ in range(rng.randrange(3))] + rng.choice(chains)[-6:])
            payloads.append(rng.randbytes(rng.randrange(40)))
        ip, tail = value(), b""
        if event.sample_type & READ:
            tail = ps.words(value())
        if event.sample_type & BRANCH_STACK:
            tail = rng.choice((ps.words(0), ps.words(1, value(), value(), 0)))
        return event.sample(ip=ip, addr=value(), period=rng.choice((1, 1, value())), tail=tail,
                            chain=rng.choice(([], [ps.CONTEXT_USER, ip])) + rng.choice(chains[-4:]),
                            raw=rng.choice(payloads[-3:]), **fields)

    parts = [event.attr() for event in events]
    for _ in range(int(count)):
        time = value() if rng.random() < 0.02 else (time + rng.randrange(-20, 900)) % 2**64
        event, pid, kind = rng.choice(events), rng.randrange(1, 4), rng.random()
        if kind < 0.85:
            parts.append(sample(event, pid=pid, time=time, cpu=pid // 2, misc=rng.choice((1, 2))))
        elif kind < 0.93:
            parts.append(event.sideband(ps.SWITCH, b"", pid, time=time, misc=pid // 2 << 13))
        else:
            parts.append(rng.choice((ps.ROUND, event.comm(pid, "medley", time=time))))
    ps.write(path, *parts)


def contents(records):
    """All but the seal, which each writer makes afresh."""
    return [each for each in records if struct.unpack_from("<I", each)[0] != ps.EVENT_TYPE]


def same(first, second):
    assert contents(ps.read(first)) == contents(ps.read(second))


def same_by_manual(dense, plain):
    assert contents(densestream.read(dense)) == contents(ps.read(plain))


def digest(path):
    print(hashlib.sha256(b"".join(contents(ps.read(path)))).hexdigest())


def samples(path):
    print(len(ps.read(path, ps.SAMPLE)))


def packed_samples(path):
    inflater = densestream.Inflater()
    inside = b"".join(inflater.feed(each[8:]) for each in ps.read(path, ps.COMPRESSED))
    print(sum(kind == ps.SAMPLE for _, kind, _ in ps.split(inside)))


def one_gap(whole, damaged):
    """Prints the bytes of records that are missing, which must be one stretch in the middle."""
    before, after = ps.read(whole, ps.SAMPLE), ps.read(damaged, ps.SAMPLE)
    start = next(i for i, (a, b) in enumerate(zip(before, after)) if a != b)
    end = start + len(before) - len(after)
    assert start > 0 and before[end:] == after[start:]
    print(sum(map(len, before[start:end])))


def flip(path, kind, share):
    """Flips a bit in the record of this type that lies the given share of the way through."""
    with open(path, "r+b") as stream:
        records = ps.split(ps.HEADER + stream.read()[16:])
        found = [(at, data) for at, each, data in records if each == int(kind, 0)]
        at, data = found[int(len(found) * float(share))]
        stream.seek(at + len(data) // 2)
        stream.write(bytes([data[len(data) // 2] ^ 4]))


def perf_rules(path):
    """What stock perf needs of COMPRESSED records. Prints how many there are."""
    inflater, limit, pieces = densestream.Inflater(), 0, []
    for record in ps.read(path, ps.FEATURE, ps.COMPRESSED):
        if record[0] == ps.COMPRESSED:
            pieces.append(inflater.feed(record[8:]))
            assert 1 <= len(pieces[-1]) <= limit
        elif record[8] == 27:
            limit = struct.unpack_from("<I", record, 32)[0]
    inside = {kind for _, kind, _ in ps.split(b"".join(pieces))}
    assert not inside & {ps.ATTR, ps.FEATURE, ps.TRACING_DATA, ps.AUXTRACE, ps.COMPRESSED}
    print(len(pieces))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
