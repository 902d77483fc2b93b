#include "report/views.h"

#include "base/diag.h"
#include "base/text.h"

#define SUGGESTIONS 3

const struct view views[] = {
	{.fill = hottest_fill},
	{"callers", "SYMBOL", "show who calls SYMBOL", callers_fill, callers_check,
	 .heading = "Callers of", .needs_stacks = true},
	{"annotate", "SYMBOL", "show SYMBOL by source line", annotate_fill, annotate_check,
	 .heading = "Lines of", .needs.locations.lines = true},
	{"baseline", "FILE", "compare with this recording, by name", diff_fill, diff_check,
	 .default_order = "sym", .needs.locations.join_clones = true, .has_baseline = true},
	{0},
};

static void report_missing_symbol(const struct locations *locations, const char *symbol)
{
	struct buffer hint = {0};
	unsigned found = 0;

	for (uint32_t i = 0; i < locations->functions.keys.count && found < SUGGESTIONS; i++) {
		const char *name = string_at(locations, function_at(locations, i)->name);

		if (strcasestr(name, symbol))
			text_format(&hint, "%s%.200s", found++ ? " or " : "did you mean ", name);
	}
	diag_fail("no sample is in a function named %s; %s%s", symbol,
		  found ? buffer_string(&hint)
			: "see the names with --sort sym, and add --inline for inlined ones",
		  found ? "?" : "");
	buffer_free(&hint);
}

bool view_check_symbol(const struct profile *profile, const char *symbol, bool needs_line)
{
	const struct locations *locations = &profile->locations;
	uint32_t name = locations_find_name(locations, symbol);
	bool found = false;

	for (uint32_t i = 0; i < locations->table.keys.count; i++) {
		const struct location *location = location_at(locations, i);

		for (uint32_t j = 0; j < location->frame_count; j++) {
			if (function_at(locations, location->frames[j].function)->name != name)
				continue;
			if (!needs_line || location->frames[j].file)
				return true;
			found = true;
		}
	}
	if (found)
		diag_fail("%s has no source lines; build it with -g, or install its debug file",
			  symbol);
	else
		report_missing_symbol(locations, symbol);
	return false;
}
