/*
 * Adds the profile of later inputs to that of earlier ones. Each table is taken over in its own
 * order, so everything gets the number that it would have had if one session had read them all.
 */
#pragma once

#include "aggregate/profile.h"

/* False if what such a profile holds of one stream depends on the streams before it. */
bool profile_can_merge(const struct profile_options *options);
/* `earlier_streams` is how many `profile` was made from. `later` must have no counter readings. */
void profile_merge(struct profile *profile, uint32_t earlier_streams, const struct profile *later);
