#include "stream/read/start.h"

#include "base/diag.h"
#include "stream/bounds.h"
#include "stream/seal.h"

#define V1_MAGIC "PERFFILE"
#define EXCERPT_SIZE 60

struct skipped_bytes {
	uint64_t size;
	bool is_binary;
	char excerpt[EXCERPT_SIZE + 1]; /* its first line */
};

static bool is_file_header_size(uint64_t size)
{
	return size == FILE_HEADER_SIZE || size == OLD_FILE_HEADER_SIZE;
}

struct start start_at(struct span bytes)
{
	for (int swap = 0; swap <= 1 && bytes.size >= START_SIZE; swap++) {
		struct cursor cursor = cursor_swapped(bytes, swap);
		uint64_t magic = cursor_u64(&cursor), size = cursor_u64(&cursor);
		/* Version 1 wrote its magic as text, so only the size tells its byte order. */
		bool is_perf =
			magic == PERF_MAGIC || memcmp(bytes.data, V1_MAGIC, strlen(V1_MAGIC)) == 0;

		if ((is_perf || magic == DENSE_MAGIC) && size == PIPE_HEADER_SIZE)
			return (struct start){START_PIPE, swap, !is_perf, WRAPPER_NONE};
		if (is_perf && is_file_header_size(size))
			return (struct start){START_FILE, swap, false, WRAPPER_NONE};
	}
	return (struct start){0};
}

static struct start start_or_wrapper_at(struct span bytes)
{
	enum wrapper wrapper = wrapper_at(bytes);

	return wrapper ? (struct start){.form = START_WRAPPER, .wrapper = wrapper}
		       : start_at(bytes);
}

bool start_is_next(struct source *source)
{
	(void)source_need(source, START_SIZE);
	return start_or_wrapper_at(source_view(source)).form;
}

void start_skip_to_next(struct source *source)
{
	while (source_need(source, START_SIZE)) {
		/* The magics begin with one of these, in one byte order or the other. */
		if (strchr("P2S", *source->at) && start_at(source_view(source)).form)
			return;
		source->at++;
	}
	source->at = source->end;
}

bool is_text(struct span bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		uint8_t byte = bytes.data[i];

		if (byte < ' ' ? !(byte >= '\a' && byte <= '\r') && byte != '\033' : byte == 0xff)
			return false;
	}
	return true;
}

/* How many of its first eight bytes differ from the magic that is most like them. */
static size_t distance_from_magic(struct span bytes)
{
	const uint64_t magics[] = {PERF_MAGIC, __builtin_bswap64(PERF_MAGIC), DENSE_MAGIC,
				   __builtin_bswap64(DENSE_MAGIC)};
	size_t least = SIZE_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++) {
		size_t differing = 0;

		for (size_t at = 0; at < min_u64(bytes.size, sizeof(magics[i])); at++)
			differing += bytes.data[at] != ((const uint8_t *)&magics[i])[at];
		least = min_u64(least, differing);
	}
	return least;
}

static bool is_cut_header(struct span bytes)
{
	return bytes.size && bytes.size < START_SIZE && !distance_from_magic(bytes);
}

bool start_looks_damaged(struct span bytes)
{
	if (bytes.size < START_SIZE)
		return bytes.size >= sizeof(uint32_t) && is_cut_header(bytes);
	return distance_from_magic(bytes) <= 1 && !is_text(bytes);
}

/* A sealed stream can be read even if its pipe header is damaged. */
static struct start start_of_headless_stream(struct source *source)
{
	const size_t magic_offset = PIPE_HEADER_SIZE + RECORD_HEADER_SIZE;

	if (!source_need(source, magic_offset + SEAL_MAGIC_SIZE) ||
	    memcmp(source->at + magic_offset, SEAL_MAGIC, SEAL_MAGIC_SIZE) != 0)
		return (struct start){0};
	/* Reading SEAL_OPEN reports the damage, as it holds the checksum of the header. */
	return (struct start){.form = START_PIPE,
			      .dense = true,
			      .swap = load_u32(source->at + PIPE_HEADER_SIZE) != RECORD_EVENT_TYPE};
}

