#include "session/copy.h"

struct copy {
	struct consumer consumer;
	struct session *session;
	struct writer *writer;
};

static struct copy *copy_of(struct consumer *consumer)
{
	return container_of(consumer, struct copy, consumer);
}

static void begin_stream(struct consumer *consumer)
{
	writer_begin(copy_of(consumer)->writer, copy_of(consumer)->session->header);
}

static void put(struct consumer *consumer, const struct step *step)
{
	writer_put(copy_of(consumer)->writer, &step->record);
}

static void end_stream(struct consumer *consumer)
{
	writer_end(copy_of(consumer)->writer, session_stream_is_whole(copy_of(consumer)->session));
}

static int tick(struct consumer *consumer, bool idle)
{
	if (idle)
		writer_flush(copy_of(consumer)->writer);
	return -1;
}

void session_copy(struct session *session, struct writer *writer, struct output *output)
{
	struct copy copy = {.consumer = {.output = output,
					 .begin_stream = begin_stream,
					 .sample = put,
					 .other = put,
					 .end_stream = end_stream,
					 .tick = tick},
			    .session = session,
			    .writer = writer};

	session_run(session, &copy.consumer);
}
