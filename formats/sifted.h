/*
 * A format that hands on to another only the samples that match, and every other step.
 */
#pragma once

#include "formats/format.h"
#include "select/lists.h"

/* Takes over `inner`. The criteria must last until the format is finished. */
struct format *sifted_format_create(struct session *session, const struct criteria *criteria,
				    struct format *inner);
