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

@test "forked processes keep their own names, whichever of them maps what another has looked up" {
	generate <<-'END'
		parts = [CPU.attr(), CPU.mmap(PID, 0x1000, 0x1000, "/absent/leaf", build="ab" * 20)]
		parts += [CPU.task(ps.FORK, PID + n, PID, time=n) for n in (1, 2, 3)]

		def run(*numbers):
		    for n in numbers:
		        parts.extend(CPU.sample(pid=PID + n, time=len(parts), ip=0x1010,
		                                chain=[CONTEXT_USER, 0x1010, 0x5010]) for _ in range(100))

		run(1)
		for n, name, protection in (2, "data", 3), (0, "code", 5), (3, "more", 3):
		    parts.append(CPU.mmap(PID + n, 0x5000, 0x1000, f"/absent/{name}", time=len(parts),
		                          protection=protection, build=f"0{n}" * 20))
		    run(n, 1)
		write("a.pipe", *parts)
	END
	same "([unknown]) (/absent/data) ([unknown]) (/absent/code) ([unknown]) (/absent/more) ([unknown])" \
		"$(pdump -q --symfs . a.pipe | awk '/^\t/ && !/leaf/ { print $NF }' | uniq | xargs)"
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
