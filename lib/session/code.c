#include "session/code.h"

#include <elf.h>

#include "session/session_private.h"

static unsigned machine_of(const char *arch)
{
	if (!arch)
		return EM_NONE;
	if (!strcmp(arch, "aarch64") || !strcmp(arch, "arm64"))
		return EM_AARCH64;
	return strcmp(arch, "x86_64") ? EM_NONE : EM_X86_64;
}

struct found_code session_find_code(struct session *session, uint64_t address, bool in_kernel,
				    size_t size)
{
	const struct step *step = &session->run->step;
	const struct sample_context context = {.process = step->thread->process,
					       .time = step->sample.time,
					       .cpumode = in_kernel ? PERF_RECORD_MISC_KERNEL
								    : PERF_RECORD_MISC_USER};
	bool is_in_guest = step->sample.cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
			   step->sample.cpumode == PERF_RECORD_MISC_GUEST_USER;
	const struct mapping *mapping = is_in_guest
						? NULL
						: machine_mapping(session->machine, context.process,
								  context.cpumode, address);
	struct found_code code = {.address = address};

	if (mapping)
		code = resolver_find_code(session->resolver, &context, mapping, address, size);
	code.machine = code.machine ?: machine_of(session->header->arch);
	return code;
}
