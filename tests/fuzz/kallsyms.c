/* A kallsyms file. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "sym/kernel/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(const struct kallsyms *table, const char *module, uint64_t address)
{
	struct lookup_result result = {0};

	kallsyms_find(table, module, address, false, &result);
	if (result.symbol && (!*result.symbol || result.offset >= result.size))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("kallsyms", 0);
	struct kallsyms table = {0};

	diag_init("fuzz", VERBOSITY_SILENT);
	if (!write_all_at(fd, span_of(data, size), 0))
		abort();
	(void)kallsyms_read(&table, fd);
	(void)close(fd);
	vector_for_each(symbol, &table.core)
		look_up(&table, NULL, symbol->start + 1);
	vector_for_each(symbol, &table.modules)
		look_up(&table, "mod", symbol->start - 1);
	look_up(&table, NULL, kallsyms_address_of(&table, "_text"));
	look_up(&table, "mod", kallsyms_module_start(&table, "mod"));
	kallsyms_free(&table);
	return 0;
}
