/*
 * The raw dump: each record's bytes and then its fields, laid out like perf script -D.
 *
 * It shows records in the input's order and gives no names, which would be wrong out of time
 * order. So its session is made with `unordered` and `as_filter`.
 */
#pragma once

#include "formats/format.h"

struct format *raw_format_create(struct session *session, struct output *output);
