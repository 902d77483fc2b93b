/* The formats of a session's tracepoints. session_private.h says why this is a file of its own. */
#include "session/session.h"
#include "session/session_private.h"
#include "tracepoint/tracepoint.h"

static const char *name_kernel_address(void *context, uint64_t address, uint64_t *offset)
{
	struct session *session = context;
	const struct step *step = &session->run->step;
	const struct sample_context site = {step->thread ? step->thread->process : NULL,
					    step->sample.time, PERF_RECORD_MISC_KERNEL, 0};
	struct frame frame;

	resolver_frame(session->resolver, &site, address, false, &frame);
	*offset = frame_offset(&frame);
	return frame.place->symbol;
}

static void release(struct session_tracepoints *tracepoints)
{
	vector_for_each(catalog, &tracepoints->catalogs)
		trace_catalog_destroy(*catalog);
	vector_free(&tracepoints->catalogs);
	vector_free(&tracepoints->by_event);
	tracepoints->version = 0;
}

const struct tracepoint *session_tracepoint(struct session *session, const struct event *event)
{
	struct session_tracepoints *known = &session->run->tracepoints;

	if (event->attr.type != PERF_TYPE_TRACEPOINT)
		return NULL;
	known->release = release;
	vector_extend(&known->by_event, event->index + 1);

	const struct tracepoint **tracepoint = &known->by_event.items[event->index];

	if (likely(*tracepoint))
		return *tracepoint;
	if (known->version != session->header->tracing_data_version) {
		struct trace_catalog *catalog = trace_catalog_create(session->header->tracing_data,
								     name_kernel_address, session);

		if (catalog)
			vector_push(&known->catalogs, catalog);
		known->version = session->header->tracing_data_version;
	}
	if (known->catalogs.count)
		*tracepoint = trace_catalog_find(known->catalogs.items[known->catalogs.count - 1],
						 event->attr.config);
	return *tracepoint;
}
