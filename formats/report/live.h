/*
 * A report that is drawn again and again while its input arrives.
 *
 * On a terminal each frame overwrites the last (see screen.h). Elsewhere frames follow each other.
 * Shares favour recent samples. SIGINT and SIGTERM stop the reading, so that the last frame is
 * still drawn.
 */
#pragma once

#include "aggregate/collector.h"
#include "base/output.h"
#include "formats/report/report.h"

struct live;

/* Takes the reader's idle hook. There is one at a time. */
struct live *live_create(struct output *output, struct session *session, struct profile *profile,
			 struct collector *collector, const struct report_options *options,
			 uint64_t delay_ns);
/* Cheap enough to call after every step. */
void live_tick(struct live *live);
/* The last frame, in which all samples count alike. */
void live_put_final(struct live *live);
void live_destroy(struct live *live);
