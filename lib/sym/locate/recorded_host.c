#include "sym/locate/recorded_host.h"

#include <elf.h>
#include <stdio.h>
#include <time.h>

#include "base/io.h"

#define ELF_MACHINE_LOONGARCH 258

/* Matched by the prefix of uname's machine; the first match wins. */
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

void recorded_host_init(struct recorded_host *host)
{
	struct buffer text = {0};

	*host = (struct recorded_host){0};
	(void)uname(&host->here);
	if (read_file("/proc/sys/kernel/random/boot_id", &text))
		(void)sscanf(buffer_string(&text), "%39s", host->boot_id);
	buffer_free(&text);
}

static enum match compare(const char *recorded, const char *own)
{
	if (!recorded || !*recorded)
		return NOT_RECORDED;
	return strcmp(recorded, own) == 0 ? SAME : DIFFERENT;
}

enum match recorded_host_boot(const struct recorded_host *host)
{
	return *host->boot_id ? compare(host->header->boot_id, host->boot_id) : NOT_RECORDED;
}

enum match recorded_host_name(const struct recorded_host *host)
{
	if (recorded_host_boot(host) == SAME)
		return SAME;
	return compare(host->header->hostname, host->here.nodename);
}

enum match recorded_host_release(const struct recorded_host *host)
{
	if (compare(host->header->arch, host->here.machine) == DIFFERENT)
		return DIFFERENT;
	return compare(host->header->os_release, host->here.release);
}

static const struct architecture *find_architecture(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(architectures); i++) {
		if (strncmp(name, architectures[i].prefix, strlen(architectures[i].prefix)) == 0)
			return &architectures[i];
	}
	return NULL;
}

bool recorded_host_can_run(const struct recorded_host *host, unsigned elf_machine)
{
	const struct architecture *recorded = find_architecture(host->header->arch);

	if (recorded)
		return elf_machine == recorded->machine || elf_machine == recorded->compatible;
	if (!host->header->arch)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (architectures[i].machine == elf_machine)
			return false;
	}
	return true;
}

bool recorded_host_is_64_bit(const struct recorded_host *host)
{
	const struct architecture *recorded = find_architecture(host->header->arch);

	return recorded ? recorded->is_64_bit : sizeof(void *) == 8;
}

bool recorded_host_clock_is_monotonic(const struct recorded_host *host)
{
	const struct stream_header *header = host->header;

	return header->events.count && header->events.items[0]->attr.use_clockid &&
	       header->events.items[0]->attr.clockid == CLOCK_MONOTONIC;
}
