#include "auxtrace/ptt_entry.h"

#include <endian.h>

#define MARKER 0xfffff800

static uint32_t next_word(struct cursor *trace)
{
	return le32toh(cursor_u32(trace));
}

bool ptt_is_long(struct span payload)
{
	struct cursor trace = cursor_over(payload);

	return (next_word(&trace) & MARKER) == MARKER;
}

bool ptt_entry_next(struct cursor *trace, bool is_long, struct ptt_entry *entry)
{
	*entry = (struct ptt_entry){.is_long = is_long};
	if (is_long) {
		cursor_skip(trace, sizeof(uint32_t));
		entry->prefix = next_word(trace);
	}
	for (size_t i = 0; i < ARRAY_SIZE(entry->header); i++)
		entry->header[i] = next_word(trace);
	if (is_long) {
		cursor_skip(trace, sizeof(uint32_t));
		entry->time = next_word(trace);
	} else {
		uint32_t summary = entry->header[0];

		entry->format = summary >> 30;
		entry->type = summary >> 25 & 31;
		entry->t9 = summary >> 24 & 1;
		entry->t8 = summary >> 23 & 1;
		entry->th = summary >> 22 & 1;
		entry->so = summary >> 21 & 1;
		entry->length = summary >> 11 & 0x3ff;
		entry->time = summary & 0x7ff;
	}
	return !trace->failed;
}
