/* A perf_event_attr as text, in the form that perf evlist -v and perf report --header use. */
#pragma once

#include "base/buffer.h"

/* Appends ", NAME = VALUE" for each field that is not zero. `attr` may be of any size. */
void attr_describe(struct span attr, struct buffer *out);
