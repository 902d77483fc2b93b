#include "formats/format.h"

static const struct format_entry catalog[] = {
	{.name = "json", .create = json_format_create, .output_kind = OUTPUT_TEXT},
	{.name = "folded", .create = folded_format_create, .output_kind = OUTPUT_TEXT},
	{.name = "flame", .create = flame_format_create, .output_kind = OUTPUT_TEXT},
	{.name = "pprof",
	 .create = pprof_format_create,
	 .output_kind = OUTPUT_BINARY,
	 .wants_lines = true},
	{.name = "trace", .create = trace_format_create, .output_kind = OUTPUT_TEXT},
};

const struct format_entry *format_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(catalog); i++) {
		if (!strcmp(catalog[i].name, name))
			return &catalog[i];
	}
	return NULL;
}
