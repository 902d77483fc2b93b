/*
 * The reader, on any bytes. Whatever it reads without complaint is written out again, and must then
 * read back whole with the same samples.
 */
#include "base/hash.h"
#include "stream/order/order.h"
#include "stream/write/writer.h"
#include "tests/fuzz/input.h"

/* Returns a fingerprint of the samples that does not depend on their order. */
static uint64_t sort_all(struct reader *reader, int fd)
{
	struct output output = {.fd = fd, .name = "copy"};
	struct writer *writer = writer_create(&output, NULL);
	struct record record;
	uint64_t fingerprint = 0;

	while (reader_next_stream(reader)) {
		struct order *order = order_create(&(struct order_options){0}, reader, NULL, NULL);

		writer_begin(writer, reader_header(reader));
		while (order_next(order, &record)) {
			fingerprint += record.type == PERF_RECORD_SAMPLE
					       ? hash_bytes(record_bytes(&record))
					       : 0;
			writer_put(writer, &record);
		}
		writer_end(writer, reader_stream_is_whole(reader));
		order_destroy(order);
	}
	writer_destroy(writer);
	buffer_free(&output.buffer);
	reader_destroy(reader);
	return fingerprint;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int first, second;
	uint64_t fingerprint = sort_all(fuzz_reader(span_of(data, size)), fuzz_empty_file(&first));

	if (diag_status() != STATUS_OK)
		return 0;
	if (lseek(first, 0, SEEK_SET) != 0 ||
	    sort_all(reader_create_from_fd(first, "copy"), fuzz_empty_file(&second)) != fingerprint)
		abort();
	return 0;
}
