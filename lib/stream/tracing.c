#include "stream/tracing.h"

#include "base/cursor.h"

static const char magic[] = "\x17\x08\x44tracing";
static const char ftrace[] = "ftrace";

/* What follows `label` on the first line of `text` that starts with it. */
static struct span line_value(struct span text, const char *label)
{
	struct cursor lines = cursor_over(text);
	size_t label_size = strlen(label);

	while (cursor_left(&lines)) {
		const uint8_t *end = memchr(lines.at, '\n', cursor_left(&lines));
		struct span line =
			cursor_bytes(&lines, end ? (size_t)(end - lines.at) : cursor_left(&lines));

		if (line.size >= label_size && memcmp(line.data, label, label_size) == 0)
			return span_of(line.data + label_size, line.size - label_size);
		cursor_skip(&lines, 1);
	}
	return span_of("", 0);
}

static void parse_formats(struct cursor *blob, struct span system, struct tracing_data *tracing)
{
	for (uint32_t count = cursor_u32(blob); count && !blob->failed; count--) {
		struct tracing_format format = {
			system, cursor_bytes(blob, cursor_u64(blob)), {0}, 0};
		struct span digits = line_value(format.text, "ID: ");

		format.name = line_value(format.text, "name: ");
		for (size_t i = 0;
		     i < digits.size && digits.data[i] >= '0' && digits.data[i] <= '9'; i++)
			format.id = format.id * 10 + (digits.data[i] - '0');
		vector_push(&tracing->formats, format);
	}
}

static struct span parse_labelled(struct cursor *blob, const char *label)
{
	if (strcmp(cursor_string(blob), label) != 0)
		cursor_fail(blob);
	return cursor_bytes(blob, cursor_u64(blob));
}

bool tracing_parse(struct span bytes, struct tracing_data *tracing)
{
	struct cursor blob = cursor_over(bytes);

	*tracing = (struct tracing_data){0};
	if (!span_equal(cursor_bytes(&blob, strlen(magic)), span_of_string(magic)))
		return false;
	tracing->has_command_lines = strcmp(cursor_string(&blob), "0.6") >= 0;
	tracing->big_endian = cursor_u8(&blob);
	blob.swap = tracing->big_endian != HOST_IS_BIG_ENDIAN;
	tracing->long_size = cursor_u8(&blob);
	tracing->page_size = cursor_u32(&blob);
	tracing->header_page = parse_labelled(&blob, "header_page");
	tracing->header_event = parse_labelled(&blob, "header_event");
	parse_formats(&blob, span_of_string(ftrace), tracing);
	for (uint32_t systems = cursor_u32(&blob); systems && !blob.failed; systems--)
		parse_formats(&blob, span_of_string(cursor_string(&blob)), tracing);
	tracing->kallsyms = cursor_bytes(&blob, cursor_u32(&blob));
	tracing->printk_formats = cursor_bytes(&blob, cursor_u32(&blob));
	if (tracing->has_command_lines)
		tracing->command_lines = cursor_bytes(&blob, cursor_u64(&blob));
	tracing->parsed_size = bytes.size - cursor_left(&blob);
	return !blob.failed;
}

void tracing_free(struct tracing_data *tracing)
{
	vector_free(&tracing->formats);
}

struct serializer {
	const struct tracing_data *tracing;
	struct buffer *out;
};

static void put_number(const struct serializer *to, uint64_t value, unsigned size)
{
	buffer_put_ordered(to->out, value, size, to->tracing->big_endian);
}

static void put_sized(const struct serializer *to, struct span text, unsigned length_size)
{
	put_number(to, text.size, length_size);
	buffer_put_span(to->out, text);
}

static void put_name(const struct serializer *to, struct span name)
{
	buffer_put_span(to->out, name);
	buffer_put_byte(to->out, 0);
}

static void put_formats_of(const struct serializer *to, struct span system)
{
	uint32_t count = 0;

	vector_for_each(format, &to->tracing->formats)
		count += span_equal(format->system, system);
	put_number(to, count, 4);
	vector_for_each(format, &to->tracing->formats) {
		if (span_equal(format->system, system))
			put_sized(to, format->text, 8);
	}
}

/* Consecutive formats of one subsystem make a section. perf accepts a repeated subsystem. */
static void put_subsystems(const struct serializer *to)
{
	const struct tracing_format *formats = to->tracing->formats.items;
	size_t count = to->tracing->formats.count;
	struct buffer sections = {0};
	struct serializer aside = {to->tracing, &sections};
	uint32_t section_count = 0;

	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1;
		     end < count && span_equal(formats[end].system, formats[first].system);)
			end++;
		if (span_equal(formats[first].system, span_of_string(ftrace)))
			continue;
		put_name(&aside, formats[first].system);
		put_number(&aside, end - first, 4);
		for (size_t i = first; i < end; i++)
			put_sized(&aside, formats[i].text, 8);
		section_count++;
	}
	put_number(to, section_count, 4);
	buffer_put_span(to->out, buffer_span(&sections));
	buffer_free(&sections);
}

void tracing_serialize(const struct tracing_data *tracing, struct buffer *out)
{
	const struct serializer to = {tracing, out};

	buffer_put_string(out, magic);
	put_name(&to, span_of_string(tracing->has_command_lines ? "0.6" : "0.5"));
	buffer_put_byte(out, tracing->big_endian);
	buffer_put_byte(out, tracing->long_size);
	put_number(&to, tracing->page_size, 4);
	put_name(&to, span_of_string("header_page"));
	put_sized(&to, tracing->header_page, 8);
	put_name(&to, span_of_string("header_event"));
	put_sized(&to, tracing->header_event, 8);
	put_formats_of(&to, span_of_string(ftrace));
	put_subsystems(&to);
	put_number(&to, 0, 4);
	put_sized(&to, tracing->printk_formats, 4);
	if (tracing->has_command_lines)
		put_sized(&to, tracing->command_lines, 8);
}

#define PLACEHOLDER_FORMAT                                                                         \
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

void tracing_placeholder(const struct map *numbers, bool big_endian, struct buffer *out)
{
	struct tracing_data tracing = {.big_endian = big_endian,
				       .long_size = 8,
				       .page_size = 4096,
				       .header_page = span_of_string(header_page)};

	map_for_each(slot, numbers) {
		unsigned long long number = slot->key;
		struct tracing_format format = {
			.system = span_of_string("unknown"),
			.text = span_of_string(string_format(PLACEHOLDER_FORMAT, number, number))};

		vector_push(&tracing.formats, format);
	}
	tracing_serialize(&tracing, out);
	vector_for_each(format, &tracing.formats)
		free((void *)format->text.data);
	tracing_free(&tracing);
}
