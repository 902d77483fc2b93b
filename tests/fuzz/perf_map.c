/* A perf-PID.map file, read in two pieces as if it grew. */
#include <stdlib.h>

#include "base/diag.h"
#include "sym/jit/code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_same(const struct jit_code *a, const struct jit_code *b, uint64_t address)
{
	const struct jit_function *first = jit_code_find(a, address, 0, UINT64_MAX).function;
	const struct jit_function *second = jit_code_find(b, address, 0, UINT64_MAX).function;

	if (!first != !second)
		abort();
	if (first &&
	    (strcmp(first->name, second->name) != 0 || address - first->start >= first->size))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_code whole = {0}, grown = {0};

	diag_init("fuzz", VERBOSITY_SILENT);
	if (size >= JIT_WINDOW)
		return 0;

	uint64_t used = jit_parse_map(&whole, span_of(data, size));
	uint64_t first = jit_parse_map(&grown, span_of(data, size / 2));

	if (first + jit_parse_map(&grown, span_of(data + first, size - first)) != used ||
	    whole.count != grown.count)
		abort();
	for (uint64_t address = 0; address < 0x4000; address += 0x7f)
		check_same(&whole, &grown, address);
	jit_parse_map_line(&whole, span_of(data + used, size - used));
	jit_code_free(&whole);
	jit_code_free(&grown);
	return 0;
}
