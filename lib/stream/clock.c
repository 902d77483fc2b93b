#include "stream/clock.h"

#include "stream/encode.h"

#define CLOCK_NOTE_VERSION 1
#define CLOCK_DATA_VERSION 1
#define MOST_REFERENCES 16384

static size_t count_up_to(const clock_references *clock, uint64_t time)
{
	size_t low = 0, high = clock->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (clock->items[middle].time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void clock_add(clock_references *clock, struct clock_reference reference)
{
	if (clock->count == MOST_REFERENCES) {
		clock->count /= 2;
		memcpy(clock->items, clock->items + clock->count, clock->count * sizeof(reference));
	}

	size_t at = count_up_to(clock, reference.time);

	if (at && clock->items[at - 1].time == reference.time)
		return;
	vector_push(clock, reference);
	memmove(clock->items + at + 1, clock->items + at,
		(clock->count - 1 - at) * sizeof(reference));
	clock->items[at] = reference;
}

const struct clock_reference *clock_reference_at(const clock_references *clock, uint64_t time)
{
	return clock->count ? &clock->items[max_u64(count_up_to(clock, time), 1) - 1] : NULL;
}

bool clock_time_of_day(const clock_references *clock, uint64_t time, uint64_t *time_of_day)
{
	const struct clock_reference *reference = clock_reference_at(clock, time);

	if (!reference || !time || time >= OFF_CPU_FIRST_TIME)
		return false;

	uint64_t result = reference->time_of_day + (time - reference->time);

	if (result > INT64_MAX) /* before the epoch */
		return false;
	*time_of_day = result;
	return true;
}

void encode_clock_note(struct buffer *out, enum stream_clock clock, struct clock_reference now)
{
	struct buffer contents = {0};

	buffer_put_byte(&contents, CLOCK_NOTE_VERSION);
	buffer_put_byte(&contents, clock);
	buffer_put_varint(&contents, now.time);
	buffer_put_varint(&contents, now.time_of_day);
	encode_note(out, NOTE_CLOCK, buffer_span(&contents));
	buffer_free(&contents);
}

bool clock_read_note(clock_references clocks[STREAM_CLOCK_COUNT], struct span contents)
{
	struct cursor cursor = cursor_over(contents);

	if (cursor_u8(&cursor) != CLOCK_NOTE_VERSION)
		return !cursor.failed;

	uint8_t clock = cursor_u8(&cursor);
	struct clock_reference reference = {.time = cursor_varint(&cursor)};

	reference.time_of_day = cursor_varint(&cursor);
	if (!cursor.failed && clock < STREAM_CLOCK_COUNT)
		clock_add(&clocks[clock], reference);
	return !cursor.failed;
}

bool clock_read_feature(clock_references *clock, struct span clock_data)
{
	struct cursor cursor = cursor_over(clock_data);

	if (cursor_u32(&cursor) != CLOCK_DATA_VERSION)
		return !cursor.failed;
	cursor_skip(&cursor, sizeof(uint32_t)); /* the clock's id */

	struct clock_reference reference = {.time_of_day = cursor_u64(&cursor)};

	reference.time = cursor_u64(&cursor);
	if (!cursor.failed)
		clock_add(clock, reference);
	return !cursor.failed;
}
