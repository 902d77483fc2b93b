#!/usr/bin/env bats
# Names for the kernel, its modules and the vDSO.

load ../lib/common
load ../lib/naming

need_kallsyms() {
	grep -m 1 -w _text /proc/kallsyms | grep -qv '^0* ' || skip "kallsyms hides its addresses"
}

# Writes streams that sample schedule() in the running kernel, or in one that differs from it.
describe_kernels() {
	generate <<-'END'
		with open("/proc/kallsyms") as lines:
		    at = {name: int(address, 16) for address, name in
		          re.findall(r"^(\w+) . (_text|_etext|schedule)$", lines.read(), re.M)}
		def stream(name, machine=this_machine(), slide=0, extra=0, build=None):
		    ps.write(name, FLAT.attr(), machine,
		             kernel_mapping(at["_text"] + slide, at["_etext"] - at["_text"] + extra, build=build),
		             samples([at["schedule"] + slide + 1], misc=ps.KERNEL))
		stream("same.pipe")
		stream("rebooted.pipe", this_machine(hostname="twin"), slide=0x2000000)
		stream("release.pipe", this_machine(release="1.2.3"))
		stream("rebuilt.pipe", extra=0x40)
		stream("id.pipe", build="12" * 20)
		stream("mute.pipe", b"")
	END
}

@test "the running kernel names only a recording that shows the same kernel" {
	need_kallsyms
	describe_kernels
	expect_names 'schedule schedule' same.pipe rebooted.pipe
	silent
	for other in release rebuilt id mute; do
		expect_names '[unknown]' "$other.pipe"
		said "kernel.kallsyms\]: frames stay unknown: .*kernel"
	done
	expect_names schedule --kallsyms /proc/kallsyms rebuilt.pipe
	said "may be wrong"
	pinject --symbols --kallsyms /proc/kallsyms -o embedded.pipe release.pipe
	expect_names schedule embedded.pipe
}

@test "a recording from a guest gets no names from this kernel" {
	need_shared
	pdump -G -F ip,sym,dso "$SHARED/corpus/guest/threads.data" 2>messages | grep kernel.kallsyms >frames
	[ "$(grep -cv unknown frames)" = 0 ]
	said "another kernel"
}

@test "the kernel's names agree with perf script" {
	need perf
	need_kallsyms
	generate <<-'END'
		with open("/proc/kallsyms") as lines:
		    rows = [(int(line[:16], 16), line.split()[2]) for line in lines]
		text, end = (next(a for a, name in rows if name == wanted) for wanted in ("_text", "_etext"))
		ps.write("a.pipe", FLAT.attr(), this_machine(), kernel_mapping(text, end - text),
		         samples((a for a, _ in rows[::23] if text <= a < end), misc=ps.KERNEL))
	END
	perf script -F ip,sym,symoff --kallsyms /proc/kallsyms -i - <a.pipe | squeeze >theirs
	pdump -F ip,sym,symoff a.pipe | squeeze >ours
	[ "$(wc -l <ours)" -gt 100 ]
	diff theirs ours
}

write_kallsyms() {
	printf '%s\n' 'ffffffff81000000 T _text' 'ffffffff81000100 t alias' 'ffffffff81000100 T work' \
		'ffffffff81000200 T _etext' 'ffffffff82000000 t setup' 'ffffffff82000100 T _einittext' \
		$'ffffffffc0001000 t nat_in\t[nf_nat]' $'ffffffffc0001080 t nat_out\t[nf_nat]' \
		$'ffffffffc0009000 t bpf_prog_stale\t[bpf]' >kallsyms
}

