/* A server's rows of sources, sums, stacks and frames, each after a 16-bit size, made a stream. */
#include "base/diag.h"
#include "formats/sources.h"
#include "store/replay.h"
#include "store/row_binary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct cursor next_rows(struct cursor *input)
{
	return rows_over(cursor_bytes(input, cursor_u16(input)));
}

/* As query_samples() promises. */
static bool is_complete(const struct answer *answer)
{
	vector_for_each(sum, &answer->sums) {
		const struct stored_stack *stack = map_get(&answer->stacks, sum->stack);

		if (!stack)
			return false;
		for (size_t i = 0; i < stack->depth; i++) {
			if (!map_get(&answer->frames, stack->frames[i]))
				return false;
		}
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = rows_over(span_of(data, size));
	struct query query = {.by_host = size & 1, .by_labels = size & 2, .by_thread = size & 4};
	struct answer answer = {0};
	struct output output;

	diag_init("fuzz", VERBOSITY_SILENT);
	if (!output_open(&output, NULL, OUTPUT_TEXT) ||
	    (size & 8 && names_parse(&query.select.symbols, "*a*")))
		abort();
	output.failed = true; /* so that nothing is written */
	if (answer_parse_sources(&answer, next_rows(&input)) &&
	    answer_parse_sums(&answer, next_rows(&input)) &&
	    answer_parse_stacks(&answer, next_rows(&input)) &&
	    answer_parse_frames(&answer, next_rows(&input)) && is_complete(&answer)) {
		struct writer *writer = writer_create(&output, NULL);

		(void)answer_write(&answer, &query, writer);
		writer_destroy(writer);
		sources_put_text(&output.buffer, &answer);
	}
	buffer_free(&output.buffer);
	answer_free(&answer);
	query_free(&query);
	return 0;
}
