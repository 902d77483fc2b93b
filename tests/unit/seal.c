/* A sealed stream, plain and compressed, cut at every byte and with single bits flipped. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/diag.h"
#include "base/io.h"
#include "stream/encode.h"
#include "stream/read/reader.h"
#include "stream/write/pack.h"

#define SAMPLE_COUNT 120
#define SAMPLE_SIZE 32
#define SAMPLES_PER_FLUSH 50
#define FLIP_COUNT 2000

struct fixture {
	struct buffer samples, stream;
	int fd;
};

static void write_stream(struct fixture *fixture, struct packer *packer)
{
	const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
					     .size = sizeof(attr),
					     .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							    PERF_SAMPLE_TIME};
	struct output output = {.fd = fixture->fd, .name = "memory"};
	struct writer *writer = writer_create(&output, packer);
	struct buffer records = {0};

	writer_begin(writer, NULL);
	encode_attr(&records, span_of(&attr, sizeof(attr)), NULL, 0);
	for (uint64_t i = 1; i <= SAMPLE_COUNT; i++) {
		size_t start = encode_begin(&records, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

		buffer_put_u64(&records, i * 0x9e3779b97f4a7c15ULL >> 40);
		buffer_put_u64(&records, 0x700000007);
		buffer_put_u64(&records, i);
		encode_end(&records, start);
		buffer_put(&fixture->samples, records.data + start, SAMPLE_SIZE);
		writer_put_built(writer, &records);
		if (i % SAMPLES_PER_FLUSH == 0)
			writer_flush(writer);
	}
	writer_end(writer, true);
	writer_destroy(writer);
	assert_true(read_all_at(fixture->fd, buffer_extend(&fixture->stream, output.written),
				output.written, 0));
	buffer_free(&output.buffer);
	buffer_free(&records);
}

static int set_up(void **state, struct packer *packer)
{
	struct fixture *fixture = *state = memory_new(struct fixture);

	fixture->fd = memfd_create("stream", 0);
	write_stream(fixture, packer);
	return 0;
}

static int set_up_plain(void **state)
{
	return set_up(state, NULL);
}

static int set_up_compressed(void **state)
{
	return set_up(state, zstd_packer_create(&(struct pack_options){.level = 1}));
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	close(fixture->fd);
	buffer_free(&fixture->samples);
	buffer_free(&fixture->stream);
	free(fixture);
	return 0;
}

/* Reads the first `size` bytes. Every sample must be an original one, and they must be in order. */
static size_t count_samples(const struct fixture *fixture, size_t size, uint64_t *last)
{
	struct reader *reader = reader_create_from_fd(fixture->fd, "memory");
	struct record record;
	size_t count = 0;

	assert_int_equal(ftruncate(fixture->fd, 0), 0);
	assert_true(write_all_at(fixture->fd, span_of(fixture->stream.data, size), 0));
	assert_int_equal(lseek(fixture->fd, 0, SEEK_SET), 0);
	diag_init("test", VERBOSITY_SILENT);
	for (*last = 0; reader_next_stream(reader);) {
		while (reader_next(reader, &record)) {
			if (record.type != PERF_RECORD_SAMPLE)
				continue;
			assert_in_range(record_time(&record), *last + 1, SAMPLE_COUNT);
			*last = record_time(&record);
			assert_memory_equal(record.data,
					    fixture->samples.data + (*last - 1) * SAMPLE_SIZE,
					    SAMPLE_SIZE);
			count++;
		}
	}
	reader_destroy(reader);
	return count;
}

static void every_cut_is_damage_and_keeps_what_came_before(void **state)
{
	const struct fixture *fixture = *state;
	size_t before = 0;
	uint64_t last;

	for (size_t size = 1; size <= fixture->stream.size; size++) {
		size_t count = count_samples(fixture, size, &last);

		assert_int_equal(diag_status(),
				 size < fixture->stream.size ? STATUS_DAMAGED : STATUS_OK);
		assert_int_equal(count, last);
		assert_true(count >= before);
		before = count;
	}
	assert_int_equal(count_samples(fixture, fixture->stream.size - 1, &last), SAMPLE_COUNT);
}

static void every_flipped_bit_is_damage(void **state)
{
	const struct fixture *fixture = *state;
	const size_t header_bits = 8 * (size_t)(PIPE_HEADER_SIZE + 16);
	unsigned short seed[3] = {1, 2, 3};
	uint64_t last;

	/* All of the first bits, which decide whether the stream is taken as sealed; then any. */
	for (size_t i = 0; i < header_bits + FLIP_COUNT; i++) {
		size_t bit =
			i < header_bits ? i : (size_t)nrand48(seed) % (8 * fixture->stream.size);

		fixture->stream.data[bit / 8] ^= 1 << bit % 8;
		count_samples(fixture, fixture->stream.size, &last);
		assert_int_equal(diag_status(), STATUS_DAMAGED);
		fixture->stream.data[bit / 8] ^= 1 << bit % 8;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_cut_is_damage_and_keeps_what_came_before),
		cmocka_unit_test(every_flipped_bit_is_damage),
	};

	return cmocka_run_group_tests_name("plain", tests, set_up_plain, tear_down) +
	       cmocka_run_group_tests_name("compressed", tests, set_up_compressed, tear_down);
}
