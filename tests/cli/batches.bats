#!/usr/bin/env bats
# Most samples are printed and added up in batches. That must not show.

load ../lib/common
load ../lib/profiles
load ../lib/naming

# alike COMMAND...: it prints the same for samples with a weight, which are never in a batch, and
# for a dense stream, whose samples may be references.
alike() {
	"$@" <a.pipe >batched 2>&1
	"$@" <weighted.pipe >single 2>&1
	cmp batched single || fail "differs: $*"
	"$@" <a.dense 2>&1 | cmp - single || fail "differs when dense: $*"
}

@test "batches print and add up as single samples do, while threads and mappings change" {
	spin=$(program spin -O2 -g)
	for seed in 1 2; do
		python3 -S -m busy a.pipe "$spin" $seed
		python3 -S -m busy weighted.pipe "$spin" $seed weighted
		pz --dense a.pipe >a.dense
		alike pdump
		[ "$(grep -c hot_a batched)" -gt 100 ]
		alike pdump --no-inline --ns -F +pid
		alike pdump -G -F -period,-event
		alike pdump --max-stack 2 -F comm,ip,sym
		alike pdump --format folded
		grep -q 'stacks (.*) are cut short' batched
		alike pdump --format folded --no-inline --max-stack 3
		alike preport --json --sort pid,tid,dso,sym
		alike preport --tree --sort cpu,sym
		alike preport --no-children --sort dso
		alike pdump --format folded --cpu 0,2 --time 1.1,
		alike pdump --cpu 1,3 --comms 'app*' --time 1.1,
		alike pdump --format folded -v --event task-clock --pid 5000002
		grep -q 'kept [1-9]' batched
	done
}

@test "a frame follows each mapping that is made over it, of data too" {
	generate <<-'END'
		parts = [CPU.attr(), CPU.mmap(PID, 0x1000, 0x1000, "/absent/leaf")]
		for name, protection in (None, 0), ("data", 3), ("more", 3), ("code", 5), ("last", 3):
		    if name:
		        parts.append(CPU.mmap(PID, 0x5000, 0x1000, f"/absent/{name}", time=len(parts),
		                              protection=protection))
		    for _ in range(300):
		        parts.append(CPU.sample(pid=PID, time=len(parts), ip=0x1010,
		                                chain=[CONTEXT_USER, 0x1010, 0x5010]))
		write("a.pipe", *parts)
	END
	same "300 ([unknown])
300 (/absent/data)
300 (/absent/more)
300 (/absent/code)
300 (/absent/last)" "$(pdump -q a.pipe | awk '/^\t/ && !/leaf/ { print $NF }' | uniq -c | sed 's/^ *//')"
}

@test "forked processes keep their own names, in whatever order they fork, map and run" {
	generate <<-'END'
		import random
		rng, parts, expected = random.Random(1), [CPU.attr()], open("expected", "w")
		for first in range(PID, PID + 3000, 10):
		    parts.append(CPU.mmap(first, 0x1000, 0x1000, "/absent/leaf", time=len(parts), build="ab" * 20))
		    spaces = {first: {}}
		    for _ in range(9):
		        pid, page, kind = rng.choice(list(spaces)), rng.choice((0x5000, 0x6000)), rng.randrange(3)
		        if kind == 0:
		            child = first + len(spaces)
		            spaces[child] = dict(spaces[pid])
		            parts.append(CPU.task(ps.FORK, child, pid, time=len(parts)))
		        elif kind == 1:
		            spaces[pid][page] = path = f"/absent/{len(parts)}"
		            parts.append(CPU.mmap(pid, page, 0x1000, path, time=len(parts),
		                                  protection=rng.choice((3, 3, 3, 5)), build=f"{len(parts):040x}"))
		        else:
		            leaf = rng.choice((0x1000, 0x1000, 0x5000))
		            for pid in 3 * rng.sample(list(spaces), len(spaces)):
		                ips = [leaf + 8] * (leaf != 0x1000) + [page + 16]
		                parts.append(CPU.sample(pid=pid, time=len(parts), ip=leaf + 8,
		                                        chain=[CONTEXT_USER, leaf + 8, page + 16]))
		                for ip in ips:
		                    print(f"({spaces[pid].get(ip & ~0xfff, '[unknown]')})", file=expected)
		write("a.pipe", *parts)
		expected.close()
	END
	pdump -q --symfs . a.pipe | awk '/^\t/ && !/leaf/ { print $NF }' | cmp - expected
}

@test "a dense stream's samples get the names that arrive between them" {
	generate <<-'END'
		late = note(b"w", 1, entry(1, b"/app\0"), entry(2, 1, 0, 0, 0, 0, 0), entry(1, b"late\0"),
		            entry(4, 2, 3, 0x10, 8, 1), entry(6, 4, 0, 0, 0, 0))
		ips = 20000 * [BASE + 0x10, BASE + 0x100]  # the second never has a name
		run = [CPU.sample(pid=PID, time=i + 1, ip=ip, chain=[CONTEXT_USER, ip]) for i, ip in enumerate(ips)]
		write("a.pipe", CPU.attr(), CPU.mmap(PID, BASE, 4096, "/app"), *run[:20000], ROUND, ROUND, late,
		      *run[20000:])
	END
	pdump -q --format folded a.pipe >plain
	grep -q 'late 10000$' plain
	pz --dense a.pipe | pdump -q --format folded | cmp - plain
}

@test "a dense stream adds up as its records do, however many segments its samples wait for" {
	spin=$(program spin -O2 -g)
	# A segment holds about 2,500 of these samples.
	for per_round in 500 6000 100000; do
		generate "$spin" $per_round <<-'END'
			elf, per_round = Elf(sys.argv[1]), int(sys.argv[2])
			ips = [elf.ip(elf.symbols()[name]) for name in ("main", "hot_a", "hot_b")]
			parts, rings = [CPU.attr(), elf.mapping(CPU)], ([], [])
			for i in range(18000):
			    ip, depth = ips[i // 700 % 3], 190 + i // 900
			    rings[i % 2].append(CPU.sample(pid=PID, time=i + 1, ip=ip, period=i % 5,
			                                   chain=[CONTEXT_USER, ip] + [ips[i % 3] + 1] * depth))
			    if (i + 1) % per_round == 0 or i == 17999:
			        parts += [*rings[1], *rings[0], ROUND]
			        rings = [], []
			write("a.pipe", *parts)
		END
		pz --dense a.pipe >a.dense
		pdump --format folded --no-inline a.pipe >plain
		pdump --format folded --no-inline a.dense | cmp - plain
		between 60 "$(wc -l <plain)" 180
	done
}