static void skip_byte(struct source *source, struct skipped_bytes *skipped)
{
	struct cursor rest = cursor_over(source_view(source));
	uint8_t byte = cursor_u8(&rest);
	size_t length = strlen(skipped->excerpt);

	skipped->is_binary |= !is_text(span_of(&byte, 1));
	if (length < EXCERPT_SIZE && skipped->size < 2 * EXCERPT_SIZE && (length || byte > ' '))
		skipped->excerpt[length] = (char)(byte == '\r' ? '\n' : byte);
	skipped->size++;
	source->at++;
}

static const char *first_line(struct skipped_bytes *skipped)
{
	skipped->excerpt[strcspn(skipped->excerpt, "\n")] = '\0';
	return skipped->excerpt;
}

static void explain_no_recording(struct source *source, struct skipped_bytes *skipped)
{
	static const struct {
		const char *prefix, *what;
	} known[] = {
		{"\177ELF", "an ELF file, not a perf recording; record a program with pcap-record"},
		{"\3757zXZ", "compressed with xz; pipe it through xz -d"},
		{"BZh", "compressed with bzip2; pipe it through bzip2 -d"},
		{"PERFILE2",
		 "its header has a size that no perf writes (at byte 8); the file is damaged"},
	};

	if (!skipped->size) {
		source_refuse(
			source,
			"the input is empty; check that the command before this one succeeded");
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strncmp(skipped->excerpt, known[i].prefix, strlen(known[i].prefix)) == 0) {
			source_refuse(source, "%s", known[i].what);
			return;
		}
	}
	if (skipped->is_binary)
		source_refuse(
			source,
			"not a perf recording: it has no PERFILE2 magic (at byte 0); "
			"give a perf.data file or the output of pcap-record or perf record -o -");
	else
		source_refuse(source,
			      "this is text (\"%s\"), not a perf recording; "
			      "give the binary stream, not what pdump or perf script prints",
			      first_line(skipped));
}

static void report_skipped(struct source *source, struct skipped_bytes *skipped,
			   bool precedes_recording)
{
	unsigned long long size = skipped->size, start = source_offset(source) - size;

	/* A stream that was cut inside its magic leaves only text. */
	if (skipped->is_binary || (precedes_recording && size <= sizeof(uint64_t) &&
				   is_cut_header(span_of_string(skipped->excerpt))))
		source_damaged(source,
			       "skipped %llu bytes that belong to no recording (at byte %llu)",
			       size, start);
	else if (size && precedes_recording)
		diag_warn(
			"%s: skipped %llu bytes of text before the recording (\"%s\"), such as a login banner",
			source->context->name, size, first_line(skipped));
	else if (size)
		diag_warn("%s: ignored %llu bytes of trailing text (at byte %llu): \"%s\"; "
			  "keep standard error out of the stream",
			  source->context->name, size, start, first_line(skipped));
}

struct start start_find(struct source *source, bool is_first)
{
	struct skipped_bytes skipped = {0};
	struct start start = {0};

	while (!is_first || skipped.size < LIMIT_BANNER_SIZE) {
		(void)source_need(source, START_SIZE);
		if (!source_available(source) || source_is_stopped(source))
			break;
		/* A wrapper's signature is too short to trust amid binary data. */
		start = (skipped.is_binary ? start_at : start_or_wrapper_at)(source_view(source));
		if (!start.form && !skipped.size)
			start = start_of_headless_stream(source);
		if (start.form)
			break;
		if (!skipped.size && is_cut_header(source_view(source))) {
			source_damaged(
				source,
				"cut short inside the header (at byte %llu); nothing can be read",
				(unsigned long long)source->end_offset);
			source->at = source->end;
			return start;
		}
		skip_byte(source, &skipped);
	}
	if (source_is_stopped(source))
		return (struct start){0};
	if (is_first && !start.form && source->beneath && source->context->damage_count)
		return start; /* a damaged wrapper, which has been reported, explains it */
	if (is_first && !start.form)
		explain_no_recording(source, &skipped);
	else
		report_skipped(source, &skipped, start.form);
	return start;
}
