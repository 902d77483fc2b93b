#!/usr/bin/env bats
# Most samples are printed and added up in batches. That must not show.

load ../lib/common
load ../lib/profiles
load ../lib/naming

# alike COMMAND...: it prints the same for samples with a weight, which are never in a batch.
alike() {
	"$@" <a.pipe >batched 2>&1
	"$@" <weighted.pipe >single 2>&1
	cmp batched single || fail "differs: $*"
}

@test "batches print and add up as single samples do, while threads and mappings change" {
	spin=$(program spin -O2 -g)
	for seed in 1 2; do
		python3 -S -m busy a.pipe "$spin" $seed
		python3 -S -m busy weighted.pipe "$spin" $seed weighted
		alike pdump
		[ "$(grep -c hot_a batched)" -gt 100 ]
		alike pdump --no-inline --ns -F +pid
		alike pdump -G -F -period,-event
		alike pdump --max-stack 2 -F comm,ip,sym
		alike pdump --format folded
		grep -q 'stacks (.*) are cut short' batched
		alike pdump --format folded --no-inline --max-stack 3
		alike preport --json --sort pid,tid,dso,sym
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
