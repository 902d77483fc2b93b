/* The part of record/synthesize.h that describes the kernel's code. */
#include <stdio.h>

#include "elf/kallsyms_line.h"
#include "record/synthesize.h"
#include "sym/kernel/describe.h"
#include "sys/procfs.h"

#define MAX_KALLSYMS_LINES 20000 /* lines; older kernels list their per-CPU variables first */

/*
 * The address of _text, or else of _stext. Both are near the top of the list, which is all that is
 * read: the kernel takes a tenth of a second to print the whole.
 */
static uint64_t find_text_start(const char **symbol)
{
	FILE *symbols = fopen(RUNNING_KALLSYMS, "re");
	uint64_t start = 0;
	char line[1024];

	*symbol = NULL;
	for (int i = 0; symbols && i < MAX_KALLSYMS_LINES && fgets(line, sizeof(line), symbols);
	     i++) {
		struct kallsyms_line parsed;

		if (!kallsyms_parse_line(line, &parsed) ||
		    (*symbol && (!start || parsed.address > start)))
			break;

		bool is_text = span_equal(parsed.name, span_of_string("_text"));

		if (is_text || span_equal(parsed.name, span_of_string("_stext"))) {
			*symbol = is_text ? "_text" : "_stext";
			start = parsed.address;
		}
		if (is_text)
			break;
	}
	if (symbols)
		(void)fclose(symbols);
	return start;
}

bool synthesize_kernel(const struct event *first, struct buffer *out)
{
	const struct kernel_description kernel = {HOST_PID, KERNEL_NAME, "", first, out};
	const char *symbol;
	uint64_t start = find_text_start(&symbol);

	describe_kernel_id(&kernel);
	if (!start)
		return false;
	describe_kernel_image(&kernel, symbol, start, UINT64_MAX);
	(void)describe_modules(&kernel, "/proc/modules");
	return true;
}
