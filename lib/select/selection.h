/*
 * Which samples the user asked for, and the selector that decides it for each sample.
 *
 * A sample is selected if it matches one item of every list that was given. An empty list was not
 * given, so a zeroed selection takes everything. Names are matched once for each event, thread name
 * and place, not once for each sample.
 */
#pragma once

#include "base/date.h"
#include "select/lists.h"
#include "stream/labels.h"
#include "stream/sample.h"
#include "sym/resolver.h"

struct selection {
	number_ranges pids, tids, cpus, times;
	struct time_range when; /* --since and --until */
	label_list labels;      /* the stream must have them all */
	struct name_list comms;
	struct name_list dsos, symbols; /* any frame of the stack may match */
	/* "cycles" also matches "cycles:u", and "sched_switch" matches "sched:sched_switch". */
	struct name_list events;
	/* Samples of these events start and stop the selection, and are left out themselves. */
	struct name_list switch_on, switch_off;
	bool show_on_off; /* do not leave them out */
	bool invert;
};

/* Whether anything but the sample's event is asked about. */
bool selection_tests_samples(const struct selection *selection);
/* Whether it asks about threads' names or about code, which are known only in time order. */
bool selection_needs_order(const struct selection *selection);
void selection_free(struct selection *selection);

struct selector {
	const struct selection *selection;
	bool is_active, tests_samples, tests_frames;
	bool switched_off;
	bool fields_checked, field_missing, has_labels; /* in the current stream */
	bool labels_were_found;                         /* in any */
	VECTOR(uint8_t) events;                         /* verdicts, by index */
	VECTOR(uint8_t) places;                         /* verdicts, by id */
	uint64_t comm_version; /* of the last thread name that was matched */
	bool comm_matches;
	struct intern unversioned; /* the names of the symbols that were given with a version */
	struct intern event_names; /* of all streams so far */
	unsigned matched_lists;    /* which lists of events have matched one of those */
};

void selector_init(struct selector *selector, const struct selection *selection);
void selector_free(struct selector *selector);
void selector_begin_stream(struct selector *selector);
void selector_end_stream(struct selector *selector, const struct stream_header *header);
/* Call this when the events may have been renamed. */
void selector_forget_events(struct selector *selector);
/* Reports each list that matched no event of any stream: as a failure, or else as a warning. */
void selector_report(const struct selector *selector, bool as_failure);

/* None of these applies `invert`. The first reports a field that the stream's samples lack. */
bool selector_matches_sample(struct selector *selector, const struct stream_header *header,
			     const struct sample *sample, const struct thread *thread);
/* Whether a time on one of the stream's clocks is within --since and --until. */
bool selector_matches_time(struct selector *selector, const struct stream_header *header,
			   enum stream_clock clock, uint64_t time);
bool selector_matches_frames(struct selector *selector, const struct frame *frames, size_t count);
bool selector_matches_event(struct selector *selector, const struct event *event);
/* Takes the event of each sample that matched so far, in order. False while switched off. */
bool selector_passes_switches(struct selector *selector, const struct event *event);
