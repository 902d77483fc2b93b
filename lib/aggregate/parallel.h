/*
 * Reads a session's first inputs on several threads, with the output and messages of one.
 *
 * The files are divided into consecutive parts of about equal size. Each part gets a thread, a
 * session and a profile of its own, and its messages are held. The parts are then merged in order.
 *
 * That is exact only if a stream's result does not depend on those before it. A file that was
 * opened for one stream can name the code of another, so this is for streams with embedded names. A
 * part that opens a file for names, or meets a fault or counter readings, is dropped with those
 * after it, and the session reads their inputs itself.
 */
#pragma once

#include "aggregate/collector.h"

/* Call it before session_run(), which then reads the inputs that are left. */
void collect_in_parallel(struct session *session, const struct collector_options *options,
			 struct profile *profile);
