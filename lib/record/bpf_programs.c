#include "record/bpf_programs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/date.h"
#include "base/diag.h"
#include "base/io.h"
#include "base/text.h"
#include "record/bpf_query.h"
#include "stream/bounds.h"
#include "stream/write/writer.h"
#include "sym/kernel/kallsyms.h"
#include "sys/procfs.h"

#ifdef HAVE_LIBBPF
#include <bpf/btf.h>
#endif

/* BPF_PROG_TYPE_TRACING, STRUCT_OPS, EXT and LSM, which older headers lack. */
#define FIRST_TRAMPOLINE_TYPE 26
#define LAST_TRAMPOLINE_TYPE 29
#define LONGEST_KSYMBOL 511

struct bpf_scan bpf_scan_start(const struct event *first)
{
	struct bpf_scan scan = {.first = first};

	for (uint32_t id; (id = bpf_query_next(scan.last_id));)
		scan.last_id = id;
	scan.is_denied = errno == EPERM || errno == EACCES;
	if (scan.is_denied)
		diag_verbose("listing BPF programs needs CAP_SYS_ADMIN, so only those that a "
			     "recorded task loads will have names, and none will have lines");
	return scan;
}

void bpf_scan_free(struct bpf_scan *scan)
{
	map_free(&scan->announced);
	buffer_free(&scan->btf);
}

static void append_record(void *out, const struct record *record)
{
	buffer_put_span(out, record_bytes(record));
}

/* Empties `contents`. */
static void put_feature(struct buffer *out, enum feature id, struct buffer *contents)
{
	struct buffer storage = {0}, scratch = {0};
	const struct record record = encode_feature(&storage, id, buffer_span(contents));

	if (contents->size <= LIMIT_FEATURE_SIZE)
		record_make_portable(&record, &scratch, append_record, out);
	buffer_free(&storage);
	buffer_free(&scratch);
	buffer_free(contents);
}

/* The programs of one object file share their BTF, and have neighbouring ids. */
static void put_features(struct bpf_scan *scan, const struct bpf_program_info *program,
			 struct buffer *out)
{
	uint32_t btf_id = program->info.btf_id;
	struct buffer contents = {0};

	if (btf_id && btf_id != scan->last_btf_id) {
		scan->last_btf_id = btf_id;
		bpf_query_btf(btf_id, &scan->btf);
		if (scan->btf.size) {
			bpf_btf_put(&contents, btf_id, buffer_span(&scan->btf));
			put_feature(out, FEATURE_BPF_BTF, &contents);
		}
	}
	bpf_program_info_put(&contents, program);
	put_feature(out, FEATURE_BPF_PROG_INFO, &contents);
}

/* Appends the name in BTF of each of the program's functions, in order. */
static void list_full_names(struct span btf, const struct bpf_program_info *program, strlist *names)
{
#ifdef HAVE_LIBBPF
	struct cursor items = cursor_over(program->arrays[BPF_FUNC_INFO]);
	struct btf *types = cursor_left(&items) ? btf__new(btf.data, (uint32_t)btf.size) : NULL;

	while (types && cursor_left(&items)) {
		struct cursor item =
			cursor_over(cursor_bytes(&items, program->info.func_info_rec_size));

		cursor_skip(&item, sizeof(uint32_t)); /* insn_off */

		const struct btf_type *type = btf__type_by_id(types, cursor_u32(&item));
		const char *name = type ? btf__name_by_offset(types, type->name_off) : NULL;

		if (!name)
			break;
		vector_push(names, string_copy(name));
	}
	btf__free(types);
#else
	(void)btf, (void)program, (void)names;
#endif
}

/* Without BTF the kernel keeps 15 bytes of a program's name, and calls each subprogram F. */
static void put_functions(const struct bpf_scan *scan, const struct bpf_program_info *program,
			  struct buffer *out)
{
	struct cursor starts = cursor_over(program->arrays[BPF_JITED_KSYMS]);
	struct cursor lengths = cursor_over(program->arrays[BPF_JITED_FUNC_LENS]);
	struct cursor tags = cursor_over(program->arrays[BPF_PROG_TAGS]);
	struct buffer name = {0};
	strlist full = {0};

	list_full_names(buffer_span(&scan->btf), program, &full);
	for (size_t i = 0; cursor_left(&starts) && cursor_left(&tags); i++) {
		struct ksymbol_record ksymbol = {.address = cursor_u64(&starts),
						 .length = cursor_u32(&lengths),
						 .kind = PERF_RECORD_KSYMBOL_TYPE_BPF};

		name.size = 0;
		buffer_put_string(&name, "bpf_prog_");
		text_hex_bytes(&name, cursor_bytes(&tags, BPF_TAG_SIZE));
		if (i < full.count)
			text_format(&name, "_%.*s", LONGEST_KSYMBOL, full.items[i]);
		else if (i)
			buffer_put_string(&name, "_F");
		else if (program->info.name[0])
			text_format(&name, "_%.*s", BPF_OBJ_NAME_LEN, program->info.name);
		ksymbol.name = buffer_string(&name);
		if (ksymbol.length)
			encode_ksymbol(out, scan->first, &ksymbol);
	}
	strlist_free(&full);
	buffer_free(&name);
}

