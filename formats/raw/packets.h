/*
 * The packets of hardware trace, for the raw dump. Lines are laid out like perf report -D's.
 *
 * Each payload is dumped by itself, after its record. CoreSight is the exception: only an AUX
 * record tells whether its bytes are framed, and where they start afresh, so they are dumped once
 * both records have come.
 *
 * libipt and OpenCSD are loaded when they are first needed. Linking OpenCSD, and libstdc++ with it,
 * would slow the start of every pdump.
 */
#pragma once

#include "auxtrace/info.h"
#include "base/output.h"
#include "session/consumer.h"
#include "stream/header.h"

/* Zeroed but for `output`, it is ready. */
struct packet_dump {
	struct output *output;
	struct auxtrace_info info;
	struct coresight_dump *coresight;
};

/* Takes every record. */
void packet_dump_take(struct packet_dump *dump, const struct stream_header *header,
		      const struct step *step);
void packet_dump_end_stream(struct packet_dump *dump);

/* The rest is shared by the files of the dump. */

/* Starts a line with the offset, bytes and name of a packet. Padding may take several lines. */
void packet_dump_bytes(struct output *output, struct span payload, size_t start, size_t end,
		       const char *name);
/* Returns the function, or NULL after a warning. */
void *packet_library_function(const char *library, const char *name);

void pt_dump_payload(struct output *output, struct span payload);
void coresight_dump_take(struct packet_dump *dump, const struct step *step);
void coresight_dump_end(struct packet_dump *dump);
