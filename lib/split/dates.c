#include "split/dates.h"

#include "stream/sample.h"

static enum stream_clock clock_of(const struct record *record)
{
	return record->type == RECORD_STAT_ROUND ? ROUND_CLOCK : SAMPLE_CLOCK;
}

static uint64_t time_of(const struct record *record)
{
	struct cursor body = record_body(record);

	if (record->type != RECORD_STAT_ROUND)
		return record_time(record);
	cursor_skip(&body, sizeof(uint64_t));
	return cursor_u64(&body);
}

uint64_t record_time_of_day(const struct stream_header *header, const struct record *record)
{
	uint64_t time_of_day = 0;

	(void)clock_time_of_day(&header->clocks[clock_of(record)], time_of(record), &time_of_day);
	return time_of_day;
}

void piece_dates_note_clock(struct piece_dates *dates, const struct stream_header *header,
			    const struct record *record, struct buffer *out)
{
	enum stream_clock clock = clock_of(record);
	const struct clock_reference *used =
		clock_reference_at(&header->clocks[clock], time_of(record));

	if (used && memcmp(used, &dates->noted[clock], sizeof(*used)) != 0) {
		dates->noted[clock] = *used;
		encode_clock_note(out, clock, *used);
	}
}
