/* Makes the batches of session/batch.h. */
#include "session/session.h"
#include "session/session_private.h"

/* The payload of an event that is no tracepoint may hold a sum: see stream/sum.h. */
static bool has_plain_samples(const struct event *event)
{
	return !(event->layout.variable & ~COMMON_VARIABLE_FIELDS) && event->layout.tid &&
	       (event->attr.type == PERF_TYPE_TRACEPOINT || !event_has(event, PERF_SAMPLE_RAW));
}

/* Whether the selection needs only a sample's own scalars and its thread. */
static bool is_plain_selection(const struct selector *selector)
{
	const struct selection *selection = selector->selection;

	return !selector->tests_frames && !selection->invert &&
	       !names_given(&selection->switch_on) && !names_given(&selection->switch_off);
}

void batch_plan_event(struct session_private *run, const struct event *event, bool was_selected)
{
	struct consumer *consumer = run->consumer;
	struct batch_plan plan = {0};

	vector_extend(&run->batched, (size_t)event->index + 1);

	struct batched_event *batched = &run->batched.items[event->index];

	if (batched->is_planned)
		return;
	batched->is_selected = selector_matches_event(&run->selector, event);
	batched->is_planned = was_selected || !batched->is_selected;
	if (!batched->is_planned || !is_plain_selection(&run->selector) ||
	    !has_plain_samples(event) ||
	    (batched->is_selected && !consumer->plan(consumer, event, &plan)) ||
	    (plan.names_ip && !event->layout.ip))
		return;
	batched->event = event;
	batched->state = batched->is_selected ? session_event_state(run->session, event) : NULL;
	batched->ids_offset = event->layout.tid;
	batched->ip_offset = plan.names_ip ? event->layout.ip : 0;
	batched->variant = lookup_variant(plan.lookup, false);
}

NEVER_INLINE bool select_batched(struct session_private *run, const struct batched_event *batched,
				 const struct batch_sample *sample)
{
	const struct dense_reference *reference = batch_reference(sample);
	const uint8_t *head =
		reference ? dense_shape_of(reference)->shape.form.head : sample->record->data;
	struct sample scalars;

	scalars.pid = sample->thread->pid;
	scalars.tid = sample->thread->tid;
	scalars.cpu = batched->event->layout.cpu
			      ? (int32_t)load_u32(head + batched->event->layout.cpu)
			      : -1;
	scalars.time = sample->record->time;

	bool selected = (!run->selector.tests_samples ||
			 selector_matches_sample(&run->selector, run->session->header, &scalars,
						 sample->thread)) &&
			batched->is_selected;

	run->tested++;
	run->selected += selected;
	return selected;
}

/* Starts to fetch what finish_look_up() will read. */
ALWAYS_INLINE void start_look_up(struct frame_cache *cache, uint64_t tag,
				 struct batch_sample *sample)
{
	struct cached_mapping *mapping = frame_cache_find_mapping(cache, tag, sample->ip);
	const struct cached_frame *frame;

	if (likely(mapping)) {
		sample->places = mapping->places;
		sample->address = sample->ip + mapping->bias;
		sample->page = cached_mapping_page(mapping, sample->address);
		if (sample->page)
			__builtin_prefetch(sample->page);
		else
			map_prefetch(&sample->places->by_address, sample->address);
	} else if ((frame = frame_cache_find(cache, tag, sample->ip))) {
		sample->address = frame->address;
		sample->place_id = frame->place_id;
	}
}

ALWAYS_INLINE void finish_look_up(struct batch_sample *sample)
{
	if (likely(sample->places))
		sample->place_id =
			place_cache_find_in(sample->places, sample->page, sample->address);
}

/* The address's entry in its segment keeps the place, for as long as the frame cache would. */
static inline void look_up_entry(struct frame_cache *cache, uint64_t tag,
				 struct dense_address *entry, struct batch_sample *sample)
{
	if (unlikely(!entry->place || entry->cache_tag != tag ||
		     entry->cache_clears != (uint32_t)cache->clears)) {
		sample->ip = entry->value;
		start_look_up(cache, tag, sample);
		finish_look_up(sample);
		sample->places = NULL;
		entry->place = sample->place_id + 1;
		entry->cache_tag = tag;
		entry->cache_clears = (uint32_t)cache->clears;
	}
	sample->place_id = entry->place - 1;
}

