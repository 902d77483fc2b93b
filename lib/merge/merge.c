#include "merge/merge.h"

#include "base/diag.h"
#include "merge/plan.h"
#include "stream/encode.h"
#include "stream/spool.h"

struct lane {
	struct reader *reader;
	const struct stream_header *header;
	struct order *order;
	struct spool opening; /* the records before its first timed one */
	struct record head;
	uint64_t time; /* of `head`; 0 once the lane has ended */
	size_t index;

	uint64_t kernel_address;
	struct build_id kernel_id;
	bool needs_maps; /* counts or hardware trace, which refer to its CPU and thread maps */
};

struct merge {
	VECTOR(struct lane) lanes;
	struct merge_plan plan;
	struct writer *writer;
	struct buffer marks;
	size_t unmarked_bytes;
	size_t map_owner; /* perf takes only one CPU map and one thread map */
	bool whole, failed;
};

static void note_opening(struct lane *lane, const struct record *record)
{
	struct mmap_record mmap;
	struct build_id_record entry;

	if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	    mmap_parse(record, &mmap) &&
	    strncmp(mmap.path, KERNEL_NAME, strlen(KERNEL_NAME)) == 0) {
		lane->kernel_address = mmap.offset;
		if (mmap.build_id.size)
			lane->kernel_id = mmap.build_id;
	}
	if (record->type == RECORD_BUILD_ID && build_id_parse(record, &entry) &&
	    strcmp(entry.path, KERNEL_NAME) == 0)
		lane->kernel_id = entry.id;
	lane->needs_maps |=
		record->type == RECORD_STAT_CONFIG || record->type == RECORD_AUXTRACE_INFO;
}

/* The plan writes these anew. */
static bool is_in_preamble(const struct record *record)
{
	return record->type == RECORD_ATTR || record->type == RECORD_FEATURE ||
	       record->type == RECORD_TRACING_DATA || record->type == RECORD_EVENT_TYPE ||
	       record->type == RECORD_FINISHED_ROUND;
}

static void read_opening(struct lane *lane)
{
	while (order_next(lane->order, &lane->head) && !(lane->time = record_time(&lane->head))) {
		note_opening(lane, &lane->head);
		if (!is_in_preamble(&lane->head))
			spool_push(&lane->opening, &lane->head);
	}
}

static bool differ(const char *a, const char *b)
{
	return a && b && strcmp(a, b) != 0;
}

static const char *sign_of_other_boot(const struct lane *a, const struct lane *b)
{
	if (differ(a->header->arch, b->header->arch) ||
	    a->header->foreign_byte_order != b->header->foreign_byte_order)
		return "architectures";
	if (differ(a->header->os_release, b->header->os_release) ||
	    (a->kernel_id.size && b->kernel_id.size &&
	     !build_id_equal(&a->kernel_id, &b->kernel_id)))
		return "kernels";
	if (differ(a->header->hostname, b->header->hostname))
		return "host names";
	if (differ(a->header->boot_id, b->header->boot_id))
		return "boot ids";
	if (a->kernel_address && b->kernel_address && a->kernel_address != b->kernel_address)
		return "kernel addresses";
	return NULL;
}

static int clock_of(const struct lane *lane)
{
	const struct perf_event_attr *attr = &lane->header->events.items[0]->attr;

	return attr->use_clockid ? attr->clockid : -1;
}

static bool may_merge(const struct lane *a, const struct lane *b)
{
	const char *sign = sign_of_other_boot(a, b);
	const char *obstacle =
		clock_of(a) != clock_of(b)       ? "their times come from different clocks (-k)"
		: a->needs_maps && b->needs_maps ? "both hold counter totals or hardware trace"
						 : NULL;

	if (sign)
		diag_fail(
			"%s and %s come from different machines or boots (their %s differ), so their times and "
			"processes cannot be merged; give pdump or preport several files instead",
			a->header->input, b->header->input, sign);
	else if (obstacle)
		diag_fail(
			"%s and %s cannot be merged: %s; give pdump or preport several files instead",
			a->header->input, b->header->input, obstacle);
	return !sign && !obstacle;
}

static void write_marks(struct merge *merge)
{
	if (!merge->unmarked_bytes)
		return;
	encode_round_pair(&merge->marks);
	writer_put_built(merge->writer, &merge->marks);
	merge->unmarked_bytes = 0;
}

static int flush_on_idle(void *context)
{
	struct merge *merge = context;

	write_marks(merge);
	return writer_flush_on_idle(merge->writer);
}

