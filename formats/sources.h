/*
 * What pquery --list prints: a heading, then a line for each host, label set and event, with tabs
 * between the columns. Stored text is escaped, so it has no tab or line feed of its own.
 */
#pragma once

#include "store/answer.h"

void sources_put_text(struct buffer *out, const struct answer *answer);
