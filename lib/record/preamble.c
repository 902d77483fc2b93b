#include "record/preamble.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "record/synthesize.h"
#include "stream/feature.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"
#define MAX_COMMAND_LINE (32 * KIB)

static bool add_event(struct record_preamble *preamble, struct record_plan *plan, size_t index,
		      const struct counters *counters)
{
	struct planned_event *planned = &plan->events.items[index];
	const struct evsel *evsel = planned_evsel(planned);
	struct perf_event_attr attr = plan_visible_attr(plan, index);
	struct stream_header *header = &preamble->header;
	VECTOR(uint64_t) ids = {0};
	struct buffer records = {0};
	struct record record;
	size_t place = header->events.count;
	bool fits = true;

	vector_for_each(counter, &counters->all) {
		if (counter->planned == planned)
			vector_push(&ids, counter->id);
	}
	vector_for_each(counter, &counters->all) {
		if (index == plan->side_band &&
		    counter->planned == plan->events.items + plan->visible_count)
			vector_push(&ids, counter->id);
	}
	if (preamble->settings->sampling.counting)
		attr.sample_type = 0; /* or perf script would expect samples */
	if (!attr.size || attr.size > sizeof(attr))
		attr.size = sizeof(attr);
	if (encode_attr(&records, span_of(&attr, attr.size), ids.items, ids.count) < ids.count)
		preamble->folds_ids = true;
	header->last_attr_was_full = false;
	for (struct span rest = buffer_span(&records); fits && record_next(&rest, &record);)
		fits = header_apply(header, &record) == HEADER_OK;
	vector_free(&ids);
	buffer_free(&records);
	if (!fits) {
		diag_fail("%s: there are more events or threads than a stream can describe",
			  evsel->name);
		return false;
	}
	if (header->events.count != place + 1)
		return true;

	struct event *event = header->events.items[place];

	event_rename(event, span_of_string(evsel->name));
	if (evsel->unit)
		event->unit = string_copy(evsel->unit);
	event->scale = evsel->scale;
	planned->event = event;
	if (evsel->leader >= 0)
		event->leader = plan->events.items[evsel->leader].event;
	return true;
}

/* Its samples are copies of the off-CPU event's, so it needs an id but no counter. */
static bool add_runqueue_event(struct record_preamble *preamble, const struct event *off_cpu)
{
	struct stream_header *header = &preamble->header;
	struct perf_event_attr attr = off_cpu->attr;
	uint64_t id =
		off_cpu->ids.items[0] + (1ULL << 48); /* the kernel counts its ids up from 1 */
	struct buffer bytes = {0};
	struct record record;

	attr.context_switch = 0;
	(void)encode_attr(&bytes, span_of(&attr, attr.size), &id, 1);
	header->last_attr_was_full = false;

	struct span rest = buffer_span(&bytes);
	bool fits = record_next(&rest, &record) && header_apply(header, &record) == HEADER_OK;

	buffer_free(&bytes);
	if (!fits) {
		diag_fail("--wall: there are more events or threads than a stream can describe");
		return false;
	}

	struct event *event = header->events.items[header->events.count - 1];

	event_rename(event, span_of_string(RUNQUEUE_EVENT_NAME));
	preamble->runqueue = event;
	return true;
}

static bool samples_kernel(const struct record_preamble *preamble)
{
	vector_for_each(event, &preamble->header.events) {
		if (!(*event)->attr.exclude_kernel)
			return !preamble->settings->sampling.counting;
	}
	return false;
}

bool record_preamble_prepare(struct record_preamble *preamble, struct record_plan *plan,
			     const struct counters *counters, const struct settings *settings)
{
	preamble->settings = settings;
	/* In a pipe, stock perf unwinds stack dumps only if the first event has them. */
	if (plan->off_cpu >= 0 && !add_event(preamble, plan, (size_t)plan->off_cpu, counters))
		return false;
	for (size_t i = 0; i < plan->visible_count; i++) {
		if ((int)i != plan->off_cpu && !add_event(preamble, plan, i, counters))
			return false;
	}
	if (settings->wall &&
	    !add_runqueue_event(preamble, plan->events.items[plan->off_cpu].event))
		return false;
	for (size_t i = plan->visible_count; i < plan->events.count; i++)
		plan->events.items[i].event = plan->events.items[plan->side_band].event;
	/* Such samples hold running totals, which readers subtract for each id separately. */
	vector_for_each(event, &preamble->header.events) {
		if (event_has(*event, PERF_SAMPLE_READ))
			preamble->folds_ids = false;
	}
	if (samples_kernel(preamble) && !settings->no_bpf_events)
		preamble->bpf = bpf_scan_start(preamble->header.events.items[0]);
	/* Counts need no tracing data, and perf stat report cannot read it. */
	return settings->sampling.counting ||
	       (evlist_tracing_data(&plan->user_list, &preamble->tracing_data) &&
		synthesize_guests(&settings->guests, preamble->header.events.items[0],
				  &preamble->notes));
}