@test "--kallsyms follows a kernel that moved, but not its modules or BPF programs" {
	write_kallsyms
	generate <<-'END'
		for name, slide, module in ("same", 0, 0), ("kernel", 1 << 24, 0), ("module", 0, 0x1000):
		    text, start = 0xffffffff81000000 + slide, 0xffffffffc0001000 - module
		    ps.write(name + ".pipe", FLAT.attr(), kernel_mapping(text, 0x200),
		             kernel_mapping(start, 0x2000, "/lib/modules/1/nf-nat.ko.xz", 0),
		             samples([text + 0x1ff, text + 0x300, text + 0x1000010, 0xffffffffc0001090,
		                      0xffffffffc0009000], misc=ps.KERNEL))
	END
	expect_names 'work [unknown] setup nat_out [unknown]' --kallsyms kallsyms same.pipe
	expect_names 'work [unknown] setup [unknown] [unknown]' --kallsyms kallsyms kernel.pipe
	expect_names 'work [unknown] setup [unknown] [unknown]' --kallsyms <(sort -rs -k1,1 kallsyms) module.pipe
	said "nf-nat.ko.xz: frames stay unknown"

	sed 's/$/\r/; 1s/^/\xef\xbb\xbf/' kallsyms >windows
	expect_names 'work [unknown] setup nat_out [unknown]' --kallsyms windows same.pipe
	sed 's/^[0-9a-f]*/0000000000000000/' kallsyms >hidden
	names --kallsyms hidden same.pipe
	said "hides its addresses"
	names --kallsyms same.pipe same.pipe
	said "not a kallsyms file"
	names --kallsyms missing same.pipe
	said "missing: No such file"
}

@test "KSYMBOL records name generated kernel code while it is registered" {
	generate <<-'END'
		def ksymbol(time, name, flags=0):
		    body = struct.pack("<QIHH", 0xffffffffc0009000, 0x100, 1, flags) + ps.string(name)
		    return FLAT.sideband(ps.KSYMBOL, body, time=time)
		def hit(time):
		    return samples([0xffffffffc0009010], start=time, misc=ps.KERNEL)
		ps.write("a.pipe", FLAT.attr(), ksymbol(1, "bpf_a"), hit(2), ksymbol(3, "bpf_a", 1), hit(4),
		         ksymbol(5, "bpf_b"), hit(6))
	END
	expect_names 'bpf_a [unknown] bpf_b' a.pipe
}

@test "a kernel image or a module file is used if its build id matches" {
	printf '%s\n' 'void _text(void) {}' 'int work(int n) { return n * n; }' \
		'__attribute__((section(".init.text"))) void setup(void) {}' \
		'__attribute__((section(".text.unlikely"), aligned(256))) void rare(void) {}' >code.c
	cc -O1 -g -c code.c
	ld --build-id -e work code.o -o vmlinux
	ld --build-id=0x1234abcd -r code.o -o code.ko
	generate <<-'END'
		image, text, module = Elf("vmlinux"), 0xffffffff85000000, 0xffffffffc0001000
		work = image.symbols()["work"] - image.symbols()["_text"]
		for name, kernel_id, module_id in ("right", image.id, "1234abcd"), ("wrong", "12" * 20, "99"):
		    ps.write(name + ".pipe", FLAT.attr(), kernel_mapping(text, 0x1000, build=kernel_id),
		             kernel_mapping(module, 0x1000, os.path.abspath("code.ko.gz"), 0, module_id),
		             samples([text + work, module + work, module + 256], misc=ps.KERNEL))
	END
	gzip code.ko
	expect_names 'work work rare' --vmlinux vmlinux right.pipe
	pdump --vmlinux vmlinux -F ip,srcline right.pipe | grep code.c:2
	expect_names '[unknown] [unknown] [unknown]' --vmlinux vmlinux wrong.pipe
	said "vmlinux: build id mismatch"
	install_by_id vmlinux .debug
	expect_names 'work work rare' right.pipe
}

@test "the vDSO is named only for a recording from this kernel" {
	generate <<-'END'
		with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
		    start, end = (int(n, 16) for n in re.search(r"(\w+)-(\w+).*\[vdso\]", maps.read()).groups())
		    memory.seek(start)
		    with open("vdso", "wb") as out:
		        out.write(memory.read(end - start))
		offset = int(re.search(r"(\w+) T __\w+_clock_gettime", output("nm", "-D", "vdso"))[1], 16)
		for name, machine, base, build in (("host", this_machine(), BASE, None),
		                                   ("id", b"", BASE, Elf("vdso").id),
		                                   ("other", this_machine(release="1.2"), BASE, None),
		                                   ("compat", this_machine(), 0xf7000000, None)):
		    ps.write(name + ".pipe", FLAT.attr(), machine,
		             FLAT.mmap(PID, base, end - start, "[vdso]", build=build), samples([base + offset]))
	END
	[[ $(names host.pipe id.pipe) == __*_clock_gettime\ __*_clock_gettime ]]
	expect_names '[unknown] [unknown]' other.pipe compat.pipe
}
