#include "merge/merge.h"

#include "base/diag.h"
#include "merge/plan.h"
#include "stream/bpf_info.h"
#include "stream/encode.h"
#include "stream/spool.h"

struct merge_input {
	struct reader *reader;
	const struct stream_header *header;
	struct order *order;
	struct spool untimed; /* the records before `head` that wait for its turn */
	struct record head;
	uint64_t time; /* of `head`; 0 once the input has ended */
	size_t index;

	uint64_t kernel_address, default_guest_address;
	struct build_id kernel_id;
	bool needs_maps; /* counts or hardware trace, which refer to its CPU and thread maps */
};

struct merge {
	VECTOR(struct merge_input) inputs;
	struct merge_plan plan;
	struct writer *writer;
	struct buffer scratch;
	uint64_t time; /* of the last timed record written */
	size_t bytes_since_rounds;
	size_t map_owner; /* perf takes only one CPU map and one thread map */
	bool whole, failed;
};

static void note_preamble(struct merge_input *input, const struct record *record)
{
	struct mmap_record mmap;
	struct build_id_record entry;

	if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	    mmap_parse(record, &mmap) &&
	    strncmp(mmap.path, KERNEL_NAME, strlen(KERNEL_NAME)) == 0) {
		input->kernel_address = mmap.offset;
		if (mmap.build_id.size)
			input->kernel_id = mmap.build_id;
	}
	if (record_cpumode(record) == PERF_RECORD_MISC_GUEST_KERNEL &&
	    (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	    mmap_parse(record, &mmap) && mmap.pid == DEFAULT_GUEST_PID && mmap.offset)
		input->default_guest_address = mmap.offset;
	if (record->type == RECORD_BUILD_ID && build_id_parse(record, &entry) &&
	    strcmp(entry.path, KERNEL_NAME) == 0)
		input->kernel_id = entry.id;
	input->needs_maps |=
		record->type == RECORD_STAT_CONFIG || record->type == RECORD_AUXTRACE_INFO;
}

/* The merged stream has its own records of these types. */
static bool is_replaced(const struct record *record)
{
	struct span labels;

	if (record_is_bpf_feature(record))
		return false;
	return record_note(record, NOTE_LABELS, &labels) || record->type == RECORD_ATTR ||
	       record->type == RECORD_FEATURE || record->type == RECORD_TRACING_DATA ||
	       record->type == RECORD_EVENT_TYPE || record->type == RECORD_FINISHED_ROUND;
}

/* Reads up to the next timed record. */
static void read_head(struct merge_input *input, bool is_preamble)
{
	input->time = 0;
	while (order_next(input->order, &input->head) &&
	       !(input->time = record_time(&input->head))) {
		if (is_preamble)
			note_preamble(input, &input->head);
		if (is_preamble ? !is_replaced(&input->head)
				: input->head.type != RECORD_FINISHED_ROUND)
			spool_push(&input->untimed, &input->head);
	}
}

static bool differ(const char *a, const char *b)
{
	return a && b && strcmp(a, b) != 0;
}

static const char *boot_difference(const struct merge_input *a, const struct merge_input *b)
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

static int clock_of(const struct merge_input *input)
{
	const struct perf_event_attr *attr = &input->header->events.items[0]->attr;

	return attr->use_clockid ? attr->clockid : -1;
}

static bool may_merge(const struct merge_input *a, const struct merge_input *b)
{
	const char *difference = boot_difference(a, b);
	const char *obstacle =
		clock_of(a) != clock_of(b) ? "their times come from different clocks (-k)"
		: a->default_guest_address && b->default_guest_address &&
				a->default_guest_address != b->default_guest_address
			? "each has another guest's kernel, from --guestkallsyms"
		: a->needs_maps && b->needs_maps ? "both hold counter totals or hardware trace"
						 : NULL;

	if (difference)
		diag_fail(
			"%s and %s come from different machines or boots (their %s differ), so their times and "
			"processes cannot be merged; give pdump or preport several files instead",
			a->header->input, b->header->input, difference);
	else if (obstacle)
		diag_fail(
			"%s and %s cannot be merged: %s; give pdump or preport several files instead",
			a->header->input, b->header->input, obstacle);
	return !difference && !obstacle;
}

static void write_round_pair(struct merge *merge)
{
	if (!merge->bytes_since_rounds)
		return;
	encode_round_pair(&merge->scratch);
	writer_put_built(merge->writer, &merge->scratch);
	merge->bytes_since_rounds = 0;
}

static int flush_on_idle(void *context)
{
	struct merge *merge = context;

	write_round_pair(merge);
	return writer_flush_on_idle(merge->writer);
}

static void write_record(struct merge *merge, const struct merge_input *input, struct record record)
{
	if (record.type == RECORD_ATTR || record.type == RECORD_TRACING_DATA) {
		diag_fail("%s: it declares an event after its first samples, too late for a merge; "
			  "pass it through pconv first",
			  input->header->input);
		reader_stop(input->reader);
		merge->failed = true;
	}
	if (is_replaced(&record) ||
	    ((record.type == RECORD_CPU_MAP || record.type == RECORD_THREAD_MAP ||
	      record.type == RECORD_FINISHED_INIT) &&
	     input->index != merge->map_owner))
		return;
	if (merge_plan_translate(&merge->plan, input->index, &record)) {
		writer_put(merge->writer, &record);
	} else if (merge->whole && !merge->failed) {
		diag_fail("%s: a record is too large to take an event id, and is left out; "
			  "record smaller stack dumps",
			  input->header->input);
		merge->failed = true;
	}
}