void record_preamble_free(struct record_preamble *preamble)
{
	header_free(&preamble->header);
	buffer_free(&preamble->tracing_data);
	buffer_free(&preamble->notes);
}

static size_t size_of_fields(const struct event *event, uint64_t fields)
{
	return sizeof(uint64_t) * (size_t)__builtin_popcountll(event->attr.sample_type & fields);
}

void record_set_id(const struct record *record, uint8_t *data, uint64_t id)
{
	const struct event *event = record->event;
	uint8_t *body = data + RECORD_HEADER_SIZE, *last = data + record->size - sizeof(id);

	if (record->type == PERF_RECORD_SAMPLE) {
		uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				  PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;

		if (event_has(event, PERF_SAMPLE_IDENTIFIER))
			store_u64(body, id);
		if (event_has(event, PERF_SAMPLE_ID))
			store_u64(body + size_of_fields(event, before), id);
		return;
	}
	if (record->type == PERF_RECORD_LOST)
		store_u64(body, id);
	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		store_u64(body + sizeof(uint64_t), id);
	if (!event->attr.sample_id_all)
		return;

	uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

	if (event_has(event, PERF_SAMPLE_IDENTIFIER))
		store_u64(last, id);
	if (event_has(event, PERF_SAMPLE_ID))
		store_u64(last - size_of_fields(event, after), id);
}

/* Returns whether each event fitted in one ATTR, so that stock perf numbers them as we do. */
static bool write_attrs(const struct record_preamble *preamble, struct writer *writer)
{
	struct buffer records = {0}, updates = {0};
	bool one_each = true;

	vector_for_each(item, &preamble->header.events) {
		const struct event *event = *item;
		size_t count =
			preamble->folds_ids ? min_u64(event->ids.count, 1) : event->ids.count;
		size_t each = encode_attr(&records, event->attr_bytes, event->ids.items, count);

		one_each = one_each && each >= count;
		for (size_t i = 0; i < count; i += each) {
			uint64_t id = event->ids.items[i];

			encode_event_update(&updates, UPDATE_NAME, id, span_of_string(event->name));
			if (event->unit)
				encode_event_update(&updates, UPDATE_UNIT, id,
						    span_of_string(event->unit));
			if (event->scale)
				encode_event_update(&updates, UPDATE_SCALE, id,
						    span_of(&event->scale, sizeof(event->scale)));
		}
	}
	writer_put_built(writer, &records);
	writer_put_built(writer, &updates);
	buffer_free(&records);
	buffer_free(&updates);
	return one_each;
}

struct features {
	struct writer *writer;
	struct buffer contents, storage, text;
};

/* Writes the feature that was built in `contents`, and empties the buffer. */
static void put_feature(struct features *features, enum feature id)
{
	struct record record =
		encode_feature(&features->storage, id, buffer_span(&features->contents));

	writer_put(features->writer, &record);
	features->contents.size = 0;
}

static void put_text(struct features *features, enum feature id, const char *text)
{
	if (!text)
		return;
	feature_put_string(&features->contents, span_of(text, strcspn(text, "\n")));
	put_feature(features, id);
}

/* Only the first CPU's entry is read, since the kernel is slow to print hundreds. */
static const char *cpu_model(char *text, size_t size)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	const char *model = NULL;

	while (file && !model && fgets(text, (int)size, file) && *text != '\n') {
		if (!strncmp(text, "model name", 10) && (model = strstr(text, ": ")))
			model += 2;
	}
	if (file)
		(void)fclose(file);
	return model;
}