static void put_load_event(const struct event *first, const struct bpf_prog_info *info,
			   struct buffer *out)
{
	size_t start = encode_begin(out, PERF_RECORD_BPF_EVENT, 0);

	buffer_put_u16(out, PERF_BPF_EVENT_PROG_LOAD);
	buffer_put_u16(out, 0);
	buffer_put_u32(out, info->id);
	buffer_put(out, info->tag, BPF_TAG_SIZE);
	encode_trailer(out, first, NULL);
	encode_end(out, start);
}

static uint64_t load_time_of(const struct bpf_prog_info *info, const struct bpf_records *out)
{
	uint64_t age = clock_ns(CLOCK_BOOTTIME) - info->load_time;

	return max_u64(out->earliest, out->now - min_u64(age, out->now));
}

/* Returns whether a program may be entered through code that the kernel has generated for it. */
static bool describe_up_to(struct bpf_scan *scan, uint32_t last_id, const struct bpf_records *out)
{
	struct buffer storage = {0};
	struct bpf_program_info program;
	bool uses_trampolines = false;

	for (uint32_t id; (id = bpf_query_next(scan->last_id)) && id <= last_id;) {
		scan->last_id = id;
		if (!bpf_query_program(id, &program, &storage))
			continue;
		uses_trampolines |= program.info.type == BPF_PROG_TYPE_XDP ||
				    (program.info.type >= FIRST_TRAMPOLINE_TYPE &&
				     program.info.type <= LAST_TRAMPOLINE_TYPE);
		put_features(scan, &program, out->features);
		if (map_get_number(&scan->announced, id))
			continue;

		size_t start = out->timed->size;

		put_functions(scan, &program, out->timed);
		put_load_event(scan->first, &program.info, out->timed);
		encode_set_time(out->timed, start, scan->first, load_time_of(&program.info, out));
	}
	map_free(&scan->announced);
	buffer_free(&storage);
	return uses_trampolines;
}

/* Only kallsyms lists them, and without sizes. Each fits in a page. */
static void put_trampolines(const struct event *first, struct buffer *out)
{
	int fd = open(RUNNING_KALLSYMS, O_RDONLY | O_CLOEXEC);
	struct kallsyms table = {0};

	if (fd < 0)
		return;
	(void)kallsyms_read(&table, fd);
	(void)close(fd);
	for (size_t i = 0; i < table.modules.count; i++) {
		uint64_t start = table.modules.items[i].start,
			 end = start + (uint64_t)getpagesize();
		struct lookup_result found = {0};

		kallsyms_find(&table, "bpf", start, false, &found);
		if (!found.symbol || !strncmp(found.symbol, "bpf_prog_", strlen("bpf_prog_")))
			continue;
		if (i + 1 < table.modules.count)
			end = min_u64(end, table.modules.items[i + 1].start);
		encode_ksymbol(out, first,
			       &(struct ksymbol_record){.address = start,
							.length = (uint32_t)(end - start),
							.kind = PERF_RECORD_KSYMBOL_TYPE_BPF,
							.name = found.symbol});
	}
	kallsyms_free(&table);
}

/* The kernel takes a tenth of a second to print kallsyms, so it is read only if it may help. */
void bpf_scan_describe_earlier(const struct bpf_scan *start, struct buffer *out)
{
	struct bpf_scan scan = {.first = start->first};
	struct buffer programs = {0};

	if (start->is_denied)
		encode_note(out, NOTE_BPF_UNLISTED, span_of(&(uint8_t){BPF_UNLISTED_VERSION}, 1));
	if (!start->last_id)
		return;
	if (describe_up_to(&scan, start->last_id,
			   &(struct bpf_records){.features = out, .timed = &programs}))
		put_trampolines(scan.first, out);
	buffer_put_span(out, buffer_span(&programs));
	buffer_free(&programs);
	bpf_scan_free(&scan);
}

void bpf_scan_watch(struct bpf_scan *scan, const struct record *record)
{
	struct cursor body = record_body(record);

	if (!scan->first || scan->is_denied || cursor_u16(&body) != PERF_BPF_EVENT_PROG_LOAD)
		return;
	cursor_skip(&body, sizeof(uint16_t));
	map_put_number(&scan->announced, cursor_u32(&body), 1);
}

bool bpf_scan_has_news(const struct bpf_scan *scan)
{
	return scan->first && !scan->is_denied &&
	       (scan->announced.count || bpf_query_next(scan->last_id));
}

void bpf_scan_describe_new(struct bpf_scan *scan, const struct bpf_records *out)
{
	(void)describe_up_to(scan, UINT32_MAX, out);
}
