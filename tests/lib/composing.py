"""Puts generated recordings through random chains of filters, and checks every sample's names.

    python3 -m composing FIRST_SEED COUNT ELF...

The ELF files are builds of one program with different names at the same addresses. A sample's
period is its number. The folder of a seed that fails is kept.
"""
import glob
import os
import random
import shlex
import shutil
import struct
import subprocess
import sys

import naming
import perfstream as ps

EVENT = ps.Event(naming.CPU.sample_type, flags=ps.SAMPLE_ID_ALL | 1 << 25)
EVENT.bytes = EVENT.bytes[:92] + struct.pack("<i", 1) + EVENT.bytes[96:]  # CLOCK_MONOTONIC
HEAP, HEAP_SIZE, DUMP_AT = 0x10000000, 0x1000, 0x20000000
PIDS = range(naming.PID, naming.PID + 8)
STEP = 10**6
UNKNOWN = "[unknown]"
LOST_SIDE_BAND = 1 << 13


class Program:
    def __init__(self, path):
        self.elf = naming.Elf(path)
        self.functions = [(self.elf.ip(address), name)
                          for name, address in self.elf.symbols().items()
                          if name.endswith(("_a", "_b"))]


class Process:
    def __init__(self, pid, name):
        self.pid, self.names, self.program = pid, {pid: name}, None
        self.code, self.has_heap, self.dump = {}, False, None


class Recording:
    """Simulates a machine, and notes each sample's true names."""

    def __init__(self, chance, programs):
        self.chance, self.programs = chance, programs
        self.time, self.count, self.in_gap = STEP, 0, False
        self.records, self.truth, self.dumps, self.processes = [], {}, {}, {}
        self.preamble = [EVENT.attr()]
        for pid in PIDS[:2]:
            process = self.processes[pid] = Process(pid, self.fresh("old"))
            process.program = chance.choice(programs)
            self.preamble += self.describe(process)
        actions = {self.sample: 40, self.rename: 5, self.fork: 5, self.execute: 3, self.exit: 4,
                   self.start_thread: 3, self.compile: 8, self.remap: 2, self.lose: 1}
        count = chance.randint(30, 250)
        for action in chance.choices(list(actions), list(actions.values()), k=count):
            action(*self.any_thread())

    def any_thread(self):
        process = self.chance.choice(list(self.processes.values()))
        return process, self.chance.choice(list(process.names))

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def now(self):
        self.time += STEP
        return self.time

    def put(self, record):
        if not self.in_gap:
            self.records.append(record)

    def free_id(self):
        used = {tid for process in self.processes.values() for tid in process.names}
        free = [pid for pid in PIDS if pid not in used]
        return self.chance.choice(free) if free else None

    def task(self, kind, pid, tid, parent_pid, parent_tid):
        body = struct.pack("<4iQ", pid, parent_pid, tid, parent_tid, self.now())
        writer = (parent_pid, parent_tid) if kind == ps.FORK else (pid, tid)
        self.put(EVENT.sideband(kind, body, *writer, self.time))

    def describe(self, process):
        records = [EVENT.comm(process.pid, name, tid) for tid, name in process.names.items()]
        records.append(process.program.elf.mapping(EVENT, process.pid))
        if process.has_heap:
            records.append(EVENT.mmap(process.pid, HEAP, HEAP_SIZE, "//anon"))
        return records

    def put_synthesized(self, record, time):
        self.records.append(record[:-24] + ps.words(0, time, 0))

    def sample(self, process, tid):
        ip, function = self.chance.choice(process.program.functions)
        if process.has_heap and self.chance.random() < 0.6:
            ip = HEAP + 0x100 * self.chance.randrange(4)
            function = process.code.get(ip, UNKNOWN)
        number, time = len(self.truth) + 1, self.now()
        self.truth[number] = (UNKNOWN, UNKNOWN) if self.in_gap else (process.names[tid], function)
        if self.in_gap:
            self.put_synthesized(EVENT.comm(process.pid, UNKNOWN, tid), time - 2)
            self.put_synthesized(EVENT.mmap(process.pid, 0, 1 << 56, "[mappings lost]"), time - 1)
        chain = [ps.CONTEXT_USER, ip]
        self.records.append(EVENT.sample(process.pid, tid, time, ip, number, chain=chain))

    def rename(self, process, tid):
        process.names[tid] = self.fresh("name")
        self.put(EVENT.comm(process.pid, process.names[tid], tid, self.now()))

    def remap(self, process, _):
        process.program = self.chance.choice(self.programs)
        self.put(process.program.elf.mapping(EVENT, process.pid, time=self.now()))

    def start_thread(self, process, tid):
        if new := self.free_id():
            process.names[new] = process.names[tid]
            self.task(ps.FORK, process.pid, new, process.pid, tid)

    def fork(self, process, tid):
        if pid := self.free_id():
            child = self.processes[pid] = Process(pid, process.names[tid])
            child.program, child.has_heap = process.program, process.has_heap
            child.code = dict(process.code)
            self.task(ps.FORK, pid, pid, process.pid, tid)

    def end_threads(self, process):
        for tid in list(process.names)[1:]:
            self.exit(process, tid)

    def execute(self, process, _):
        self.end_threads(process)
        process = self.processes[process.pid] = Process(process.pid, self.fresh("exec"))
        self.put(EVENT.comm(process.pid, process.names[process.pid], None, self.now(), True))
        self.remap(process, None)

    def exit(self, process, tid):
        if tid == process.pid:
            if len(self.processes) == 1:
                return
            self.end_threads(process)
            del self.processes[tid]
        del process.names[tid]
        self.task(ps.EXIT, process.pid, tid, process.pid, process.pid)

    def compile(self, process, _):
        if not process.has_heap:
            process.has_heap = True
            self.put(EVENT.mmap(process.pid, HEAP, HEAP_SIZE, "//anon", time=self.now()))
        if not process.dump:
            process.dump = f"/{self.fresh('run')}/jit-{process.pid}.dump"
            self.put(EVENT.mmap(process.pid, DUMP_AT, 4096, process.dump, time=self.now()))
        address = HEAP + 0x100 * self.chance.randrange(4)
        process.code[address] = self.fresh("jitted")
        self.dumps.setdefault(process.dump, []).append(
            ("load", self.now(), self.count, address, 16, process.code[address]))

    def lose(self, *_):
        """As in pcap-record, samples in the gap are unnamed, and then tasks are described."""
        self.in_gap = True
        actions = [self.sample, self.rename, self.remap, self.start_thread]
        for action in self.chance.choices(actions, k=6):
            action(*self.any_thread())
        self.in_gap = False
        self.put(EVENT.sideband(ps.LOST, ps.words(1, 3), time=self.now(), misc=LOST_SIDE_BAND))
        for process in self.processes.values():
            for record in self.describe(process):
                self.put_synthesized(record, self.now())
            if process.dump:
                dump = EVENT.mmap(process.pid, DUMP_AT, 4096, process.dump)
                self.put_synthesized(dump, self.now())

    def write(self, path):
        """Records are out of order within a round, as they are from several CPUs."""
        parts, rest = list(self.preamble), self.records
        while rest:
            size = self.chance.randint(1, 30)
            parts += self.chance.sample(rest[:size], len(rest[:size])) + [ps.ROUND]
            rest = rest[size:]
        ps.write(path, *parts)
        for name, loads in self.dumps.items():
            os.makedirs("root" + os.path.dirname(name))
            with open("root" + name, "wb") as out:
                out.write(naming.jitdump(*loads))
        for program in self.programs:
            os.makedirs("root" + os.path.dirname(program.elf.path), exist_ok=True)
            os.symlink(program.elf.path, "root" + program.elf.path)


