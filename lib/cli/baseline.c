#include "cli/baseline.h"

#include <glob.h>
#include <unistd.h>

const char *cli_baseline(void *list, const char *argument)
{
	strlist *paths = list;
	glob_t found = {0};

	/* What matches nothing is kept as it is, for the reader to report. */
	if (access(argument, F_OK) == 0 || glob(argument, 0, NULL, &found) != 0)
		vector_push(paths, string_copy(argument));
	for (size_t i = 0; i < found.gl_pathc; i++)
		vector_push(paths, string_copy(found.gl_pathv[i]));
	globfree(&found);
	return NULL;
}

static bool has_standard_input(char *const *paths, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(paths[i], "-"))
			return true;
	}
	return false;
}

static size_t shared_length(const char *a, const char *b)
{
	size_t length = 0;

	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

/*
 * The shell turns "--baseline old-* new-*" into one baseline and many operands. The sign of it is a
 * first operand whose path is more like the baseline's than like the last operand's.
 */
void cli_check_baseline(const strlist *baseline, const struct cli_arguments *arguments)
{
	const cli_list *operands = &arguments->operands;

	if (has_standard_input(baseline->items, baseline->count) &&
	    (!operands->count || has_standard_input(operands->items, operands->count)))
		cli_usage_error("the baseline and the input cannot both be standard input");
	if (!baseline->count || operands->count < 2)
		return;

	const char *first = operands->items[0], *last = operands->items[operands->count - 1];
	const char *old = baseline->items[baseline->count - 1];

	if (shared_length(first, old) > shared_length(first, last))
		diag_alert("%s counts as input, but lies beside the baseline %s; for a baseline of "
			   "several files, quote the glob, name their folder or repeat --baseline",
			   first, old);
}
