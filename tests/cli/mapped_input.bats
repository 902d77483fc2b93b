#!/usr/bin/env bats
# A file is read through a mapping. That must not show.

load ../lib/common

# dumps FILE COUNT PER_ROUND [SIZE]: samples of 8 KiB or that size, of which each pair is out of order.
dumps() {
	generate "$@" <<-'END'
		path, count, per_round = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
		size = int(sys.argv[4]) if sys.argv[4:] else 8192
		event = Event(IP | TID | TIME | RAW)
		write(path, event.attr(), *(
		    event.sample(time=(i ^ 1) + 1, ip=0x1000 + i, raw=bytes([i % 256]) * (size - 4)) +
		    ROUND * (i % per_round == per_round - 1) for i in range(count)))
	END
}

# while_reading FILE COMMAND...: runs the command when pdump is part way in.
while_reading() {
	{ echo $BASHPID >pid && exec pdump -q -F comm,pid,tid,time,event,ip,sym,dso "$1" 2>messages; } |
		{ read -r first && "${@:2}" && echo "$first" && cat; } >out
}

# once_held_up COMMAND...: for while_reading. Waits until pdump has filled its pipe, as for a pager.
once_held_up() {
	eventually grep -q '^State:.S' "/proc/$(<pid)/status" && "$@"
}

@test "large samples read the same from a file as from a pipe, with or without rounds" {
	for per_round in 100 100000; do
		dumps a.pipe 4000 $per_round
		pz a.pipe | pz -d >sealed.pipe
		pdump -q -F time,ip --ns < <(cat a.pipe) >expected
		[ "$(wc -l <expected)" = 4000 ]
		pdump -q -F time,ip --ns a.pipe | cmp - expected
		pdump -q -F time,ip --ns sealed.pipe | cmp - expected
	done
}

@test "a file of large samples that grows while it is read is read to its new end" {
	dumps whole.pipe 12000 100
	head -c -5000000 whole.pipe >a.pipe
	while_reading a.pipe sh -c 'tail -c 5000000 whole.pipe >>a.pipe'
	[ "$(wc -l <out)" = 12000 ]
}

@test "a file of large samples that is truncated while it is read counts as damaged" {
	dumps a.pipe 12000 100
	run -3 while_reading a.pipe truncate -s 100000 a.pipe
	grep -E 'truncated|cut short' messages
}

@test "samples that a truncation takes away while they wait for their turn are not printed" {
	dumps a.pipe 50000 100000 24
	run -3 while_reading a.pipe once_held_up truncate -s 4096 a.pipe
	grep -q truncated messages
	between 1 "$(wc -l <out)" 49999
	run ! grep -v ' 1/1 ' out
}

@test "a file that is overwritten while pdump waits counts as damaged, and lends no samples" {
	dumps b.pipe 60000 100000 32
	for bytes in 2000000 9000000; do
		dumps a.pipe 50000 100000 24
		pdump -q -F comm,pid,tid,time,event,ip,sym,dso a.pipe >whole
		touch -d 2001-01-01 a.pipe
		run -3 while_reading a.pipe once_held_up \
			dd if=b.pipe of=a.pipe bs=$bytes count=1 conv=notrunc status=none
		grep -q overwritten messages
		cmp <(tail -n +2 out) <(head -n "$(wc -l <out)" whole | tail -n +2)
	done
}
