#include "stream/read/placeholder_tracing.h"

#include "base/memory.h"
#include "stream/tracing.h"

#define FORMAT_TEXT                                                                                \
	"name: tracepoint_%llu\nID: %llu\nformat:\n"                                               \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"                     \
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"                     \
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"             \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"                                 \
	"\n\nprint fmt: \"\"\n"

/* perf insists on this layout of ftrace's ring, though no sample depends on it. */
static const char header_page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				  "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				  "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				  "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

void placeholder_tracing_data(const struct map *numbers, bool big_endian, struct buffer *out)
{
	struct tracing_data tracing = {.big_endian = big_endian,
				       .long_size = 8,
				       .page_size = 4096,
				       .header_page = span_of_string(header_page)};

	map_for_each(slot, numbers) {
		unsigned long long number = slot->key;
		struct tracing_format format = {
			.system = span_of_string("unknown"),
			.text = span_of_string(string_format(FORMAT_TEXT, number, number))};

		vector_push(&tracing.formats, format);
	}
	tracing_serialize(&tracing, out);
	vector_for_each(format, &tracing.formats)
		free((void *)format->text.data);
	tracing_free(&tracing);
}
