#!/usr/bin/env bats
# Names from files that lack something: a symbol table, a symbol's size, or their split DWARF.

load ../lib/common
load ../lib/naming

# PERFPIPE_GO may name another compiler.
go_build() {
	GOCACHE=$BATS_RUN_TMPDIR/go GOPROXY=off "${PERFPIPE_GO:-go}" build -o inlines "$@" \
		"$ROOT/tests/programs/inlines.go"
}

@test "a stripped Go program has its names, inline frames and lines" {
	need_recording
	need go
	go_build -ldflags='-s -w'
	pcap-record -q -e cpu-clock:u -g -o in.pipe -- ./inlines
	pinject --symbols -o embedded.pipe in.pipe
	pdump --format folded in.pipe | grep ';main.busy;main.middle;main.inner '
	pdump -F ip,sym,srcline in.pipe >direct
	[[ $(xargs <direct) == *'main.inner inlines.go:7 '*'main.middle inlines.go:11 '*'main.busy inlines.go:17 '* ]]
	rm inlines
	pdump -F ip,sym,srcline embedded.pipe | diff - direct
}

@test "each layout of Go's function table is read, also where only relocations point to it" {
	for version in 16 18 20 '20 relocated'; do
		# shellcheck disable=SC2086 # two words
		python3 -m gotable program $version
		generate <<-'END'
			write("in.pipe", CPU.attr(), CPU.mmap(PID, BASE, 4096, os.path.abspath("program")),
			      samples([BASE + 0x100 + at for at in (31, 32, 40, 48, 64)], CPU))
		END
		[ "$(pdump -q -F ip,sym,srcline in.pipe | grep -oE 'main[.a-z:0-9]+|.unknown.' | xargs)" = \
			'main.first main.go:11 main.second main.go:21 main.inlined main.go:7 main.second main.go:21 main.second main.go:22 [unknown]' ]
	done
}

@test "a build id that lies outside the note segment is recorded" {
	need_recording
	cp "$(program spin)" spin
	id=$(build_id_of spin)
	generate <<-'END'
		data = bytearray(open("spin", "rb").read())
		start, size, count = struct.unpack_from("=Q14xHH", data, 32)
		for at in range(start, start + size * count, size):
		    if struct.unpack_from("=I", data, at) == (4,):
		        data[at:at + 4] = bytes(4)
		open("spin", "wb").write(data)
	END
	pcap-record -q -e cpu-clock:u -o in.pipe -- ./spin 0.05
	pdump -q --show-mmap-events in.pipe | grep "$id.*/spin"
}

@test "an exported function without a size reaches as far as its code shows" {
	[ "$(uname -m)" = x86_64 ] || skip "the code is for x86-64"
	cat >code.s <<-'END'
		.globl fill, fails, last
		.type fill, @function
		fill:    cmp $126, %rdx
		         ja large
		         movl $0xc3c3c3c3, 8(%rdi,%rdx)
		small:   ret
		large:   rep stosq
		finish:  ret
		hidden:  nop
		         ret
		fails:   call *%rax
		hidden2: ret
		last:    ret
	END
	cc -shared -nostdlib -Wl,--build-id,-z,noexecstack code.s -o code.so
	probe in.pipe code.so fill small large finish hidden fails+1 hidden2
	strip code.so
	expect_names 'fill fill fill fill [unknown] fails [unknown]' in.pipe
}

@test "inline frames in split DWARF are shown, or said to be missing" {
	need llvm-dwp
	printf '%s\n' 'volatile int n; static inline void tucked(void) { n++; }' \
		'int work(void) { tucked(); return 0; } int main(void) { return work(); }' >split.c
	cc -O1 -gdwarf-4 -gsplit-dwarf -c split.c
	cc split.o -o split
	generate <<-'END'
		elf = Elf("split")
		work = elf.ip(elf.symbols()["work"])
		write("in.pipe", CPU.attr(), elf.mapping(CPU), samples(range(work, work + 12), CPU))
	END
	pdump in.pipe 2>messages | grep tucked
	silent
	llvm-dwp -e split -o package
	rm split.dwo
	pdump in.pipe >out 2>messages
	said "split: inline frames are missing: its split DWARF is not here"
	mv package split.dwp
	pdump in.pipe >out 2>messages
	if pkg-config --atleast-version=0.191 libdw; then
		grep tucked out
		silent
	else
		said "split: inline frames are missing: its .dwp file"
	fi
}

@test "a function is selected by any of its names, with or without a version" {
	cat >code.c <<-'END'
		int release(int n) { return n + 1; }
		int old_release(int n) __attribute__((alias("release")));
		int other(int n) { return n * 3; }
		__asm__(".symver old_release, a_longer_name@V1");
	END
	echo 'V1 { global: *; };' >versions
	cc -O1 -shared -fPIC -Wl,--version-script=versions code.c -o code.so
	generate <<-'END'
		elf = Elf("code.so")
		ips = [elf.ip(elf.symbols()[name]) for name in ("release", "other")]
		write("plain.pipe", CPU.attr(), elf.mapping(CPU), samples(ips, CPU))
	END
	expect_names 'a_longer_name@V1 other' plain.pipe
	pinject --symbols -o embedded.pipe plain.pipe
	for stream in plain.pipe embedded.pipe; do
		for name in release release@@V1 'old_*' a_longer_name a_longer_name@V1; do
			[ "$(pfilter --symbol "$name" $stream | names)" = a_longer_name@V1 ]
		done
		[ "$(pfilter --symbol release@plt $stream | names)" = '' ]
		for name in release a_longer_name; do
			preport --callers $name $stream | grep -E '100.00% +50.00% +1 '
		done
		rm -f code.so
	done
}

@test "pprof has each function's first line, which Go's PGO needs, from embedded names too" {
	need go
	printf '%s\n' 'volatile int n;' 'static inline void tucked(void)' '{ n++; }' 'int work(void)' \
		'{ tucked();' 'return 0; }' 'int main(void) { return work(); }' >code.c
	cc -O1 -g code.c -o code
	probe plain.pipe code work
	pinject --symbols -o embedded.pipe plain.pipe
	for stream in plain.pipe embedded.pipe; do
		pdump --format pprof -o out.pprof $stream
		go tool pprof -raw out.pprof >raw
		grep -E 'tucked .*code.c:3(:0)? s=2' raw
		grep -E 'work .*code.c:5(:0)? s=4' raw
		rm -f code
	done
}
