/* The compiled printer: against libtraceevent on this kernel's formats, and on made-up ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ctype.h>
#include <event-parse.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "base/text.h"
#include "stream/tracing.h"
#include "tracepoint/tracepoint.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define LEAKS_ALLOWED(call) (__lsan_disable(), (call), __lsan_enable())
#else
#define LEAKS_ALLOWED(call) (call)
#endif

#define PAYLOAD_SIZE 2048
#define PAYLOADS_PER_FORMAT 24

static const char *name_address(void *context, uint64_t address, uint64_t *offset)
{
	(void)context;
	*offset = address & 0xff;
	return address & 0x100 ? "function" : NULL;
}

static char *name_for_library(void *context, unsigned long long *address, char **module)
{
	uint64_t offset;
	const char *name = name_address(context, *address, &offset);

	*address -= offset;
	*module = NULL;
	return (char *)name;
}

struct machine_kind {
	bool big_endian;
	uint8_t long_size;
};

static struct trace_catalog *catalog_of(struct span text, struct machine_kind machine)
{
	struct tracing_data tracing = {machine.big_endian, machine.long_size, 4096, true,
				       .printk_formats =
					       span_of_string("0xc0de : \"constant\\n\"\n")};
	struct buffer blob = {0};

	vector_push(&tracing.formats,
		    (struct tracing_format){span_of_string("test"), .text = text});
	tracing_serialize(&tracing, &blob);

	struct trace_catalog *catalog =
		trace_catalog_create(buffer_span(&blob), name_address, NULL);

	assert_non_null(catalog);
	vector_free(&tracing.formats);
	buffer_free(&blob);
	return catalog;
}

static uint64_t next_random(void)
{
	static uint64_t state = 0x9e3779b97f4a7c15;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

static void put_integer(uint8_t *to, uint64_t value, size_t size)
{
	memcpy(to, (uint8_t *)&value + (HOST_IS_BIG_ENDIAN ? 8 - size : 0), size);
}

/* libtraceevent checks neither lengths nor divisors, so such fields get harmless values. */
static uint64_t random_value(const char *format)
{
	static const char *const careful[] = {"__print_hex", "__print_array", "%.*s", " / ", " % "};
	uint64_t value = next_random();

	for (size_t i = 0; i < ARRAY_SIZE(careful); i++) {
		if (strstr(format, careful[i]))
			return 1 + value % 4;
	}
	return value % 3 == 0   ? value >> 8
	       : value % 3 == 1 ? (value >> 8) % 12
				: value >> 8 & value >> 30;
}

static void fill_text(uint8_t *to, size_t size)
{
	for (size_t i = 0; i + 1 < size; i++)
		to[i] = 'a' + next_random() % 26;
}

static void fill_payload(const struct tracepoint *tracepoint, const char *format, uint64_t id,
			 uint8_t *payload)
{
	size_t tail = PAYLOAD_SIZE / 2;

	memset(payload, 0, PAYLOAD_SIZE);
	for (size_t i = 0; i < tracepoint->field_count; i++) {
		const struct trace_field *field = &tracepoint->fields[i];
		uint8_t *at = payload + field->offset;

		assert_true(field->offset + field->size < PAYLOAD_SIZE / 2);
		if (field->storage >= STORED_DATA_LOC) {
			size_t base =
				field->storage == STORED_REL_LOC ? field->offset + field->size : 0;

			put_integer(at, 32 << 16 | (tail - base), 4);
			fill_text(payload + tail, 32);
			tail += 32;
		} else if (field->kind == FIELD_STRING || field->kind == FIELD_ARRAY) {
			fill_text(at, field->size ? field->size : 8);
			if (field->kind == FIELD_ARRAY && field->size == 28) /* a socket address */
				put_integer(at, next_random() % 2 ? 2 : 10, 2);
		} else {
			put_integer(at, random_value(format), field->size);
		}
	}
	put_integer(payload, id, 2);
}

static void squeeze(struct buffer *text)
{
	size_t kept = 0;

	for (size_t i = 0; i < text->size; i++) {
		if (!strchr(" \t\n", text->data[i]))
			text->data[kept++] = text->data[i];
	}
	text->size = kept;
}

static bool pads_labels(const char *format)
{
	return strstr(format, "%-8s") || strstr(format, "%3s");
}

static bool has_unknown_flag(const struct tep_print_arg *argument)
{
	if (!argument)
		return false;
	if (argument->type == TEP_PRINT_OP &&
	    (has_unknown_flag(argument->op.left) || has_unknown_flag(argument->op.right)))
		return true;
	for (const struct tep_print_flag_sym *flag =
		     argument->type == TEP_PRINT_FLAGS ? argument->flags.flags : NULL;
	     flag; flag = flag->next) {
		if (!isdigit(*flag->value))
			return true;
	}
	return has_unknown_flag(argument->next);
}