static bool describes_task(const struct record *record)
{
	bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;

	return record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK ||
	       (is_mapping && record_cpumode(record) == PERF_RECORD_MISC_USER);
}

static void write_untimed(struct merge *merge, struct merge_input *input)
{
	struct buffer timed = {0};
	struct record record;

	while (spool_pop(&input->untimed, &record)) {
		const struct event *event = record_is_from_kernel(&record)
						    ? header_event_of(input->header, &record)
						    : NULL;

		record.event = event;
		if (merge->time && event && describes_task(&record)) {
			timed.size = 0;
			buffer_put_span(&timed, record_bytes(&record));
			encode_set_time(&timed, 0, event, max_u64(input->time, merge->time));
			record.data = timed.data;
			merge->bytes_since_rounds += record.size;
		} else {
			write_round_pair(merge);
		}
		write_record(merge, input, record);
	}
	buffer_free(&timed);
}

static void advance(struct merge *merge, struct merge_input *input)
{
	if (unlikely(input->untimed.count))
		write_untimed(merge, input);
	write_record(merge, input, input->head);
	merge->time = input->time;
	merge->bytes_since_rounds += input->head.size;
	if (merge->bytes_since_rounds >= ROUND_PAIR_INTERVAL)
		write_round_pair(merge);
	read_head(input, false);
	if (!input->time)
		write_untimed(merge, input);
}

static struct merge_input *earliest(struct merge *merge)
{
	struct merge_input *best = NULL;

	vector_for_each(input, &merge->inputs) {
		if (input->time && (!best || input->time < best->time))
			best = input;
	}
	return best;
}

/* A label is for a whole stream, so where the inputs' values differ it lists them all. */
static void merge_label(label_list *merged, const struct label *label, const char *input)
{
	const char *known = labels_get(merged, label->key);
	char *list = string_format(",%s,", known ?: ""),
	     *item = string_format(",%s,", label->value);
	char *value =
		known ? string_format("%s,%s", known, label->value) : string_copy(label->value);

	if (!known || !strstr(list, item)) {
		if (!labels_set(merged, span_of_string(label->key), span_of_string(value)))
			diag_fail(
				"%s: with its label %s, the merged labels pass their limits; give preport several files instead",
				input, label->key);
		else if (known)
			diag_repeated(
				"the inputs differ in the label %s, so it lists all their values; to keep them apart, give preport several files",
				label->key);
	}
	free(list);
	free(item);
	free(value);
}

/* Any input's clock dates the others' samples too, so the first reference goes ahead of them all.
 */
static void write_clock_and_labels(struct merge *merge)
{
	label_list merged = {0};
	struct buffer note = {0};

	vector_for_each(input, &merge->inputs) {
		if (header_is_dated(input->header))
			encode_clock_note(&note, SAMPLE_CLOCK,
					  *input->header->clocks[SAMPLE_CLOCK].items);
		vector_for_each(label, &input->header->labels)
			merge_label(&merged, label, input->header->input);
	}
	encode_labels_note(&note, &merged);
	writer_put_built(merge->writer, &note);
	buffer_free(&note);
	labels_free(&merged);
}

static void write_merged(struct merge *merge, const struct output *output)
{
	VECTOR(const struct stream_header *) headers = {0};

	vector_for_each(input, &merge->inputs) {
		vector_push(&headers, input->header);
		reader_on_idle(input->reader, flush_on_idle, merge);
		if (input->needs_maps)
			merge->map_owner = input->index;
	}
	merge_plan_make(&merge->plan, headers.items, headers.count);
	writer_begin(merge->writer, merge->plan.inputs.items[0].header);
	merge_plan_write_preamble(&merge->plan, merge->writer);
	write_clock_and_labels(merge);
	vector_for_each(input, &merge->inputs) {
		if (!input->time)
			write_untimed(merge, input);
	}
	for (struct merge_input *input; !output->failed && (input = earliest(merge));)
		advance(merge, input);
	write_round_pair(merge);
	vector_for_each(input, &merge->inputs) {
		merge->whole &= reader_stream_is_whole(input->reader);
		merge->failed |= order_failed(input->order) || input->untimed.failed;
	}
	writer_end(merge->writer, merge->whole && !merge->failed);
	merge_plan_free(&merge->plan);
	vector_free(&headers);
}

static void close_input(struct merge_input *input)
{
	reader_on_idle(input->reader, NULL, NULL);
	order_report(input->order);
	order_destroy(input->order);
	spool_free(&input->untimed);
}

bool merge_streams(struct reader *const *readers, size_t count, const struct order_options *options,
		   bool whole, struct writer *writer, const struct output *output)
{
	struct merge merge = {.writer = writer, .whole = whole};
	struct order_options share = {.memory = max_u64(options->memory / count, 1),
				      .ignore_rounds = options->ignore_rounds};
	bool possible = true;

	for (size_t i = 0; i < count && possible; i++) {
		struct merge_input input = {.reader = readers[i],
					    .header = reader_header(readers[i]),
					    .index = merge.inputs.count};

		input.order = order_create(&share, input.reader, NULL, NULL);
		read_head(&input, true);
		if (!input.header->events.count) {
			merge.whole = false;
			close_input(&input);
			continue;
		}
		vector_for_each(earlier, &merge.inputs)
			possible = possible && may_merge(earlier, &input);
		vector_push(&merge.inputs, input);
	}
	if (possible && merge.inputs.count)
		write_merged(&merge, output);
	vector_for_each(input, &merge.inputs)
		close_input(input);
	vector_free(&merge.inputs);
	buffer_free(&merge.scratch);
	return possible && !merge.failed;
}
