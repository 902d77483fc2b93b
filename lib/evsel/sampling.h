/* The parsers for both --call-graph and per-event terms. Each returns NULL, or what is wrong. */
#pragma once

#include "evsel/evlist.h"

const char *sampling_parse_stack_size(struct sampling *sampling, const char *argument);
const char *sampling_parse_max_stack(struct sampling *sampling, const char *argument);
