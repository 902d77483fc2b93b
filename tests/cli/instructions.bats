#!/usr/bin/env bats
# Disassembly: preport --annotate --asm, --sort addr, pdump -F insn,disasm and --source-map.

load ../lib/common
load ../lib/naming

setup() {
	common_setup
	need jq
}

# rows FILTER [OPTION...] FILE: applies the jq filter to each instruction.
rows() {
	preport --asm --json "${@:2}" | jq -r ".events[0].rows[] | $1"
}

# Builds ./sum with the given compiler, from a source that has a loop, an inlined call and a real one.
build_sum() {
	cat >sum.c <<-'EOF'
		__attribute__((noinline)) long leaf(long x) { __asm__ volatile(""); return x + 1; }
		static inline long cube(long x) { return x * x * x; }
		long sum(long n) {
			long total = 0;
			while (n--)
				total += cube(leaf(n));
			return total;
		}
	EOF
	"${1:-cc}" -O2 -g -nostdlib -Wl,-e,sum,--build-id "${@:2}" sum.c -o sum
}

# same_boundaries TOOL_PREFIX LIBRARY: all of its .text, made into one function, splits as in objdump.
same_boundaries() {
	"${1}objcopy" -O binary --only-section=.text "$2" text
	printf '.globl all\n.type all, %%function\nall: .incbin "text"\n.size all, . - all\n' >all.s
	"${1}gcc" -nostdlib -Wl,-e,all,--build-id all.s -o all
	probe all.pipe all all
	preport --asm --percent-limit 0 all.pipe >listing
	generate "${1}objdump" "$2" <<-'END'
		def offsets(pattern, text):
		    found = [int(address, 16) for address in re.findall(pattern, text, re.M)]
		    return {address - found[0] for address in found}
		with open("listing") as listing:
		    ours = offsets(r"^[ \d.%]* 0x(\w+) ", listing.read())
		theirs = offsets(r"^ *(\w+):\t", output(sys.argv[1], "-dz", "--no-show-raw-insn", "-j.text", sys.argv[2]))
		assert len(theirs) > 100000 and ours == theirs, sorted(map(hex, ours ^ theirs))[:20]
	END
}

@test "each instruction has as many samples as in perf annotate, and the bytes of perf script" {
	need_recording
	perf record -q --no-bpf-event -e cpu-clock:u -o perf.data -- "$(program spin)" 0.3
	perf annotate --stdio --show-nr-samples hot_a 2>/dev/null |
		awk '$2 == ":" && $1 > 0 && $3 ~ /^[0-9a-f]+:$/ { print "0x" substr($3, 1, length($3) - 1), $1 }' >expected
	[ -s expected ]
	rows 'select(.samples > 0) | "\(.addr) \(.samples)"' --annotate hot_a perf.data | diff expected -
	preport --sort addr --json perf.data |
		jq -r '.events[0].rows[] | select(.sym == "hot_a") | "\(.addr) \(.samples)"' | sort | diff expected -
	[ "$(uname -m)" != x86_64 ] ||
		diff <(perf script -F ip,sym,insn,insnlen | grep hot_) <(pdump -F ip,sym,insn,insnlen perf.data | grep hot_)
}

@test "all of libc splits into instructions as in objdump" {
	same_boundaries '' "$(cc -print-file-name=libc.so.6)"
	[ "$(uname -m)" != x86_64 ] || { grep -c zmm listing && run ! grep '\.byte' listing; }
}

@test "all of arm64's libc splits into instructions as in objdump" {
	need aarch64-linux-gnu-gcc
	same_boundaries aarch64-linux-gnu- "$(aarch64-linux-gnu-gcc -print-file-name=libc.so.6)"
}

@test "a listing has source lines, inlined functions, labels and named calls, on both architectures" {
	need aarch64-linux-gnu-gcc
	for compiler in cc aarch64-linux-gnu-gcc; do
		build_sum $compiler
		probe a.pipe sum sum
		preport --annotate sum --asm --percent-limit 0 a.pipe >listing
		grep -F 'sum.c:6  total += cube(leaf(n));' listing
		grep -F 'sum.c:2 (inlined cube)  static inline' listing
		grep -E '(call|bl) #?0x[0-9a-f]+ <leaf>$' listing
		rows '.disasm | capture("(?<to>0x[0-9a-f]+) <(?<name>L[0-9]+)>") | "\(.to) \(.name)"' a.pipe | sort -u >jumps
		[ -s jumps ]
		rows 'select(.label != "") | "\(.addr) \(.label)"' a.pipe | diff jumps -
		preport --asm --markdown a.pipe | grep -F '| 100.00% | 1 | `0x'
	done
}

