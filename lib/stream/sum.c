#include "stream/sum.h"

#include <math.h>

/* The magic and the version. A tracepoint that opened so would have an id above 29,000. */
static const uint8_t opening[] = {0xb7, 's', 'm', 1};

bool sum_parse(struct span raw, struct sample_sum *sum)
{
	struct cursor cursor = cursor_swapped(raw, HOST_IS_BIG_ENDIAN);
	struct span start = cursor_bytes(&cursor, sizeof(opening));
	struct sample_sum found = {.count = cursor_u64(&cursor)};

	store_u64(&found.period_squares, cursor_u64(&cursor));
	if (raw.size != SUM_RAW_SIZE || !span_equal(start, span_of(opening, sizeof(opening))) ||
	    !found.count || !isfinite(found.period_squares) || found.period_squares < 0)
		return false;
	*sum = found;
	return true;
}

void sum_encode(struct buffer *raw, struct sample_sum sum)
{
	buffer_put(raw, opening, sizeof(opening));
	buffer_put_ordered(raw, sum.count, 8, false);
	buffer_put_ordered(raw, load_u64(&sum.period_squares), 8, false);
}
