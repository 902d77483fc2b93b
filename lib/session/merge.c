/* Takes over what a session of later inputs has gathered for the closing messages. */
#include "session/session.h"
#include "session/session_private.h"

void session_merge(struct session *session, const struct session *later)
{
	struct chain_builder *chains = &session->stacks.chains;
	struct selector *selector = &session->run->selector;

	session->stream_number += later->stream_number;
	session->run->tested += later->run->tested;
	session->run->selected += later->run->selected;
	selector->matched_lists |= later->run->selector.matched_lists;
	selector->labels_were_found |= later->run->selector.labels_were_found;
	vector_for_each(name, &later->run->selector.event_names.keys)
		(void)intern_add(&selector->event_names, *name);
	for (int end = 0; end < UNWIND_END_COUNT; end++)
		chains->ends[end] += later->stacks.chains.ends[end];
	chains->larger_dumps_would_help |= later->stacks.chains.larger_dumps_would_help;
	resolver_merge(session->resolver, later->resolver);
}
