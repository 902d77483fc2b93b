/* The simplest consumer: it writes the selected samples, and every other record, as they are. */
#pragma once

#include "session/session.h"
#include "stream/write/writer.h"

/* Runs the session. `output` is the writer's. */
void session_copy(struct session *session, struct writer *writer, struct output *output);
