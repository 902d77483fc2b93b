/*
 * Turns records from a machine of the other byte order into the host's, in place.
 *
 * Plain bytes stay as they are: strings, stack dumps, AUX data, and tracepoint payloads, whose
 * order the tracing data states. So do the bodies of unknown types. A malformed record is swapped
 * as far as it goes and left for the reader's checks to reject.
 */
#pragma once

#include "stream/header.h"

/* `bytes` is a writable copy of the record, whose `event` is known if it is a kernel type. */
void swap_record(uint8_t *bytes, const struct record *record, const struct stream_header *header);
/* Whether this feature cannot be converted, and is better dropped than misread. */
bool swap_must_drop_feature(uint64_t id);