/* It fails on tabs and most sizeofs, garbles %c, shows a flag of unknown value if none is set. */
static bool library_is_wrong(const struct tep_event *event, const char *format)
{
	if (event->flags & TEP_EVENT_FL_FAILED)
		return strstr(format, "sizeof(u64)") || strchr(strstr(format, "print fmt"), '\t');
	if (strcmp(event->name, "kvm_nested_vmenter") == 0) /* it misreads a ? b ? c : d : e */
		return true;
	return strstr(format, "%c") || has_unknown_flag(event->print_fmt.args);
}

static bool prints_alike(const struct tracepoint *tracepoint, struct tep_event *event,
			 const char *format)
{
	static uint8_t payload[PAYLOAD_SIZE];
	struct tep_record record = {.data = payload, .size = PAYLOAD_SIZE};
	struct buffer ours = {0}, theirs = {0};
	struct trace_seq text;
	bool alike = true;

	trace_seq_init(&text);
	for (int i = 0; i < PAYLOADS_PER_FORMAT && alike; i++) {
		fill_payload(tracepoint, format, (uint64_t)event->id, payload);
		ours.size = theirs.size = 0;
		tracepoint_print(tracepoint, span_of(payload, PAYLOAD_SIZE), &ours);
		trace_seq_reset(&text);
		tep_print_event(event->tep, &text, &record, "%s", TEP_PRINT_INFO);
		buffer_put(&theirs, text.buffer, text.len);
		/* We keep to one line, and pad a value that has no label. */
		if (strpbrk(buffer_string(&theirs), "\n\t") || pads_labels(format)) {
			squeeze(&ours);
			squeeze(&theirs);
		}
		alike = span_equal(buffer_span(&ours), buffer_span(&theirs));
	}
	if (!alike)
		printf("%s\n  ours:   %s\n  theirs: %s\n", tracepoint->name, buffer_string(&ours),
		       buffer_string(&theirs));
	trace_seq_destroy(&text);
	buffer_free(&ours);
	buffer_free(&theirs);
	return alike;
}

struct tally {
	size_t compared, different;
};

static void compare_format(const char *format, struct tally *tally)
{
	struct trace_catalog *catalog = catalog_of(
		span_of_string(format), (struct machine_kind){HOST_IS_BIG_ENDIAN, sizeof(long)});
	const struct tracepoint *tracepoint =
		trace_catalog_find(catalog, strtoull(strstr(format, "ID:") + 3, NULL, 10));
	struct tep_handle *library = tep_alloc();
	struct tep_event *event = NULL;

	assert_non_null(tracepoint);
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(library, sizeof(long));
	tep_set_function_resolver(library, name_for_library, NULL);
	/* Given a format as it stands, libtraceevent leaks on some. */
	LEAKS_ALLOWED(tep_parse_format(library, &event, format, strlen(format), "test"));
	if (event && !library_is_wrong(event, format)) {
		tally->compared++;
		tally->different += !prints_alike(tracepoint, event, format);
	}
	tep_free(library);
	trace_catalog_destroy(catalog);
}

static void every_format_of_this_kernel_prints_as_in_libtraceevent(void **state)
{
	struct tally tally = {0};
	struct buffer text = {0};
	glob_t files;

	(void)state;
	if (glob("/sys/kernel/tracing/events/*/*/format", 0, NULL, &files) != 0 ||
	    access(files.gl_pathv[0], R_OK) != 0) {
		globfree(&files);
		print_message("tracefs is not readable\n");
		skip();
	}
	for (size_t i = 0; i < files.gl_pathc; i++) {
		text.size = 0;
		if (read_file(files.gl_pathv[i], &text)) /* a probe may have gone */
			compare_format(buffer_string(&text), &tally);
	}
	print_message("%zu of %zu formats compared\n", tally.compared, files.gl_pathc);
	assert_true(tally.compared >= files.gl_pathc * 9 / 10);
	assert_int_equal(tally.different, 0);
	buffer_free(&text);
	globfree(&files);
}

