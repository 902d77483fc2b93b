#include "elf/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/memory.h"

/* Back references let a short name expand without bound. */
#define LONGEST_DEMANGLED MIB

struct sink {
	struct buffer *out;
	jmp_buf too_long;
};

static void append(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	if (sink->out->size + size > LONGEST_DEMANGLED)
		longjmp(sink->too_long, 1);
	buffer_put(sink->out, text, size);
}

/* Rust's legacy names are also valid C++ names, so one with their hash is tried as Rust. */
static bool demangle_native(const char *name, struct buffer *out)
{
	struct sink sink = {.out = out};

	if (setjmp(sink.too_long))
		return false;
	if ((name[1] != 'Z' || strstr(name, "17h")) &&
	    rust_demangle_callback(name, DMGL_NO_OPTS, append, &sink))
		return true;
	out->size = 0;
	return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, &sink);
}

/* camlList__map_12 is List.map_12, and $XX is a byte in hexadecimal. */
static void demangle_ocaml(const char *name, struct buffer *out)
{
	while (*name) {
		if (name[0] == '_' && name[1] == '_') {
			buffer_put_byte(out, '.');
			name += 2;
		} else if (name[0] == '$' && isxdigit((uint8_t)name[1]) &&
			   isxdigit((uint8_t)name[2])) {
			const char digits[] = {name[1], name[2], '\0'};

			buffer_put_byte(out, (uint8_t)strtoul(digits, NULL, 16));
			name += 3;
		} else {
			buffer_put_byte(out, (uint8_t)*name++);
		}
	}
}

const char *demangle(const char *name, struct buffer *scratch)
{
	scratch->size = 0;
	if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R' || name[1] == 'G')) {
		char *bare = memory_copy(span_of(name, strcspn(name, "@")));
		bool understood = demangle_native(bare, scratch);

		free(bare);
		if (is_plt_stub(name))
			buffer_put_string(scratch, PLT_SUFFIX);
		return understood ? buffer_string(scratch) : name;
	}
	if (strncmp(name, "caml", 4) == 0 && isupper((uint8_t)name[4])) {
		demangle_ocaml(name + 4, scratch);
		return buffer_string(scratch);
	}
	return name;
}
