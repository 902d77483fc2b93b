/*
 * The whole of pdump, on any bytes. The input's size picks the format and its options. Names are
 * looked for under a directory that does not exist, so a made-up path opens nothing.
 */
#include "formats/raw/raw.h"
#include "formats/text/options.h"
#include "tests/fuzz/input.h"

#define NOWHERE "/nonexistent"

static const char *const styles[] = {
	"text", "all", "raw", "json", "folded", "flame", "pprof", "trace",
};

static struct format *create_format(const char *style, struct session *session,
				    struct output *output)
{
	static const struct format_options shared;
	static struct text_options text;

	if (format_find(style))
		return format_find(style)->create(session, output, &shared);
	if (strcmp(style, "raw") == 0)
		return raw_format_create(session, output);
	text = (struct text_options){.max_stack = UINT64_MAX, .inlines = true};
	if (strcmp(style, "all") == 0) {
		memset(&text.show, true, sizeof(text.show));
		text.header = text.full_header = true;
		if (fields_select(&text.fields,
				  "+pid,+misc,+tod,+addr,+data_src,+weight,+srcline,+iregs,+uregs,"
				  "+brstack,+brstacksym,+phys_addr"))
			abort();
	}
	return text_format_create(session, output, &text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *style = styles[size / 8 % ARRAY_SIZE(styles)];
	const struct session_options options = {
		.names = {.symfs = NOWHERE,
			  .buildid_dir = NOWHERE,
			  .kallsyms = "/dev/null",
			  .inlines = true,
			  .lines = true},
		.as_filter = strcmp(style, "raw") == 0,
	};
	struct reader *reader = fuzz_reader(span_of(data, size));
	struct session *session = session_create(reader, &options);
	struct output output;

	if (!output_open(&output, "/dev/null", OUTPUT_TEXT))
		abort();
	format_run(create_format(style, session, &output), session, &output);
	session_destroy(session);
	reader_destroy(reader);
	output_close(&output);
	return 0;
}
