/*
 * Prints network addresses and UUIDs through libtraceevent. It checks no bounds, so it never sees a
 * real payload: each %p form gets a made-up event with one field, into which we copy the bytes.
 */
#include <event-parse.h>

#include "base/text.h"
#include "tracepoint/program.h"

#define FIELD_OFFSET 8
#define SOCKADDR_SIZE 28 /* for IPv6; IPv4 needs less */

struct fallback_form {
	const char *letters;
	unsigned size;
};

/* The first match wins, so a form comes before any that is a prefix of it. */
/* clang-format off */
static const struct fallback_form forms[] = {
	{"MF", 6}, {"MR", 6}, {"M", 6}, {"mF", 6}, {"mR", 6}, {"m", 6},
	{"I4h", 4}, {"I4n", 4}, {"I4b", 4}, {"I4l", 4}, {"I4", 4},
	{"i4h", 4}, {"i4n", 4}, {"i4b", 4}, {"i4l", 4}, {"i4", 4},
	{"I6c", 16}, {"I6", 16}, {"i6", 16},
	{"Ub", 16}, {"UB", 16}, {"Ul", 16}, {"UL", 16}, {"U", 16},
	{"ISpc", SOCKADDR_SIZE}, {"ISp", SOCKADDR_SIZE}, {"ISc", SOCKADDR_SIZE},
	{"IS", SOCKADDR_SIZE}, {"iSp", SOCKADDR_SIZE}, {"iS", SOCKADDR_SIZE},
};
/* clang-format on */

struct fallback {
	struct tep_handle *library;
	struct trace_seq text;
	bool declared[ARRAY_SIZE(forms)];
};

const struct fallback_form *fallback_find(const char **letters)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		size_t length = strlen(forms[i].letters);

		if (strncmp(*letters, forms[i].letters, length) == 0) {
			*letters += length;
			return &forms[i];
		}
	}
	return NULL;
}

static struct fallback *fallback_create(bool big_endian)
{
	struct fallback *fallback = memory_new(struct fallback);

	fallback->library = tep_alloc();
	if (!fallback->library)
		memory_exhausted();
	tep_set_file_bigendian(fallback->library, big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(fallback->library,
				HOST_IS_BIG_ENDIAN ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	trace_seq_init(&fallback->text);
	return fallback;
}

void fallback_destroy(struct fallback *fallback)
{
	if (!fallback)
		return;
	trace_seq_destroy(&fallback->text);
	tep_free(fallback->library);
	free(fallback);
}

/* Returns the id of the form's event. */
static uint8_t declare(struct fallback *fallback, const struct fallback_form *form)
{
	uint8_t index = (uint8_t)(form - forms), id = index + 1;

	if (fallback->declared[index])
		return id;

	char *text = string_format("name: form\nID: %u\nformat:\n"
				   "\tfield:u8 common_type;\toffset:0;\tsize:1;\tsigned:0;\n\n"
				   "\tfield:u8 bytes[%u];\toffset:%u;\tsize:%u;\tsigned:0;\n\n"
				   "print fmt: \"%%p%s\", REC->bytes\n",
				   id, form->size, FIELD_OFFSET, form->size, form->letters);

	if (tep_parse_event(fallback->library, text, strlen(text), "system") != 0)
		memory_exhausted();
	free(text);
	fallback->declared[index] = true;
	return id;
}

void fallback_print(struct trace_catalog *catalog, const struct fallback_form *form,
		    struct span bytes, struct buffer *out)
{
	_Alignas(8) uint8_t payload[FIELD_OFFSET + SOCKADDR_SIZE] = {0};
	struct tep_record record = {.data = payload, .size = sizeof(payload)};
	bool is_socket = form->size == SOCKADDR_SIZE;
	uint8_t *field = payload + FIELD_OFFSET;

	if (bytes.size < form->size && !(is_socket && bytes.size >= 8)) {
		buffer_put_byte(out, '?');
		return;
	}
	if (!catalog->fallback)
		catalog->fallback = fallback_create(catalog->tracing.big_endian);

	struct fallback *fallback = catalog->fallback;

	payload[0] = declare(fallback, form);
	memcpy(field, bytes.data, min_u64(bytes.size, form->size));
	/* libtraceevent reads the address family in this host's order. */
	if (is_socket && catalog->tracing.big_endian != HOST_IS_BIG_ENDIAN)
		store_u16(field, __builtin_bswap16(load_u16(field)));
	trace_seq_reset(&fallback->text);
	tep_print_event(fallback->library, &fallback->text, &record, "%s", TEP_PRINT_INFO);
	text_escaped(out, span_of(fallback->text.buffer, fallback->text.len));
}