class Chain:
    """Runs random filters. Each takes a file and returns the next."""

    def __init__(self, chance):
        self.chance, self.log, self.embedded = chance, [], False

    def run(self, *command):
        self.log.append(shlex.join(command))
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode:
            raise AssertionError(f"status {done.returncode}: {done.stderr.decode()}")
        return done.stdout

    def filter(self, *command):
        out = f"s{len(self.log)}"
        self.run(command[0], "-o", out, *command[1:])
        return out

    def files(self):
        """Once names are embedded, they must last without the files."""
        return [] if self.embedded and self.chance.random() < 0.7 else ["--symfs", "root"]

    def plain(self, path):
        return self.filter(*self.chance.choice([
            ["psort"], ["psort", "--full"], ["psort", "--merge"], ["pz"], ["pz", "--dense"],
            ["pz", "-d"], ["pinject"], ["pfilter", "--comm", "*"],
            ["pfilter", "--time", "0,"]]), path)

    def embed(self, path):
        out = self.filter("pinject", "--symbols", *self.files(), path)
        self.embedded = True
        return out

    def convert(self, path):
        return self.filter("pconv", self.filter("psort", "--merge", path))

    def divide(self, path):
        path = self.filter("psort", "--merge", path)
        pids = ",".join(map(str, self.chance.sample(PIDS, 4)))
        kept, rest = (self.filter("pfilter", *more, "-p", pids, path)
                      for more in ([], ["--invert"]))
        rest = self.chance.choice([self.plain, self.split])(rest)
        return self.filter("psort", "--merge", kept, rest)

    def split(self, path):
        folder = f"s{len(self.log)}"
        limit = self.chance.choice([f"--time={self.chance.randint(5, 80)}ms",
                                    f"--size={self.chance.randint(2, 9)}K"])
        self.run("psplit", limit, "-o", folder + "/p", path)
        pieces = sorted(glob.glob(folder + "/*"))
        self.chance.shuffle(pieces)
        pieces[0] = self.plain(pieces[0])
        return self.filter(*self.chance.choice([["psort"], ["psort", "--merge"], ["pz"]]), *pieces)

    def names(self, path):
        steps = [self.plain, self.embed, self.convert, self.divide, self.split]
        for step in self.chance.choices(steps, [3, 2, 1, 1, 4], k=self.chance.randint(1, 5)):
            path = step(path)
        text = self.run("pdump", "-G", "-F", "comm,period,ip,sym", *self.files(), path).decode()
        return sorted((int(number), (comm, function))
                      for comm, number, _, function in map(str.split, text.splitlines()))


def check(seed, programs):
    chance = random.Random(seed)
    recording, chain = Recording(chance, programs), Chain(chance)
    recording.write("recording")
    try:
        found = chain.names("recording")
        assert [number for number, _ in found] == sorted(recording.truth), "the samples differ"
        for number, names in found:
            truth = recording.truth[number]
            assert names == truth, f"sample {number} is {names}, not {truth}"
    except AssertionError as error:
        print(f"seed {seed}: {error}", *chain.log, sep="\n    ")
        return False
    return True


def main(first, count, *paths):
    programs, failures = [Program(path) for path in paths], 0
    for seed in range(int(first), int(first) + int(count)):
        os.mkdir(f"seed{seed}")
        os.chdir(f"seed{seed}")
        passed = check(seed, programs)
        os.chdir("..")
        if passed:
            shutil.rmtree(f"seed{seed}")
        failures += not passed
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
