/*
 * Consecutive samples, in time order and never none, handed to a consumer together so that its
 * loops are short and their cache misses overlap.
 *
 * A batch has only samples that change nothing in the session: of known threads, on the host, and
 * with no fields but scalars, a call chain and a tracepoint's payload. Those among them that the
 * selection leaves out are dropped, without a call of skipped(). Places come from the resolver's
 * caches alone. So a consumer deals with the usual case, and gives each other sample to
 * batch_deliver(). The result must be the same either way.
 */
#pragma once

#include "session/consumer.h"
#include "session/stack.h"
#include "stream/dense/reference.h"
#include "stream/order/order.h"
#include "sym/frame_cache.h"

/* What a consumer wants for one event's samples. */
struct batch_plan {
	bool names_ip;
	unsigned lookup; /* enum lookup_flags */
};

struct batch_sample {
	const struct timed_record *record;
	const struct event *event;
	void *state; /* the consumer's, for the event */
	const struct thread *thread;
	/* These are set only with `names_ip`. The place is NO_PLACE unless it was cached. */
	uint64_t ip, address;
	uint32_t place_id;
	uint32_t cpumode;

	union {
		struct stack_cache_entry stack; /* the consumer's to set */
		struct {                        /* until the batch is handed over */
			const struct place_cache *places;
			const struct range_page *page;
		};
	};
};

struct batch {
	struct session *session;
	bool may_have_references;
	struct batch_sample *end;
	struct batch_sample samples[MOST_ORDERED_AT_ONCE];
};

#define batch_for_each(sample, batch)                                                              \
	for (struct batch_sample * (sample) = (batch)->samples, *end_ = (batch)->end;              \
	     (sample) < end_; (sample)++)

/* Passes one of them to the consumer's sample(). That may take the later ones' places away. */
void batch_deliver(struct batch *batch, struct batch_sample *sample);

/*
 * NULL unless the sample is a reference, which only a consumer that takes them gets. It then has no
 * `ip` or `address`, and no bytes for batch_cpu() or batch_body().
 */
static inline const struct dense_reference *batch_reference(const struct batch_sample *sample)
{
	return sample->record->type == RECORD_SAMPLE_REFERENCE ? (const void *)sample->record->data
							       : NULL;
}

static inline uint64_t batch_period(const struct batch_sample *sample, bool may_be_reference)
{
	const struct timed_record *record = sample->record;
	const struct event *event = sample->event;
	bool is_reference = may_be_reference && record->type == RECORD_SAMPLE_REFERENCE;

	if (unlikely(!event->layout.period))
		return event->attr.sample_period;
	return load_u64(record->data + (is_reference ? offsetof(struct dense_reference, period)
						     : event->layout.period));
}

/* For an event that has the field. */
static inline int32_t batch_cpu(const struct batch_sample *sample)
{
	return (int32_t)load_u32(sample->record->data + sample->event->layout.cpu);
}

ALWAYS_INLINE struct sample_body batch_body(const struct batch_sample *sample)
{
	const struct timed_record *record = sample->record;
	const struct sample_layout *layout = &sample->event->layout;
	struct cursor cursor = {.at = record->data + layout->fixed_size,
				.end = record->data + record->size};

	return sample_body_parse(&cursor, layout->variable);
}
