#include "stream/dense/tables.h"

struct dense_tables *dense_tables_start(struct dense_table_sets *sets)
{
	struct dense_tables *tables = sets->items;
	size_t unused = 0;

	for (size_t i = DENSE_TABLE_SETS; i--;) {
		if (!sets->items[i].newest_reference) {
			tables = &sets->items[i];
			unused++;
		}
	}
	tables->shapes.count = tables->clocks.count = tables->pages.count = 0;
	tables->addresses.count = tables->chains.count = tables->payloads.count = 0;
	tables->strings.size = 0;
	tables->time = tables->shape = 0;
	tables->makes_references = sets->allows_references && unused > 1;
	return tables;
}

void dense_tables_release(struct dense_table_sets *sets, uint64_t time)
{
	for (size_t i = 0; i < DENSE_TABLE_SETS; i++) {
		if (sets->items[i].newest_reference <= time)
			sets->items[i].newest_reference = 0;
	}
}

void dense_tables_free(struct dense_table_sets *sets)
{
	for (struct dense_tables *tables = sets->items; tables < sets->items + DENSE_TABLE_SETS;
	     tables++) {
		vector_free(&tables->shapes);
		vector_free(&tables->clocks);
		vector_free(&tables->pages);
		vector_free(&tables->addresses);
		vector_free(&tables->chains);
		vector_free(&tables->payloads);
		buffer_free(&tables->strings);
	}
}
