/*
 * The times of day of the open piece's records, which give it its name and its time span.
 *
 * Clock notes have no time, so they overtake the samples that they are for, and may land in an
 * earlier piece. Each piece is therefore told again of every reference that its records use.
 */
#pragma once

#include "stream/header.h"
#include "stream/time_span.h"

/* Zeroed for each piece. */
struct piece_dates {
	struct time_span span;
	struct clock_reference noted[STREAM_CLOCK_COUNT];
};

/* The time of day of a kernel record or a STAT_ROUND, or 0. */
uint64_t record_time_of_day(const struct stream_header *header, const struct record *record);
/* Appends a clock note if the piece has not yet had the one that dates this record. */
void piece_dates_note_clock(struct piece_dates *dates, const struct stream_header *header,
			    const struct record *record, struct buffer *out);
