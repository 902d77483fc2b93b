#include <fnmatch.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "stream/field_names.h"

/*
 * Each architecture's registers in the order of its <asm/perf_regs.h>. "x0..29" stands for a
 * numbered series, and "-" for a number that is not used.
 */
static const struct {
	const char *arch_patterns[4], *names;
} architectures[] = {
	{{"x86*", "i?86", "amd64"},
	 "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS R8..15 - - - - - - - - "
	 "XMM0 XMM0 XMM1 XMM1 XMM2 XMM2 XMM3 XMM3 XMM4 XMM4 XMM5 XMM5 XMM6 XMM6 XMM7 XMM7 XMM8 XMM8 "
	 "XMM9 XMM9 XMM10 XMM10 XMM11 XMM11 XMM12 XMM12 XMM13 XMM13 XMM14 XMM14 XMM15 XMM15"},
	{{"aarch64*", "arm64"}, "x0..29 lr sp pc - - - - - - - - - - - - - vg"},
	{{"arm*"}, "r0..10 fp ip sp lr pc"},
	{{"s390*"}, "R0..15 FP0..15 MASK PC"},
	{{"ppc*", "powerpc*"},
	 "r0..31 nip msr orig_r3 ctr link xer ccr softe trap dar dsisr sier mmcra "
	 "mmcr0..3 sier2 sier3 pmc1..6 sdar siar"},
	{{"riscv*"}, "pc ra sp gp tp t0..2 s0 s1 a0..7 s2..11 t3..6"},
	{{"mips*"}, "PC $1..25 - - $28..31"},
	{{"loongarch*"}, "PC %r1..31"},
};

/* Appends the names that one word of the table stands for. */
static void expand_word(const char *word, size_t length, struct register_names *names,
			size_t *count)
{
	const char *dots = memmem(word, length, "..", 2);
	int stem = (int)(dots ? strcspn(word, "0123456789") : length);
	long first = dots ? strtol(word + stem, NULL, 10) : 0;
	long last = dots ? strtol(dots + 2, NULL, 10) : 0;

	for (long i = first; i <= last; i++, ++*count) {
		if (*word != '-')
			(void)snprintf(names->of[*count], sizeof(names->of[0]),
				       dots ? "%.*s%ld" : "%.*s", stem, word, i);
	}
}

void field_names_registers(const char *arch, struct register_names *names)
{
	struct utsname host;
	const char *words = "";
	size_t count = 0;

	if (!arch)
		arch = uname(&host) == 0 ? host.machine : "";
	for (size_t i = 0; i < ARRAY_SIZE(architectures) && !*words; i++) {
		for (const char *const *pattern = architectures[i].arch_patterns; *pattern;
		     pattern++) {
			if (fnmatch(*pattern, arch, 0) == 0)
				words = architectures[i].names;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(names->of); i++)
		(void)snprintf(names->of[i], sizeof(names->of[i]), "unknown");
	for (size_t length; *words; words += length + (words[length] == ' ')) {
		length = strcspn(words, " ");
		expand_word(words, length, names, &count);
	}
}
