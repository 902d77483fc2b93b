"""A seeded recording in which all that the caches depend on keeps changing.

    python3 -m busy OUT ELF SEED [weighted]

Threads run ELF's code on several CPUs. They are renamed, fork, exec and move to other processes,
and code and data get mapped over addresses that their stacks hold. A weighted recording is the
same but for a field that no default output shows.
"""
import random
import sys

import perfstream as ps
from naming import Elf

WEIGHT = 1 << 14 if sys.argv[4:] else 0
FIELDS = ps.IP | ps.TID | ps.TIME | ps.CPU | ps.PERIOD | ps.IDENTIFIER | WEIGHT
FLAT = ps.Event(FIELDS, ids=(1,))
CHAINED = ps.Event(FIELDS | ps.CALLCHAIN, ids=(2,), config=1)
KERNEL_TEXT, SPARE = 0xffffffff81000000, 0x10000
PIDS = 5000001, 5000002, 5000257  # the first and last share a slot of each cache by tid


class Recording:
    def __init__(self, elf, seed):
        self.elf, self.rng, self.time = elf, random.Random(seed), 10**9 - 10**6
        start, size = elf.sections[".text"]
        self.code = [elf.ip(start + self.rng.randrange(size)) for _ in range(60)]
        spare = [SPARE + 0x1000 * page + 8 for page in range(4)]
        self.callers = [self.rng.choices(self.code + spare, k=self.rng.randrange(7))
                        for _ in range(25)]
        self.owners = {pid + 1000 * n: pid for pid in PIDS for n in range(2)}

    def start(self, pid):
        return [FLAT.comm(pid, f"app{self.rng.randrange(3)}", time=self.time, is_exec=True),
                self.elf.mapping(FLAT, pid, time=self.time)]

    def change(self):
        rng, tid = self.rng, self.rng.choice(list(self.owners))
        pid, kind = self.owners[tid], rng.randrange(12)
        if kind == 0:
            return self.start(pid)
        if kind == 1:
            return [FLAT.comm(pid, rng.choice("n\x01") * rng.randrange(1, 140), tid, self.time)]
        if kind == 2 and tid != pid:
            self.owners[tid] = rng.choice(PIDS)
            return []
        if kind == 3:
            return [FLAT.task(ps.FORK, pid, rng.choice(PIDS), time=self.time)]
        return [FLAT.mmap(pid, SPARE + 0x1000 * rng.randrange(8), 0x1000,
                          f"/absent/{'m' * rng.randrange(1, 90)}", time=self.time,
                          protection=rng.choice((3, 3, 5)))]

    def sample(self, cpu):
        rng, tid = self.rng, self.rng.choice(list(self.owners))
        ip, misc, kind = rng.choice(self.code), ps.USER, rng.randrange(20)
        chain = [ps.CONTEXT_USER, ip, *rng.choice(self.callers)]
        if kind < 3:  # as pinject --unwind writes them; one in three is cut
            chain = [ps.CONTEXT_USER, *chain] + [ps.CONTEXT_USER] * (kind == 0)
        elif kind < 6:
            ip, misc = KERNEL_TEXT + rng.randrange(4), ps.KERNEL
            chain = [ps.CONTEXT_KERNEL, ip, *chain]
        elif kind == 6:
            ip = SPARE + 8
        elif kind == 7:
            ip = chain[1] = SPARE + 8
        return rng.choice((FLAT, CHAINED, CHAINED)).sample(
            self.owners[tid], tid, self.time, ip, rng.choice((1000, 1000, 7, 10**11)), cpu,
            chain=chain, misc=misc, tail=bytes(8 if WEIGHT else 0))

    def round(self):
        rings = [[] for _ in range(self.rng.randint(1, 5))]
        for _ in range(self.rng.randrange(3000)):
            self.time += self.rng.choice((0, 1, 700, 90000))
            cpu = self.rng.randrange(len(rings))
            rings[cpu] += self.change() if self.rng.random() < 0.002 else [self.sample(cpu)]
        return b"".join(b"".join(ring) for ring in rings) + ps.ROUND


def main(out, path, seed):
    recording = Recording(Elf(path), int(seed))
    ps.write(out, FLAT.attr(), CHAINED.attr(),
             FLAT.mmap(-1, KERNEL_TEXT, 0x1000, "[kernel.kallsyms]_text", KERNEL_TEXT,
                       misc=ps.KERNEL),
             *(record for pid in PIDS for record in recording.start(pid)),
             *(recording.round() for _ in range(20)))


if __name__ == "__main__":
    main(*sys.argv[1:4])
