#include "merge/plan.h"

#include "base/intern.h"
#include "merge/formats.h"
#include "stream/bpf_info.h"
#include "stream/encode.h"
#include "stream/feature.h"

#define FIRST_INVENTED_ID (1ULL << 48) /* the kernel counts up from 1 */

static void change_attr(struct event *event, const struct perf_event_attr *attr)
{
	memcpy((void *)event->attr_bytes.data, attr,
	       min_u64(event->attr_bytes.size, sizeof(*attr)));
	event->attr = *attr;
	event->layout = sample_layout_of(attr);
}

static struct event *copy_event(const struct event *original, const struct map *renumbered,
				size_t index)
{
	struct event *event = event_create(original->attr_bytes, (uint32_t)index);
	struct perf_event_attr attr = event->attr;

	if (attr.type == PERF_TYPE_TRACEPOINT && map_get_number(renumbered, attr.config))
		attr.config = map_get_number(renumbered, attr.config);
	change_attr(event, &attr);
	event_rename(event, span_of_string(original->name));
	return event;
}

/* Returns an equal event that the plan already has, and frees `event`; or else adds it. */
static struct event *add_event(struct merge_plan *plan, struct intern *kinds, struct event *event,
			       bool may_combine)
{
	struct buffer kind = {0};

	buffer_put_u64(&kind, may_combine ? 0 : plan->events.count + 1);
	buffer_put_span(&kind, event->attr_bytes);
	buffer_put_string(&kind, event->name);

	uint32_t number = intern_add(kinds, buffer_span(&kind));

	buffer_free(&kind);
	if (number == plan->events.count)
		vector_push(&plan->events, event);
	else
		event_destroy(event);
	return plan->events.items[number];
}

static uint64_t claim_id(struct merge_plan *plan, struct event *event, uint64_t wanted)
{
	const struct event *holder = map_get(&plan->events_by_id, wanted);

	if (holder == event)
		return wanted;
	while (!wanted || map_get(&plan->events_by_id, wanted))
		wanted = plan->next_free_id++;
	map_put(&plan->events_by_id, wanted, event);
	vector_push(&event->ids, wanted);
	return wanted;
}

static void add_input(struct merge_plan *plan, struct intern *kinds,
		      const struct stream_header *header, const struct map *renumbered)
{
	struct translation input = {.header = header, .is_identity = !renumbered->count};

	vector_for_each(entry, &header->events) {
		const struct event *original = *entry;
		/*
		 * Group members are identified by position, and counter values are totals per id.
		 */
		bool may_combine = !original->leader && !event_has(original, PERF_SAMPLE_READ);
		struct event *event =
			add_event(plan, kinds, copy_event(original, renumbered, plan->events.count),
				  may_combine);

		vector_push(&input.events, event);
		if (original->leader)
			event->leader = input.events.items[original->leader->index];
		vector_for_each(id, &original->ids) {
			uint64_t merged = claim_id(plan, event, *id);

			map_put_number(&input.ids, *id, merged);
			input.is_identity &= merged == *id;
		}
		vector_push(&input.first_ids,
			    original->ids.count ? map_get_number(&input.ids, original->ids.items[0])
						: claim_id(plan, event, 0));
	}
	vector_push(&plan->inputs, input);
}

static bool ids_are_in_one_place(const struct merge_plan *plan)
{
	const uint64_t placing = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	const struct event *first = plan->events.items[0];

	vector_for_each(event, &plan->events) {
		bool same_trailer =
			(event_has(*event, PERF_SAMPLE_IDENTIFIER) &&
			 event_has(first, PERF_SAMPLE_IDENTIFIER)) ||
			!(((*event)->attr.sample_type ^ first->attr.sample_type) & placing);

		if (!(*event)->layout.id || (*event)->layout.id != first->layout.id ||
		    !same_trailer || !(*event)->attr.sample_id_all)
			return false;
	}
	return true;
}

static void add_identifiers(struct merge_plan *plan)
{
	vector_for_each(event, &plan->events) {
		struct perf_event_attr attr = (*event)->attr;

		attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
		attr.sample_id_all = 1;
		change_attr(*event, &attr);
	}
}

void merge_plan_make(struct merge_plan *plan, const struct stream_header *const *headers,
		     size_t count)
{
	struct format_union formats = {0};
	struct intern kinds = {0};

	*plan = (struct merge_plan){.next_free_id = FIRST_INVENTED_ID};
	for (size_t i = 0; i < count; i++) {
		struct map renumbered = {0};

		format_union_add(&formats, headers[i]->tracing_data, &renumbered);
		add_input(plan, &kinds, headers[i], &renumbered);
		map_free(&renumbered);
	}
	format_union_finish(&formats, &plan->tracing_data);
	intern_free(&kinds);
	if (plan->events.count <= 1)
		return;
	if (!ids_are_in_one_place(plan))
		add_identifiers(plan);
	/* Even an unchanged id may be 0 or undeclared, which meant its own stream's first event. */
	vector_for_each(input, &plan->inputs)
		input->is_identity = false;
}

void merge_plan_free(struct merge_plan *plan)
{
	vector_for_each(input, &plan->inputs) {
		vector_free(&input->events);
		vector_free(&input->first_ids);
		map_free(&input->ids);
	}
	vector_free(&plan->inputs);
	vector_for_each(event, &plan->events)
		event_destroy(*event);
	vector_free(&plan->events);
	map_free(&plan->events_by_id);
	buffer_free(&plan->tracing_data);
	buffer_free(&plan->scratch);
}

/* `data` is NULL if the merged stream has no such feature. */
static struct span merged_feature(const struct merge_plan *plan, enum feature id,
				  struct buffer *made)
{
	made->size = 0;
	if (id == FEATURE_EVENT_DESC)
		feature_put_event_desc(made, plan->events.items, plan->events.count);
	if (id == FEATURE_GROUP_DESC)
		feature_put_group_desc(made, plan->events.items, plan->events.count);
	if (id == FEATURE_EVENT_DESC || id == FEATURE_GROUP_DESC || id == FEATURE_SAMPLE_TIME ||
	    feature_is_of_bpf(id))
		return made->size ? buffer_span(made) : span_of(NULL, 0);
	vector_for_each(input, &plan->inputs) {
		if (input->header->features[id].data)
			return input->header->features[id];
	}
	return span_of(NULL, 0);
}

void merge_plan_write_preamble(struct merge_plan *plan, struct writer *writer)
{
	struct buffer records = {0}, made = {0};
	struct record record;

	vector_for_each(event, &plan->events)
		encode_attr(&records, (*event)->attr_bytes, (*event)->ids.items,
			    (*event)->ids.count);
	writer_put_built(writer, &records);
	for (enum feature id = 0; id < FEATURE_COUNT; id++) {
		struct span contents = merged_feature(plan, id, &made);

		if (!contents.data)
			continue;
		record = encode_feature(&plan->scratch, id, contents);
		writer_put(writer, &record);
		if (id == FEATURE_EVENT_DESC && record.size > UINT16_MAX)
			encode_event_names(&records, plan->events.items, plan->events.count);
	}
	writer_put_built(writer, &records);
	if (plan->tracing_data.size) {
		record = encode_tracing_data(&plan->scratch, buffer_span(&plan->tracing_data));
		writer_put(writer, &record);
	}
	buffer_free(&records);
	buffer_free(&made);
}
