/* Notes of embedded names, each after a byte that gives its size in words. */
#include "base/diag.h"
#include "sym/embed/embed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void ignore(void *context, uint64_t key, uint64_t address, bool is_return)
{
	(void)context;
	(void)address;
	(void)is_return;
	if (!key)
		abort();
}

/* Whatever the reader accepts, the writer must be able to embed again. */
static void look_up(struct embed_reader *reader, struct embed_writer *writer,
		    const struct binary *binary)
{
	for (uint64_t address = 0; address < 128; address++) {
		struct lookup_key key = {binary, 7, address % 32, address / 2, address % 2, 0};
		struct lookup_result result = {0};

		if (embed_find(reader, &key, &result) == ADDRESS_EMBEDDED)
			embed_put_names(writer, &key, &result);
		for (uint32_t i = 0; i < result.inline_count; i++) {
			if (!result.inlines[i].function)
				abort();
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct intern strings = {0};
	struct buffer out = {0};
	struct embed_reader *reader = embed_reader_create(&strings, ignore, NULL);
	struct embed_writer *writer = embed_writer_create(&out);

	diag_init("fuzz", VERBOSITY_SILENT);
	for (struct cursor input = cursor_over(span_of(data, size)); cursor_left(&input);) {
		uint64_t wanted = cursor_u8(&input) * 8ULL;

		embed_read(reader, cursor_bytes(&input, min_u64(wanted, cursor_left(&input))),
			   "fuzz");
	}
	look_up(reader, writer, &(struct binary){.path = "/a"});
	look_up(reader, writer, NULL);
	embed_forget_process(reader, 7, 10);
	look_up(reader, writer, NULL);
	embed_flush(writer);
	embed_writer_destroy(writer);
	embed_reader_destroy(reader);
	buffer_free(&out);
	intern_free(&strings);
	return 0;
}
