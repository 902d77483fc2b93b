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

void format_tune_session(const struct format_entry *entry, const struct format_options *options,
			 struct session_options *session)
{
	if (entry->wants_lines) {
		session->names.lines = true;
		return;
	}
	session->names.whole_functions = true;
	session->names.inlines &= !options->hide_call_graph;
	session->inlines_only_in_stacks = true;
}
