/*
 * The whole of pdump, on any bytes. The input's size picks the format and its options. Names are
 * looked for under a directory that does not exist, so a made-up path opens nothing.
 */
#include "formats/format.h"
#include "tests/fuzz/input.h"

#define NOWHERE "/nonexistent"

static void ask_for_everything(struct text_options *text)
{
	memset(&text->show, true, sizeof(text->show));
	text->header = text->show_info = true;
	if (fields_select(&text->fields,
			  "+pid,+misc,+tod,+addr,+data_src,+weight,+srcline,+iregs,+uregs,"
			  "+brstack,+brstacksym,+phys_addr,+flags,+ipc,+callindent,+synth"))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct format_options printing = {0};
	size_t count = 1;

	while (output_formats[count])
		count++;

	const struct output_format *format = output_formats[size / 8 % count];
	const struct session_options options = {
		.names = {.symfs = NOWHERE, .buildid_dir = NOWHERE, .kallsyms = "/dev/null"},
		.inlines = true,
		.as_filter = format->dumps_every_record,
	};
	struct reader *reader = fuzz_reader(span_of(data, size));
	struct session *session = session_create(reader, &options);
	struct output output;

	if (!output_open(&output, "/dev/null", OUTPUT_TEXT))
		abort();
	if (size / 8 / count % 2)
		ask_for_everything(&printing.text);
	session_run(session, format->create(session, &output, &printing));
	session_destroy(session);
	reader_destroy(reader);
	output_close(&output, diag_status());
	return 0;
}
