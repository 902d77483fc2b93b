/* A jitdump, read in two pieces as if it grew. */
#include <stdlib.h>

#include "base/diag.h"
#include "sym/jit/code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t slacks[] = {0, 10, UINT64_MAX};
	struct jit_code code = {0};

	diag_init("fuzz", VERBOSITY_SILENT);

	uint64_t used = jit_parse_dump(&code, span_of(data, size / 2));

	if (used < size)
		(void)jit_parse_dump(&code, span_of(data + used, size - used));
	for (uint64_t address = 0; address < 0x4000; address += 0x7f) {
		uint64_t slack = slacks[address % ARRAY_SIZE(slacks)], time = address % 400;
		const struct jit_function *found =
			jit_code_find(&code, address, time, slack).function;

		if (found && (!*found->name || address - found->start >= found->size ||
			      (!slack && found->time > time)))
			abort();
	}
	jit_code_free(&code);
	return 0;
}
