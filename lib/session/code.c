#include "session/code.h"

#include "session/session_private.h"
#include "sym/code.h"

struct span session_code(struct session *session, uint64_t address)
{
	const struct step *step = &session->run->step;
	const struct sample_context context = {.process = step->thread->process,
					       .time = step->sample.time,
					       .cpumode = step->sample.cpumode};

	return resolver_code(session->resolver, &context, address);
}
