/*
 * pdecode: turns hardware trace into ordinary samples.
 *
 * The kernel publishes trace any time after the records that it depends on, and nothing says that
 * more is to come. So a stream with trace is read to its end first, into temporary files, and then
 * decoded. decoding.h has the model.
 */
#pragma once

#include "decode/itrace.h"
#include "stream/read/reader.h"
#include "stream/write/writer.h"
#include "sym/types.h"

struct decode_options {
	struct itrace itrace;
	struct resolver_options names;
};

/* Decodes every stream. `output` is the writer's. */
void decode_run(const struct decode_options *options, struct reader *reader, struct writer *writer,
		const struct output *output);