static void write_record(struct merge *merge, const struct lane *lane, struct record record)
{
	if (record.type == RECORD_ATTR || record.type == RECORD_TRACING_DATA) {
		diag_fail("%s: it declares an event after its first samples, too late for a merge; "
			  "pass it through pconv first",
			  lane->header->input);
		reader_stop(lane->reader);
		merge->failed = true;
	}
	if (is_in_preamble(&record) ||
	    ((record.type == RECORD_CPU_MAP || record.type == RECORD_THREAD_MAP ||
	      record.type == RECORD_FINISHED_INIT) &&
	     lane->index != merge->map_owner))
		return;
	if (merge_plan_translate(&merge->plan, lane->index, &record)) {
		writer_put(merge->writer, &record);
	} else if (merge->whole && !merge->failed) {
		diag_fail("%s: a record is too large to take an event id, and is left out; "
			  "record smaller stack dumps",
			  lane->header->input);
		merge->failed = true;
	}
}

/* They overtake whatever the next stage has queued, so that must be released first. */
static void write_opening(struct merge *merge, struct lane *lane)
{
	struct record record;

	write_marks(merge);
	while (spool_pop(&lane->opening, &record)) {
		record.event = record_is_from_kernel(&record)
				       ? header_event_of(lane->header, &record)
				       : NULL;
		write_record(merge, lane, record);
	}
}

static void advance(struct merge *merge, struct lane *lane)
{
	if (lane->opening.count)
		write_opening(merge, lane);
	write_record(merge, lane, lane->head);
	merge->unmarked_bytes += lane->head.size;
	if (merge->unmarked_bytes >= ROUND_PAIR_INTERVAL)
		write_marks(merge);
	lane->time = 0;
	while (order_next(lane->order, &lane->head) && !(lane->time = record_time(&lane->head)))
		write_record(merge, lane, lane->head);
}

static struct lane *earliest(struct merge *merge)
{
	struct lane *best = NULL;

	vector_for_each(lane, &merge->lanes) {
		if (lane->time && (!best || lane->time < best->time))
			best = lane;
	}
	return best;
}

static void write_merged(struct merge *merge, const struct output *output)
{
	VECTOR(const struct stream_header *) headers = {0};

	vector_for_each(lane, &merge->lanes) {
		vector_push(&headers, lane->header);
		reader_on_idle(lane->reader, flush_on_idle, merge);
		if (lane->needs_maps)
			merge->map_owner = lane->index;
	}
	merge_plan_make(&merge->plan, headers.items, headers.count);
	writer_begin(merge->writer, merge->plan.inputs.items[0].header);
	merge_plan_write_preamble(&merge->plan, merge->writer);
	vector_for_each(lane, &merge->lanes) {
		if (!lane->time)
			write_opening(merge, lane);
	}
	for (struct lane *lane; !output->failed && (lane = earliest(merge));)
		advance(merge, lane);
	write_marks(merge);
	vector_for_each(lane, &merge->lanes) {
		merge->whole &= reader_stream_is_whole(lane->reader);
		merge->failed |= order_failed(lane->order) || lane->opening.failed;
	}
	writer_end(merge->writer, merge->whole && !merge->failed);
	merge_plan_free(&merge->plan);
	vector_free(&headers);
}

static void close_lane(struct lane *lane)
{
	reader_on_idle(lane->reader, NULL, NULL);
	order_report(lane->order);
	order_destroy(lane->order);
	spool_free(&lane->opening);
}

bool merge_streams(struct reader *const *readers, size_t count, const struct order_options *options,
		   bool whole, struct writer *writer, const struct output *output)
{
	struct merge merge = {.writer = writer, .whole = whole};
	struct order_options share = {max_u64(options->memory / count, 1), options->ignore_rounds};
	bool possible = true;

	for (size_t i = 0; i < count && possible; i++) {
		struct lane lane = {.reader = readers[i],
				    .header = reader_header(readers[i]),
				    .index = merge.lanes.count};

		lane.order = order_create(&share, lane.header, order_read_reader, lane.reader);
		read_opening(&lane);
		if (!lane.header->events.count) {
			merge.whole = false;
			close_lane(&lane);
			continue;
		}
		vector_for_each(earlier, &merge.lanes)
			possible = possible && may_merge(earlier, &lane);
		vector_push(&merge.lanes, lane);
	}
	if (possible && merge.lanes.count)
		write_merged(&merge, output);
	vector_for_each(lane, &merge.lanes)
		close_lane(lane);
	vector_free(&merge.lanes);
	buffer_free(&merge.marks);
	return possible && !merge.failed;
}
