/*
 * Everything that interprets a feature: the reader in both byte orders, the header's description,
 * the merge and the perf.data writer. The input is a byte whose low bit picks the byte order, then
 * features, each an id byte, a 16-bit length and its contents.
 */
#include "formats/perf_data.h"
#include "formats/text/describe.h"
#include "merge/plan.h"
#include "tests/fuzz/input.h"

static void put_header(struct buffer *out, uint32_t type, size_t body_size, bool big_endian)
{
	buffer_put_ordered(out, type, 4, big_endian);
	buffer_put_ordered(out, 0, 2, big_endian);
	buffer_put_ordered(out, RECORD_HEADER_SIZE + body_size, 2, big_endian);
}

static void make_stream(struct cursor input, struct buffer *out)
{
	bool big_endian = cursor_u8(&input) & 1;

	buffer_put_ordered(out, PERF_MAGIC, 8, big_endian);
	buffer_put_ordered(out, PIPE_HEADER_SIZE, 8, big_endian);
	for (uint64_t id = 1; id <= 3; id++) {
		put_header(out, RECORD_ATTR, PERF_ATTR_SIZE_VER0 + sizeof(id), big_endian);
		buffer_fill(out, 0, PERF_ATTR_SIZE_VER0);
		buffer_put_ordered(out, id, sizeof(id), big_endian);
	}
	while (cursor_left(&input)) {
		uint8_t id = cursor_u8(&input);
		size_t size = cursor_u16(&input) % (32 * KIB);
		struct span contents = cursor_bytes(&input, min_u64(size, cursor_left(&input)));

		put_header(out, RECORD_FEATURE, sizeof(uint64_t) + contents.size, big_endian);
		buffer_put_ordered(out, id, sizeof(uint64_t), big_endian);
		buffer_put_span(out, contents);
	}
}

static void merge_with_itself(const struct stream_header *header, struct output *output)
{
	struct writer *writer = writer_create(output, NULL);
	struct merge_plan plan;

	merge_plan_make(&plan, (const struct stream_header *[]){header, header}, 2);
	merge_plan_write_preamble(&plan, writer);
	merge_plan_free(&plan);
	writer_destroy(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int fd;
	struct output output = {.fd = fuzz_empty_file(&fd), .name = "copy"};
	struct buffer stream = {0};
	struct record record;

	make_stream(cursor_over(span_of(data, size)), &stream);

	struct reader *reader = fuzz_reader(buffer_span(&stream));

	if (!reader_next_stream(reader))
		abort();

	struct perf_data *file = perf_data_create(&output, reader_header(reader));

	while (reader_next(reader, &record))
		perf_data_put(file, &record);
	perf_data_finish(file, true);
	describe_header(reader_header(reader), true, &stream);
	merge_with_itself(reader_header(reader), &output);
	reader_destroy(reader);
	buffer_free(&output.buffer);
	buffer_free(&stream);
	return 0;
}
