#include "sym/locate/recorded_host.h"

#include <elf.h>
#include <stdio.h>
#include <time.h>

#include "base/io.h"

#define ELF_MACHINE_LOONGARCH 258

/* By how uname's machine starts; the first match counts. */
static const struct architecture {
	const char *prefix;
	uint16_t machine, compatible;
	bool is_64_bit;
} architectures[] = {
	{"x86_64", EM_X86_64, EM_386, true},
	{"i386", EM_386, EM_386, false},
	{"i486", EM_386, EM_386, false},
	{"i586", EM_386, EM_386, false},
	{"i686", EM_386, EM_386, false},
	{"aarch64", EM_AARCH64, EM_ARM, true},
	{"arm64", EM_AARCH64, EM_ARM, true},
	{"arm", EM_ARM, EM_ARM, false},
	{"s390x", EM_S390, EM_S390, true},
	{"ppc64", EM_PPC64, EM_PPC, true},
	{"ppc", EM_PPC, EM_PPC, false},
	{"riscv64", EM_RISCV, EM_RISCV, true},
	{"riscv", EM_RISCV, EM_RISCV, false},
	{"mips", EM_MIPS, EM_MIPS, false},
	{"sparc64", EM_SPARCV9, EM_SPARC32PLUS, true},
	{"loongarch64", ELF_MACHINE_LOONGARCH, ELF_MACHINE_LOONGARCH, true},
};

void origin_init(struct origin *origin)
{
	struct buffer text = {0};

	*origin = (struct origin){0};
	(void)uname(&origin->here);
	if (read_file("/proc/sys/kernel/random/boot_id", &text))
		(void)sscanf(buffer_string(&text), "%39s", origin->boot_id);
	buffer_free(&text);
}

static enum likeness compare(const char *recorded, const char *own)
{
	if (!recorded || !*recorded)
		return NOT_RECORDED;
	return strcmp(recorded, own) == 0 ? SAME : DIFFERENT;
}

enum likeness origin_boot(const struct origin *origin)
{
	return *origin->boot_id ? compare(origin->header->boot_id, origin->boot_id) : NOT_RECORDED;
}

enum likeness origin_host(const struct origin *origin)
{
	if (origin_boot(origin) == SAME)
		return SAME;
	return compare(origin->header->hostname, origin->here.nodename);
}

enum likeness origin_release(const struct origin *origin)
{
	if (compare(origin->header->arch, origin->here.machine) == DIFFERENT)
		return DIFFERENT;
	return compare(origin->header->os_release, origin->here.release);
}

static const struct architecture *find_architecture(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(architectures); i++) {
		if (strncmp(name, architectures[i].prefix, strlen(architectures[i].prefix)) == 0)
			return &architectures[i];
	}
	return NULL;
}

bool origin_runs(const struct origin *origin, unsigned elf_machine)
{
	const struct architecture *recorded = find_architecture(origin->header->arch);

	if (recorded)
		return elf_machine == recorded->machine || elf_machine == recorded->compatible;
	if (!origin->header->arch)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (architectures[i].machine == elf_machine)
			return false;
	}
	return true;
}

bool origin_is_64_bit(const struct origin *origin)
{
	const struct architecture *recorded = find_architecture(origin->header->arch);

	return recorded ? recorded->is_64_bit : sizeof(void *) == 8;
}

bool origin_clock_is_monotonic(const struct origin *origin)
{
	const struct stream_header *header = origin->header;

	return header->events.count && header->events.items[0]->attr.use_clockid &&
	       header->events.items[0]->attr.clockid == CLOCK_MONOTONIC;
}
