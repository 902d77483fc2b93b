#include "inject/embedder.h"

#include "stream/branch.h"
#include "tracepoint/tracepoint.h"

#define BATCH_SIZE MIB

static struct rule_cache *rules_of(const struct embedder *embedder)
{
	return embedder->session->stacks.chains.unwinder.rules;
}

void embedder_start(struct embedder *embedder, bool with_unwind_rules)
{
	embedder->started = true;
	embedder->notes.size = 0; /* names that came late for an output that has ended */
	resolver_embed_into(embedder->session->resolver, &embedder->notes);
	rule_cache_embed_into(rules_of(embedder), with_unwind_rules ? &embedder->notes : NULL);
}

void embedder_free(struct embedder *embedder)
{
	buffer_free(&embedder->notes);
	buffer_free(&embedder->batch);
	buffer_free(&embedder->scratch);
}

/* Only printing the payload shows which kernel addresses its format wants names for. */
static void resolve_tracepoint(struct embedder *embedder, const struct step *step)
{
	const struct tracepoint *tracepoint =
		session_tracepoint(embedder->session, step->record.event);

	if (!tracepoint || !tracepoint_prints_functions(tracepoint))
		return;
	embedder->scratch.size = 0;
	tracepoint_print(tracepoint, step->sample.raw, &embedder->scratch);
}

void embedder_resolve(struct embedder *embedder, const struct step *step, struct words chain)
{
	struct session *session = embedder->session;
	const struct sample *sample = &step->sample;

	(void)session_ip_frame(session, 0);
	if (chain.count)
		(void)stack_of_chain(&session->stacks, chain, sample, step->thread->process, 0);
	for (size_t i = 0; i < sample_branch_end_count(sample); i++)
		(void)session_frame_at(session, sample_branch_end(sample, i), 0);
	if (sample->addr &&
	    (event_is_page_fault(step->record.event) || event_has_branch_info(step->record.event)))
		(void)session_frame_at(session, sample->addr, 0);
	if (sample->raw.size)
		resolve_tracepoint(embedder, step);
}

void embedder_flush(struct embedder *embedder)
{
	if (!embedder->started)
		return;
	resolver_embed_flush(embedder->session->resolver);
	rule_cache_embed_flush(rules_of(embedder));
	writer_put_built(embedder->writer, &embedder->notes);
	writer_put_built(embedder->writer, &embedder->batch);
}

void embedder_hold(struct embedder *embedder, const struct record *record)
{
	if (!record_is_from_kernel(record) && record->type != RECORD_FINISHED_ROUND) {
		embedder_flush(embedder);
		writer_put(embedder->writer, record);
		return;
	}
	buffer_put_span(&embedder->batch, record_bytes(record));
	if (embedder->batch.size + embedder->notes.size >= BATCH_SIZE)
		embedder_flush(embedder);
}

bool record_is_embedded(const struct record *record)
{
	struct span contents;

	return record->type == RECORD_EVENT_UPDATE &&
	       (record_note(record, NOTE_SYMBOLS, &contents) ||
		record_note(record, NOTE_UNWIND, &contents));
}