static const char fields[] =
	"name: made_up\nID: 7\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:short small;\toffset:2;\tsize:2;\tsigned:1;\n"
	"\tfield:int zero;\toffset:4;\tsize:4;\tsigned:1;\n"
	"\tfield:u64 wide;\toffset:8;\tsize:8;\tsigned:0;\n"
	"\tfield:__data_loc char[] path;\toffset:16;\tsize:4;\tsigned:0;\n"
	"\tfield:__rel_loc u16[] list;\toffset:20;\tsize:4;\tsigned:0;\n"
	"\tfield:char full[4];\toffset:24;\tsize:4;\tsigned:0;\n"
	"\tfield:long word;\toffset:28;\tsize:4;\tsigned:1;\n\n";

static const uint8_t little_payload[] = {7,  0, 0xfe, 0xff, 0,    0,    0,   0,   0x21, 0x01,
					 0,  0, 0,    0,    0,    0x80, 32,  0,   4,    0,
					 12, 0, 4,    0,    'a',  'b',  'c', 'd', 0xde, 0xc0,
					 0,  0, 'x',  '\n', 0x1b, 0,    1,   0,   6,    0};
static const uint8_t big_payload[] = {0,    7,    0xff, 0xfe, 0,    0,    0,   0,   0x80, 0,
				      0,    0,    0,    0,    0x01, 0x21, 0,   4,   0,    32,
				      0,    4,    0,    12,   'a',  'b',  'c', 'd', 0,    0,
				      0xc0, 0xde, 'x',  '\n', 0x1b, 0,    0,   1,   0,    6};

#define RAW_FIELDS " small=-2 zero=0 wide=9223372036854776097 path=ARRAY[78, 0a, 1b, 00] list="

/* On a machine whose long has 32 bits. The caller frees the result. */
static char *printed(const char *print_format, bool big_endian, struct span payload)
{
	char *text = string_format("%sprint fmt: %s\n", fields, print_format);
	struct trace_catalog *catalog =
		catalog_of(span_of_string(text), (struct machine_kind){big_endian, 4});
	struct buffer out = {0};

	tracepoint_print(trace_catalog_find(catalog, 7), payload, &out);
	trace_catalog_destroy(catalog);
	free(text);
	return (char *)buffer_string(&out);
}

static void assert_prints(const char *print_format, const char *expected)
{
	for (int big = 0; big < 2; big++) {
		char *text =
			printed(print_format, big,
				span_of(big ? big_payload : little_payload, sizeof(big_payload)));

		assert_string_equal(text, expected);
		free(text);
	}
}

static void either_byte_order_and_a_short_long(void **state)
{
	(void)state;
	assert_prints("\"%hd %llx %lx %zu\", REC->small, REC->wide, REC->wide, REC->wide",
		      "-2 8000000000000121 121 289");
	assert_prints("\"%ld %s\", -2, REC->word", "-2 constant");
	assert_prints("\"%s|%.2s|%-6s|%6s\", REC->full, REC->full, REC->full, REC->full",
		      "abcd|ab|abcd  |  abcd");
	assert_prints(
		"\"%s\", __print_array(__get_rel_dynamic_array(list), __get_rel_dynamic_array_len(list) / sizeof(u16), 2)",
		"1 6");
	assert_prints("\"%u\", ((u16 *)__get_rel_dynamic_array(list))[1]", "6");
	assert_prints("\"%pS %ps %pS %p\", REC->wide, REC->wide, REC->word, REC->zero",
		      "function+0x21 function 0xc0de (nil)");
	assert_prints("\"%pI4 %3phC %pU\", REC->full, REC->full, REC->full",
		      "97.98.99.100 61:62:63 ?");
	assert_prints("\"'%c%c' 100%%\\n\", REC->wide, REC->zero ? 'y' : 'n'", "'!n' 100%");
}

static void integers_print_as_in_printf(void **state)
{
	static const char *const flags[] = {"", "-", "0", "#", "+", " ", "#0", "-0", "+0"};
	static const char *const sizes[] = {"", "1", "7", "30", ".0", ".5", "9.4"};
	static const int values[] = {0, 9, -300};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(flags) * ARRAY_SIZE(sizes) * ARRAY_SIZE(values); i++) {
		int value = values[i / ARRAY_SIZE(flags) / ARRAY_SIZE(sizes)];

		for (const char *letter = "duxXo"; *letter; letter++) {
			char *conversion = string_format(
				"%%%s%s%c", flags[i % ARRAY_SIZE(flags)],
				sizes[i / ARRAY_SIZE(flags) % ARRAY_SIZE(sizes)], *letter);
			char *format = string_format("\"%s\", %d", conversion, value);
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
			char *expected = string_format(conversion, value);

			assert_prints(format, expected);
			free(conversion);
			free(format);
			free(expected);
		}
	}
}

