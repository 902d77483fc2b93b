/* The recorder's queue, with a writer that is held up for as long as a test likes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "record/queue.h"
#include "stream/encode.h"

#define EVENT_COUNT 2
#define LIMIT (256 * KIB)
#define BATCH_RECORDS 512

struct counts {
	uint64_t samples[EVENT_COUNT], lost[EVENT_COUNT], names;
};

struct fixture {
	struct stream_header header;
	struct output output;
	sem_t resumed;
	struct queue *queue;
	struct counts pushed, written;
};

static void stall(void *fixture, struct writer *writer)
{
	(void)writer;
	while (sem_wait(&((struct fixture *)fixture)->resumed) != 0)
		continue;
}

static void fixture_start(struct fixture *fixture)
{
	struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IDENTIFIER, .sample_id_all = 1};
	struct buffer bytes = {0};

	*fixture = (struct fixture){.output = {.fd = memfd_create("stream", 0), .name = "stream"}};
	for (uint64_t id = 1; id <= EVENT_COUNT; id++) {
		bytes.size = 0;
		(void)encode_attr(&bytes, span_of(&attr, sizeof(attr)), &id, 1);

		struct record record = record_view(buffer_span(&bytes));

		assert_int_equal(header_apply(&fixture->header, &record), HEADER_OK);
	}
	buffer_free(&bytes);
	sem_init(&fixture->resumed, 0, 0);
	fixture->queue = queue_create(&fixture->output, &fixture->header, LIMIT, stall, fixture);
}

/* Pushes a batch of which about `percent` are samples, and the rest thread names. */
static void push_batch(struct fixture *fixture, unsigned percent, unsigned *seed)
{
	struct buffer batch = {0};

	for (int i = 0; i < BATCH_RECORDS; i++) {
		uint64_t event = (uint64_t)rand_r(seed) % EVENT_COUNT;

		if ((unsigned)rand_r(seed) % 100 < percent) {
			size_t start = encode_begin(&batch, PERF_RECORD_SAMPLE, 0);

			buffer_put_u64(&batch, event + 1);
			encode_end(&batch, start);
			fixture->pushed.samples[event]++;
		} else {
			encode_comm(&batch, fixture->header.events.items[0],
				    &(struct comm_record){.name = "name"});
			fixture->pushed.names++;
		}
	}
	queue_push(fixture->queue, &batch, 1);
	buffer_free(&batch);
}

/* Checks that every name was written, and every sample either written or counted as lost. */
static void fixture_finish(struct fixture *fixture)
{
	uint64_t dropped = queue_dropped_samples(fixture->queue);
	struct counts *written = &fixture->written;
	struct lost_record lost;
	struct record record;

	sem_post(&fixture->resumed);
	queue_close(fixture->queue, true);
	queue_destroy(fixture->queue);

	size_t size = fixture->output.written - PIPE_HEADER_SIZE;
	uint8_t *stream = memory_alloc(size);

	assert_true(read_all_at(fixture->output.fd, stream, size, PIPE_HEADER_SIZE));
	for (struct span rest = span_of(stream, size);
	     header_next_record(&fixture->header, &rest, &record);) {
		if (record.type == PERF_RECORD_SAMPLE)
			written->samples[record.event->index]++;
		if (record.type == PERF_RECORD_LOST && lost_parse(&record, &lost))
			written->lost[lost.id - 1] += lost.count;
		written->names += record.type == PERF_RECORD_COMM;
	}
	for (size_t i = 0; i < EVENT_COUNT; i++)
		assert_int_equal(written->samples[i] + written->lost[i],
				 fixture->pushed.samples[i]);
	assert_int_equal(written->lost[0] + written->lost[1], dropped);
	assert_int_equal(written->names, fixture->pushed.names);
	free(stream);
	output_close(&fixture->output, STATUS_OK);
	header_free(&fixture->header);
}

static void keeps_all_that_fits(void **state)
{
	struct fixture fixture;
	unsigned seed = 1;

	(void)state;
	fixture_start(&fixture);
	while (!queue_is_full(fixture.queue))
		push_batch(&fixture, 90, &seed);
	assert_int_equal(queue_dropped_samples(fixture.queue), 0);
	fixture_finish(&fixture);
}

static void queued_samples_are_dropped_before_it_is_overfull(void **state)
{
	struct fixture fixture;
	unsigned seed = 2;

	(void)state;
	fixture_start(&fixture);
	for (int batches = 0; !queue_is_overfull(fixture.queue); batches++) {
		assert_in_range(batches, 0, 1000);
		push_batch(&fixture, 50, &seed);
	}
	fixture_finish(&fixture);
	assert_int_equal(fixture.written.samples[0] + fixture.written.samples[1], 0);
}

static void accounts_for_everything_while_the_writer_races(void **state)
{
	(void)state;
	for (unsigned round = 0; round < 10; round++) {
		struct fixture fixture;
		unsigned seed = round;

		fixture_start(&fixture);
		for (unsigned batch = 0; batch < 400; batch++) {
			if (batch == 40 * round)
				sem_post(&fixture.resumed);
			push_batch(&fixture, (unsigned)rand_r(&seed) % 101, &seed);
		}
		fixture_finish(&fixture);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_all_that_fits),
		cmocka_unit_test(queued_samples_are_dropped_before_it_is_overfull),
		cmocka_unit_test(accounts_for_everything_while_the_writer_races),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
