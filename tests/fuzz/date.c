/* The times of --since and --until, on a line each, and the notes of clocks and labels. */
#include "base/date.h"
#include "stream/clock.h"
#include "stream/labels.h"

#define NOW (1792888200 * NS_PER_SECOND) /* half an hour before Europe's clocks go back */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_range(struct span bytes)
{
	char *since = memory_copy(bytes), *until = strchr(since, '\n'), text[DATE_TEXT_SIZE];

	if (until)
		*until++ = '\0';

	struct time_range range = {.since_text = since, .until_text = until};

	if (!time_range_resolve(&range, NOW) && range.since < 2 * NOW) {
		struct time_range again = {.since_text = date_text(range.since, 9, text)};

		if (time_range_resolve(&again, NOW) || again.since != range.since)
			abort();
	}
	free(since);
}

static void read_notes(struct span bytes)
{
	clock_references clocks[STREAM_CLOCK_COUNT] = {{0}};
	label_list labels = {0};

	(void)clock_read_note(clocks, bytes);
	(void)clock_read_feature(&clocks[SAMPLE_CLOCK], bytes);
	(void)labels_read_note(&labels, bytes);
	labels_free(&labels);
	for (int i = 0; i < STREAM_CLOCK_COUNT; i++)
		vector_free(&clocks[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1) != 0)
		abort();
	read_range(span_of(data, size));
	read_notes(span_of(data, size));
	return 0;
}