/* NULL unless a sample of these ids would leave the machine as it is. */
ALWAYS_INLINE const struct batched_thread *find_thread(struct session_private *run,
						       const uint8_t *ids)
{
	uint32_t tid = load_u32(ids + sizeof(uint32_t));
	struct batched_thread *slot = &run->batched_threads[tid % ARRAY_SIZE(run->batched_threads)];

	if (likely(slot->ids == load_u64(ids) && slot->step_count == run->step_count))
		return slot;

	const struct machine *machine = run->session->machine;
	const struct thread *thread = machine_find_thread(machine, (int32_t)tid);

	if (!thread || thread->pid != (int32_t)load_u32(ids) || thread->process->before_exec.root)
		return NULL;
	*slot = (struct batched_thread){load_u64(ids),
					run->step_count,
					thread,
					{frame_cache_tag(machine->kernel.version, 0),
					 frame_cache_tag(thread->process->space.code_version, 0)}};
	return slot;
}

/* The loop is shorter where `has_references` is a constant. */
ALWAYS_INLINE size_t fill(struct session_private *run, const struct timed_record *const *records,
			  size_t count, bool has_references)
{
	const struct batched_event *events = run->batched.items;
	struct event_loss *losses = run->session->loss.events.items;
	struct frame_cache *cache = resolver_frame_cache(run->session->resolver);
	struct batch_sample *sample = run->batch.samples;
	const struct timed_record *const *next = records;
	const bool selects = run->selector.is_active;

	for (; next < records + count; next++) {
		const struct timed_record *record = *next;
		const struct dense_reference *reference = NULL;
		const uint8_t *data = record->data;

		if (record->type != PERF_RECORD_SAMPLE) {
			if (!has_references || record->type != RECORD_SAMPLE_REFERENCE)
				break;
			reference = (const void *)data;
			data = dense_shape_of(reference)->shape.form.head;
		}

		const struct batched_event *batched = &events[record->event_index];
		const struct batched_thread *thread;
		size_t in_user = (load_u16(data + offsetof(struct perf_event_header, misc)) &
				  PERF_RECORD_MISC_CPUMODE_MASK) -
				 (size_t)PERF_RECORD_MISC_KERNEL;

		if (unlikely(!batched->event || in_user > 1 ||
			     !(thread = find_thread(run, data + batched->ids_offset))))
			break;
		sample->record = record;
		sample->event = batched->event;
		sample->state = batched->state;
		sample->thread = thread->thread;
		sample->place_id = NO_PLACE;
		sample->cpumode = (uint32_t)(PERF_RECORD_MISC_KERNEL + in_user);
		sample->places = NULL;
		losses[record->event_index].samples++;
		if (unlikely(selects) && !select_batched(run, batched, sample))
			continue;
		if (reference) {
			look_up_entry(cache, thread->tags[in_user] + batched->variant,
				      dense_address_of(reference), sample);
		} else if (batched->ip_offset) {
			sample->ip = load_u64(data + batched->ip_offset);
			start_look_up(cache, thread->tags[in_user] + batched->variant, sample);
		}
		sample++;
	}
	run->batch.session = run->session;
	run->batch.end = sample;
	batch_for_each(filled, &run->batch)
		finish_look_up(filled);
	return (size_t)(next - records);
}

size_t batch_fill(struct session_private *run, const struct timed_record *const *records,
		  size_t count)
{
	vector_extend(&run->batched, run->session->header->events.count);
	run->batch.may_have_references =
		run->consumer->takes_references && run->session->header->dense;
	return run->batch.may_have_references ? fill(run, records, count, true)
					      : fill(run, records, count, false);
}

void batch_deliver(struct batch *batch, struct batch_sample *sample)
{
	struct session *session = batch->session;
	struct session_private *run = session->run;
	const struct frame_cache *cache = resolver_frame_cache(session->resolver);
	uint64_t clears = cache->clears;

	order_view(run->order, session->header, sample->record, &run->step.record);
	session_apply_sample(run);
	run->consumer->sample(run->consumer, &run->step);
	while (cache->clears != clears && ++sample < batch->end)
		sample->place_id = NO_PLACE;
}
