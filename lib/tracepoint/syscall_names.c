#include "tracepoint/syscall_names.h"

#include "base/diag.h"

#ifdef HAVE_LIBSECCOMP
#include <fnmatch.h>
#include <seccomp.h>

/* Where libseccomp's name differs from the kernel's, or 32-bit programs have other numbers. */
static const struct {
	const char *pattern, *names[2];
} architectures[] = {
	{"x86_64", {"x86_64", "x86"}}, {"i?86", {"x86", "x86"}}, {"aarch64", {"aarch64", "arm"}},
	{"arm64", {"aarch64", "arm"}}, {"arm*", {"arm", "arm"}}, {"s390x", {"s390x", "s390"}},
	{"ppc64", {"ppc64", "ppc"}},
};

static uint32_t architecture_of(const char *arch, bool is_32_bit)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (!fnmatch(architectures[i].pattern, arch, 0))
			return seccomp_arch_resolve_name(architectures[i].names[is_32_bit]);
	}
	return seccomp_arch_resolve_name(arch);
}

char *syscall_name(const char *arch, bool is_32_bit, int64_t number)
{
	/* To libseccomp, 0 is this machine's architecture, and negative numbers are its own. */
	uint32_t token = arch ? architecture_of(arch, is_32_bit) : 0;

	if (!token)
		diag_repeated("a system call is shown by number, since its architecture (%s) is "
			      "unknown",
			      arch ?: "not recorded");
	return token && number >= 0 && number <= INT32_MAX
		       ? seccomp_syscall_resolve_num_arch(token, (int)number)
		       : NULL;
}
#else
char *syscall_name(const char *arch, bool is_32_bit, int64_t number)
{
	(void)arch, (void)is_32_bit, (void)number;
	diag_repeated("a system call is shown by number, since this build has no libseccomp");
	return NULL;
}
#endif
