/* BPF features. The input is the contents of BPF_PROG_INFO after their 16-bit size, then of
 * BPF_BTF. */
#include "sym/kernel/bpf_lines.h"
#include "base/diag.h"
#include "stream/encode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void apply(struct bpf_lines *lines, enum feature id, struct span contents)
{
	struct buffer storage = {0};
	const struct record record = encode_feature(&storage, id, contents);

	(void)bpf_lines_apply(lines, &record, "fuzz");
	buffer_free(&storage);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(span_of(data, size));
	struct intern strings = {0};
	struct bpf_lines lines = {.strings = &strings};

	diag_init("fuzz", VERBOSITY_SILENT);
	apply(&lines, FEATURE_BPF_PROG_INFO, cursor_bytes(&input, cursor_u16(&input)));
	apply(&lines, FEATURE_BPF_BTF, cursor_rest(&input));
	map_for_each(slot, &lines.by_address) {
		struct source_line line =
			bpf_lines_find(&lines, "bpf_prog_0000000000000000", slot->key, 8);

		if (line.file && (!*line.file || !line.line))
			abort();
	}
	bpf_lines_clear(&lines);
	intern_free(&strings);
	return 0;
}
