#include "inject/stack_dumps.h"

#include "stream/feature.h"
#include "stream/sideband.h"
#include "unwind/unwinder.h"

#define DUMP_FIELDS ((uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER))

bool stack_dumps_are_replaced(const char *arch, const struct perf_event_attr *attr)
{
	return (attr->sample_type & DUMP_FIELDS) == DUMP_FIELDS &&
	       unwinder_arch(arch, attr->sample_regs_user);
}

/* `bytes` lie in a copy of the record, which is ours to change. */
static void rewrite_attr(struct span bytes, const char *arch)
{
	struct perf_event_attr attr = {0};
	size_t size = min_u64(bytes.size, sizeof(attr));

	memcpy(&attr, bytes.data, size);
	if (!stack_dumps_are_replaced(arch, &attr))
		return;
	attr.sample_type = (attr.sample_type & ~DUMP_FIELDS) | PERF_SAMPLE_CALLCHAIN;
	attr.sample_regs_user = 0;
	attr.sample_stack_user = 0;
	attr.exclude_callchain_user = 0;
	memcpy((void *)bytes.data, &attr, size);
}

static void rewrite_event_desc(struct span contents, const char *arch)
{
	struct event_desc_reader reader = event_desc_open(contents);
	struct event_desc event;

	while (event_desc_next(&reader, &event))
		rewrite_attr(event.attr, arch);
}

static bool is_event_desc(const struct record *record, struct span *contents)
{
	uint64_t id;

	return record->type == RECORD_FEATURE && feature_parse(record, &id, contents) &&
	       id == FEATURE_EVENT_DESC;
}

struct record stack_dumps_replace_in_attrs(const struct record *record, const char *arch,
					   struct buffer *storage)
{
	struct record copy = *record;
	struct span contents;
	struct cursor ids;

	if (record->type != RECORD_ATTR && !is_event_desc(record, &contents))
		return copy;
	storage->size = 0;
	buffer_put_span(storage, record_bytes(record));
	copy.data = storage->data;
	if (is_event_desc(&copy, &contents))
		rewrite_event_desc(contents, arch);
	else if (attr_parse(&copy, &contents, &ids))
		rewrite_attr(contents, arch);
	return copy;
}

static void put_between(struct buffer *out, const uint8_t *from, const uint8_t *to)
{
	buffer_put(out, from, (size_t)(to - from));
}

struct record stack_dumps_replace_in_sample(const struct record *record,
					    const struct sample *sample, struct words chain,
					    struct buffer *storage)
{
	const size_t word = sizeof(uint64_t);
	struct span state = sample->extras.user_state;
	const uint8_t *old_start = sample->callchain.data -
				   (event_has(record->event, PERF_SAMPLE_CALLCHAIN) ? word : 0);
	const uint8_t *old_end = sample->callchain.data + sample->callchain.count * word;
	size_t kept = record->size - state.size - (size_t)(old_end - old_start);
	size_t count = min_u64(chain.count, (UINT16_MAX - kept) / word - 1);

	storage->size = 0;
	put_between(storage, record->data, old_start);
	buffer_put_u64(storage, count);
	buffer_put(storage, chain.data, count * word);
	put_between(storage, old_end, state.data);
	put_between(storage, state.data + state.size, record->data + record->size);
	record_set_size(storage->data, (uint16_t)storage->size);
	return record_view(buffer_span(storage));
}