@test "a callee's samples count toward the call, and pdump names its target" {
	build_sum cc -no-pie
	generate <<-'END'
		elf = Elf("sum")
		call, after = (int(n, 16) for n in re.search(r"(\w+):.*<leaf>\n +(\w+):", output("objdump", "-dw", "sum")).groups())
		leaf = elf.ip(elf.symbols()["leaf"])
		ps.write("a.pipe", CPU.attr(), elf.mapping(CPU),
		         CPU.sample(PID, ip=leaf, chain=[ps.CONTEXT_USER, leaf, elf.ip(after)]))
		ps.write("b.pipe", FLAT.attr(), elf.mapping(), samples([elf.ip(call)]))
		with open("call", "w") as out:
		    print(hex(call), file=out)
	END
	[ "$(rows 'select(.total == 100) | .addr' --annotate sum a.pipe)" = "$(cat call)" ]
	pdump -F ip,disasm b.pipe | tee text | grep -E $'\t\t(call|bl) .* <leaf>$'
	pdump -F ip,insn --xed b.pipe | diff text -
}

@test "long cold stretches fold, and the hottest functions are taken when none is named" {
	printf '.type %s, %%function\n%s: .rept 100\nnop\n.endr\n.size %s, . - %s\n' {cold,hot}{,,,} >nops.s
	cc -nostdlib -Wl,-e,0,--build-id nops.s -o nops
	local step=1
	[ "$(uname -m)" = x86_64 ] || step=4
	probe a.pipe nops cold hot+$((50 * step)) hot+$((50 * step))
	preport --asm a.pipe | grep -oE '\w+ in nops|\.\.\. [0-9]+|nop$' | uniq -c | squeeze | diff - <(
		printf '%s\n' '1 hot in nops' '1 ... 45' '11 nop' '1 ... 44' '1 cold in nops' '6 nop' '1 ... 94'
	)
	[ "$(rows .sym --top 1 a.pipe | uniq -c | squeeze)" = '100 hot' ]
}

@test "the word after --annotate is a symbol, unless it can only be the input" {
	build_sum
	probe a.pipe sum sum sum leaf
	functions() { preport --json "$@" | jq -r '[.events[0].rows[] | .sym // "one"] | unique | join(" ")'; }
	[ "$(functions --annotate sum a.pipe)" = one ]
	[ "$(functions --annotate sum <a.pipe)" = one ]
	[ "$(functions --annotate <a.pipe)" = 'leaf sum' ]
	[ "$(functions --annotate a.pipe)" = 'leaf sum' ]
	run -2 preport --asm --tree a.pipe
}

@test "without the binary it says so and shows the embedded lines, from where --source-map points" {
	build_sum
	probe a.pipe sum leaf
	pinject --symbols a.pipe -o embedded.pipe
	mkdir moved
	mv sum.c moved
	rm sum
	preport --asm embedded.pipe >listing 2>messages
	said 'sum: only sampled addresses are shown'
	grep -E 'sum.c:1$' listing
	grep -E '100.00% +1 +0x[0-9a-f]+$' listing
	preport --asm --source-map "$PWD/=moved" embedded.pipe | grep -F 'sum.c:1  __attribute__'
	pdump -F ip,srccode --source-map "$PWD=$PWD/moved" embedded.pipe | grep -F 'long leaf'
	run preport --annotate leaf --source-map "${PWD%?}=moved" embedded.pipe
	[[ $output != *'long leaf'* ]]
	run -2 preport --source-map "$PWD=nowhere" embedded.pipe
}

@test "a kernel image is disassembled at its own addresses" {
	build_sum cc -no-pie -Wl,--defsym,_text=leaf
	generate <<-'END'
		elf, text = Elf("sum"), 0xffffffff81000000
		at = elf.symbols()
		ps.write("a.pipe", FLAT.attr(), kernel_mapping(text, 4096, build=elf.id),
		         samples([text + at["sum"] - at["_text"]], misc=ps.KERNEL))
	END
	probe user.pipe sum sum
	rows '"\(.samples) \(.addr) \(.insn)"' user.pipe >expected
	rows '"\(.samples) \(.addr) \(.insn)"' --vmlinux sum a.pipe | diff expected -
}

@test "JIT code is disassembled from its jitdump, also after it has moved" {
	mkdir -p root/tmp
	generate <<-'END'
		dump = jitdump(("load", 1, 1, 0x1000, 6, "hot"))[:-6] + bytes.fromhex("ffc8 75fc ffe0")
		with open(f"root/tmp/jit-{PID}.dump", "wb") as out:
		    out.write(dump + jitdump(("move", 2, 1, 0x1000, 0x2000, 6))[40:])
		ps.write("a.pipe", FLAT.attr(), text_feature(ARCH, "x86_64"), FLAT.mmap(PID, 0x1000, 0x10000, "//anon"),
		         FLAT.mmap(PID, BASE, 4096, f"/tmp/jit-{PID}.dump"), samples([0x2002], start=10))
	END
	rows '"\(.samples) \(.disasm)"' --symfs root a.pipe |
		diff - <(printf '%s\n' '0 dec %eax' '1 jnz 0x2000 <L1>' '0 jmp *%rax')
	pdump --symfs root -F ip,insn a.pipe | grep -F 'insn: 75 fc'
}

@test "no command loads a disassembler that it does not use" {
	build_sum
	probe a.pipe sum sum
	LD_DEBUG=files preport --annotate sum a.pipe 2>loaded
	LD_DEBUG=files pdump a.pipe 2>>loaded
	run ! grep -iE 'zydis|capstone' loaded
	LD_DEBUG=files preport --asm a.pipe 2>loaded
	grep -iE 'zydis|capstone' loaded
}
