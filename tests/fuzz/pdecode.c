/*
 * The whole of pdecode, on any bytes; what it writes must be a sound stream. The input's size picks
 * the options. Code is looked for in a directory of its own, whose one file, /app, is the fuzzer.
 */
#include <stdio.h>

#include "base/temp.h"
#include "decode/decode.h"
#include "tests/fuzz/input.h"

static char *root, *app;

static void remove_root(void)
{
	(void)unlink(app);
	(void)rmdir(root);
}

static void make_root(void)
{
	root = string_format("%s/fuzz-XXXXXX", temp_directory());
	if (!mkdtemp(root))
		abort();
	app = string_format("%s/app", root);
	if (symlink("/proc/self/exe", app) != 0 || atexit(remove_root) != 0)
		abort();
}

static void read_back(int fd)
{
	if (lseek(fd, 0, SEEK_SET) != 0)
		abort();

	struct reader *reader = reader_create_from_fd(fd, "output");

	while (reader_next_stream(reader))
		;
	if (reader_status(reader) == STATUS_DAMAGED)
		abort();
	reader_destroy(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const choices[] = {"", "i7iybg4l4xwpefmtaM", "qibpe", "i1tcrGLTe",
					      "beZs3"};
	static int fd;

	if (!root)
		make_root();

	struct decode_options options = {
		.names = {.symfs = root, .buildid_dir = root, .kallsyms = "/dev/null"}};
	struct reader *reader = fuzz_reader(span_of(data, size));
	struct output output = {.fd = fuzz_empty_file(&fd), .name = "output"};
	struct writer *writer = writer_create(&output, NULL);

	if (itrace_parse(&options.itrace, choices[size / 8 % ARRAY_SIZE(choices)]))
		abort();
	decode_run(&options, reader, writer, &output);
	reader_destroy(reader);
	writer_destroy(writer);
	output_flush(&output);
	buffer_free(&output.buffer);
	if (diag_status() == STATUS_OK)
		read_back(fd);
	return 0;
}
