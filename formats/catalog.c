#include "formats/format.h"

static const struct format_entry catalog[] = {
	{.name = "json", .create = json_format_create, .output_kind = OUTPUT_TEXT},
};

const struct format_entry *format_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(catalog); i++) {
		if (!strcmp(catalog[i].name, name))
			return &catalog[i];
	}
	return NULL;
}