static void put_machine(struct features *features)
{
	struct utsname names;
	char line[256];

	if (uname(&names) == 0) {
		put_text(features, FEATURE_HOSTNAME, names.nodename);
		put_text(features, FEATURE_OSRELEASE, names.release);
		put_text(features, FEATURE_ARCH, names.machine);
	}
	put_text(features, FEATURE_VERSION, "perfpipe " PERFPIPE_VERSION);
	buffer_put_u32(&features->contents, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
	buffer_put_u32(&features->contents, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
	put_feature(features, FEATURE_NRCPUS);
	put_text(features, FEATURE_CPUDESC, cpu_model(line, sizeof(line)));
	buffer_put_u64(&features->contents,
		       (uint64_t)sysconf(_SC_PHYS_PAGES) * ((uint64_t)sysconf(_SC_PAGESIZE) / KIB));
	put_feature(features, FEATURE_TOTAL_MEM);
	put_text(features, FEATURE_BOOT_ID,
		 fs_read(&features->text, "/proc/sys/kernel/random/boot_id"));
}

static void put_command_line(struct features *features, char *const *words)
{
	struct buffer *contents = &features->contents;
	uint32_t count = 0;

	buffer_put_u32(contents, 0);
	for (; words[count] && contents->size + strlen(words[count]) < MAX_COMMAND_LINE; count++)
		feature_put_string(contents, span_of_string(words[count]));
	store_u32(contents->data, count);
	put_feature(features, FEATURE_CMDLINE);
}

static void put_pmus(struct features *features)
{
	strlist names = fs_list(AT_FDCWD, PMU_DIRECTORY, "*");
	struct buffer *contents = &features->contents;
	uint32_t count = 0;

	if (!names.count)
		return;
	buffer_put_u32(contents, 0);
	vector_for_each(name, &names) {
		const char *type = fs_read(&features->text, PMU_DIRECTORY "/%s/type", *name);

		if (!type)
			continue;
		buffer_put_u32(contents, (uint32_t)strtoul(type, NULL, 10));
		feature_put_string(contents, span_of_string(*name));
		count++;
	}
	strlist_free(&names);
	store_u32(contents->data, count);
	put_feature(features, FEATURE_PMU_MAPPINGS);
}

/* Reads both clocks together, so that a reader can turn sample times into the time of day. */
static void put_clock(struct features *features, clockid_t clock)
{
	struct timespec resolution, wall, now;

	if (clock_getres(clock, &resolution) || clock_gettime(CLOCK_REALTIME, &wall) ||
	    clock_gettime(clock, &now))
		return;
	buffer_put_u64(&features->contents, timespec_ns(resolution));
	put_feature(features, FEATURE_CLOCKID);
	buffer_put_u32(&features->contents, 1); /* the version */
	buffer_put_u32(&features->contents, (uint32_t)clock);
	buffer_put_u64(&features->contents, timespec_ns(wall));
	buffer_put_u64(&features->contents, timespec_ns(now));
	put_feature(features, FEATURE_CLOCK_DATA);
}

static void write_features(const struct record_preamble *preamble, struct writer *writer,
			   bool one_each)
{
	const struct sampling *sampling = &preamble->settings->sampling;
	struct event *const *events = preamble->header.events.items;
	size_t count = preamble->header.events.count;
	struct features features = {.writer = writer};

	put_machine(&features);
	put_command_line(&features, preamble->settings->command_line);
	put_pmus(&features);
	if (one_each && !preamble->folds_ids) {
		feature_put_event_desc(&features.contents, events, count);
		put_feature(&features, FEATURE_EVENT_DESC);
	}
	if (one_each)
		feature_put_group_desc(&features.contents, events, count);
	if (features.contents.size)
		put_feature(&features, FEATURE_GROUP_DESC);
	if (sampling->branch_filter)
		put_feature(&features, FEATURE_BRANCH_STACK);
	if (sampling->counting)
		put_feature(&features, FEATURE_STAT);
	if (sampling->use_clock)
		put_clock(&features, sampling->clock);
	if (preamble->tracing_data.size) {
		struct record record = encode_tracing_data(&features.storage,
							   buffer_span(&preamble->tracing_data));

		writer_put(writer, &record);
	}
	buffer_free(&features.contents);
	buffer_free(&features.storage);
	buffer_free(&features.text);
}

static void write_kernel_and_cgroups(const struct record_preamble *preamble, struct writer *writer)
{
	const struct event *first = preamble->header.events.items[0];
	struct buffer records = {0};

	if (!synthesize_kernel(first, &records) && samples_kernel(preamble))
		diag_warn("the kernel hides its addresses, so its frames will have no names; "
			  "lower kernel.kptr_restrict or grant CAP_SYSLOG");
	bpf_scan_describe_earlier(&preamble->bpf, &records);
	if (preamble->settings->sampling.cgroups)
		synthesize_cgroups(first, &records);
	writer_put_built(writer, &records);
	buffer_free(&records);
}

void record_preamble_write(void *context, struct writer *writer)
{
	struct record_preamble *preamble = context;

	write_features(preamble, writer, write_attrs(preamble, writer));
	writer_put_built(writer, &preamble->notes);
	if (!preamble->settings->sampling.counting)
		write_kernel_and_cgroups(preamble, writer);
}
