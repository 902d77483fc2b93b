/*
 * The frame of a format that adds all samples up and writes once, at the end.
 */
#pragma once

#include "aggregate/profile.h"
#include "formats/format.h"

typedef void aggregate_writer(struct output *output, const struct profile *profile,
			      const struct format_options *options);

/* `detail` says what the format tells apart; the user's options are added to it. */
struct format *aggregate_create(struct session *session, struct output *output,
				const struct format_options *options, struct profile_options detail,
				aggregate_writer *write);