static void text_is_escaped(void **state)
{
	(void)state;
	assert_prints(
		"\"\x1b[%s]\\n%s\", __get_str(path), __print_symbolic(REC->zero, { 0, \"\x07\" })",
		"\\x1b[x\\n\\x1b] \\x07");
}

static void what_would_crash_libtraceevent_is_harmless(void **state)
{
	(void)state;
	assert_prints("\"%d %d\", REC->small / REC->zero, REC->small % REC->zero", "0 0");
	assert_prints("\"%d %d\", 1 / 0, 1 % (1 - 1)", "0 0");
	assert_prints("\"%d %d\", REC->zero ? 0 : REC->full[0 < 1], (void **)!0", "98 1");
	assert_prints("\"%d %d\", REC->full[4], REC->full[REC->wide]", "0 0");
	assert_prints("\"%s\", __print_hex(REC->full, 100000)", "61 62 63 64");
	assert_prints("\"%s\", __print_array(REC->full, REC->wide, 0)", "97 98 99 100");
}

static void assert_unusable(const char *print_format)
{
	char *text = printed(print_format, false, span_of(little_payload, sizeof(little_payload)));

	assert_string_equal(text, "[FAILED TO PARSE]" RAW_FIELDS
				  "ARRAY[01, 00, 06, 00] full=abcd word=49374");
	free(text);
}

static void an_unusable_print_format_shows_the_fields(void **state)
{
	static const char *const formats[] = {
		"",
		"\"open",
		"\"%d\"",
		"\"%n\", 1",
		"\"%\"",
		"\"%d\", REC->absent",
		"\"%d\", (",
		"\"%d\", 1 ?",
		"\"%d\", helper(1)",
		"\"%s\", __get_str(zero)",
		"\"%s\", __print_flags(1, \"|\", { REC->zero, \"a\" })",
		"\"%d\", 1[2]"};
	struct buffer deep = {0};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		assert_unusable(formats[i]);
	for (const char *filler = "(~"; *filler; filler++) {
		deep.size = 0;
		buffer_put_string(&deep, "\"%d\", ");
		buffer_fill(&deep, *filler, 100000);
		buffer_put_byte(&deep, '1');
		buffer_fill(&deep, ')', *filler == '(' ? 100000 : 0);
		assert_unusable(buffer_string(&deep));
	}
	buffer_free(&deep);
}

static void a_cut_payload_is_damage(void **state)
{
	(void)state;
	for (size_t size = 2; size <= 36; size++) {
		uint8_t *payload = memcpy(memory_alloc(size), little_payload, size);

		diag_init("test", VERBOSITY_SILENT);

		char *text = printed("\"%d %s\", REC->zero, __get_str(path)", false,
				     span_of(payload, size));

		assert_int_equal(diag_status(), size < 36 ? STATUS_DAMAGED : STATUS_OK);
		assert_int_equal(strstr(text, "[BAD PAYLOAD]") == text, size < 36);
		free(text);
		free(payload);
	}
}

static void fields_have_types_and_values(void **state)
{
	struct trace_catalog *catalog =
		catalog_of(span_of_string(fields), (struct machine_kind){true, 4});
	const struct tracepoint *tracepoint = trace_catalog_find(catalog, 7);
	const struct trace_field *list = tracepoint_field(tracepoint, "list");
	struct span raw = span_of(big_payload, sizeof(big_payload));
	struct trace_value value;

	(void)state;
	assert_null(trace_catalog_find(catalog, 8));
	assert_true(
		tracepoint_value(tracepoint, tracepoint_field(tracepoint, "small"), raw, &value));
	assert_int_equal(value.number, -2);
	assert_true(
		tracepoint_value(tracepoint, tracepoint_field(tracepoint, "path"), raw, &value));
	assert_true(span_equal(value.bytes, span_of_string("x\n\x1b")));
	assert_int_equal(list->kind, FIELD_ARRAY);
	assert_true(tracepoint_value(tracepoint, list, raw, &value));
	assert_int_equal(tracepoint_element(tracepoint, list, value.bytes, 1), 6);
	trace_catalog_destroy(catalog);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_format_of_this_kernel_prints_as_in_libtraceevent),
		cmocka_unit_test(either_byte_order_and_a_short_long),
		cmocka_unit_test(integers_print_as_in_printf),
		cmocka_unit_test(text_is_escaped),
		cmocka_unit_test(what_would_crash_libtraceevent_is_harmless),
		cmocka_unit_test(an_unusable_print_format_shows_the_fields),
		cmocka_unit_test(a_cut_payload_is_damage),
		cmocka_unit_test(fields_have_types_and_values),
	};

	diag_init("test", VERBOSITY_SILENT);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
