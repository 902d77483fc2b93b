/*
 * --annotate --asm: functions by instruction.
 *
 * For people, rows with a function's name and with source lines stand between the instructions,
 * and long runs of cold instructions fold into one row. JSON has just a row for each instruction.
 */
#include <inttypes.h>

#include "base/diag.h"
#include "base/short_name.h"
#include "base/source_files.h"
#include "base/text.h"
#include "report/annotate.h"
#include "report/disassembly.h"
#include "report/symbol_set.h"

#define CONTEXT 5 /* instructions that are shown on each side of a hot one */
#define SHORTEST_FOLD 6
#define INSTRUCTION_INDENT 2

struct listing {
	struct table *table;
	const struct profile_event *event;
	const struct view_options *options;
	struct disassembly disassembly;
	const char *name, *dso;
	struct source_files sources;
	struct buffer text, last_source;
};

static const char *take_text(struct listing *listing)
{
	const char *text = table_keep(listing->table, buffer_string(&listing->text));

	listing->text.size = 0;
	return text;
}

/* For people, the cells stay blank where there are no samples. */
static void put_weights(struct listing *listing, struct weight self, struct weight total)
{
	const struct view_options *options = listing->options;
	struct table *table = listing->table;
	uint64_t whole = listing->disassembly.total.period;
	size_t first = table->cells.count;

	table_real(table, CELL_SHARE, "self", "Self", percent_of(self.period, whole));
	table_real(table, CELL_SHARE, "total",
		   listing->event->has_call_chains && !options->hide_total ? "Total" : NULL,
		   percent_of(total.period, whole));
	if (!options->hide_samples)
		table_count(table, "samples", "Samples", self.samples);
	view_put_period(table, listing->event, options, "period", "Self time", "Self count",
			self.period);
	for (size_t i = first; !options->is_json && !total.samples && i < table->cells.count; i++)
		table->cells.items[i].kind = CELL_BLANK;
}

/* Ends a row with `listing->text`. `listed` is NULL in a row that is not an instruction. */
static void end_row(struct listing *listing, const struct listed_instruction *listed,
		    uint32_t indent)
{
	struct table *table = listing->table;
	const char *text = take_text(listing);

	table_name(table, "addr", "Address",
		   listed ? arena_format(&table->texts, "0x%" PRIx64, listed->address) : "");
	table_name(table, "label", "Label",
		   listed && listed->label ? arena_format(&table->texts, "L%u", listed->label)
					   : "");
	vector_push(&table->cells,
		    (struct cell){"disasm", "Instruction", CELL_NAME, indent, .text = text});
	table->row_count++;
}

static void put_text_row(struct listing *listing)
{
	put_weights(listing, (struct weight){0}, (struct weight){0});
	end_row(listing, NULL, 0);
}

/* Puts nothing if the last instruction had the same source. */
static void put_source_row(struct listing *listing, struct instruction_source source)
{
	struct buffer *text = &listing->text;

	if (!source.file)
		return;

	const char *slash = strrchr(source.file, '/');

	text_format(text, "%s:%u", slash ? slash + 1 : source.file, source.line);
	if (*source.inlined)
		text_format(text, " (inlined %s)", source.inlined);
	if (span_equal(buffer_span(text), buffer_span(&listing->last_source))) {
		text->size = 0;
		return;
	}
	listing->last_source.size = 0;
	buffer_put_span(&listing->last_source, buffer_span(text));

	const char *code = annotate_display_line(
		listing->table, source_files_line(&listing->sources, source.file, source.line));

	text_format(text, "  %s", code + strspn(code, " "));
	put_text_row(listing);
}

static void put_json_details(struct listing *listing, const struct listed_instruction *listed,
			     struct instruction_source source)
{
	struct table *table = listing->table;

	table_name(table, "sym", NULL, listing->name);
	table_name(table, "dso", NULL, listing->dso);
	table_count(table, "offset", NULL,
		    listed->address - listing->disassembly.function->code.address);
	text_hex_bytes(&listing->text, listed->bytes);
	table_name(table, "insn", NULL, take_text(listing));
	table_name(table, "file", NULL, table_keep(table, source.file ?: "[unknown]"));
	table_count(table, "line", NULL, source.line);
	table_name(table, "inlined", NULL, table_keep(table, source.inlined));
	table_name(table, "source", NULL,
		   annotate_display_line(table, source_files_line(&listing->sources,
								  source.file ?: "", source.line)));
}

static void put_instruction(struct listing *listing, const struct listed_instruction *listed)
{
	struct instruction_source source = disassembly_source(&listing->disassembly, listed);

	if (listing->options->is_json)
		put_json_details(listing, listed, source);
	else
		put_source_row(listing, source);
	put_weights(listing, listed->self, listed->total);
	disassembly_put_text(&listing->disassembly, listed, &listing->text);
	end_row(listing, listed, INSTRUCTION_INDENT);
}

static void put_fold(struct listing *listing, const struct listed_instruction *first, size_t count)
{
	struct weight self = {0}, total = {0};

	for (size_t i = 0; i < count; i++) {
		weight_add(&self, first[i].self);
		weight_add(&total, first[i].total);
	}
	put_weights(listing, self, total);
	text_format(&listing->text, "... %zu instructions", count);
	end_row(listing, NULL, INSTRUCTION_INDENT);
	listing->last_source.size = 0;
}

static bool is_hot(const struct listing *listing, const struct listed_instruction *listed)
{
	const struct disassembly *whole = &listing->disassembly;
	double limit = listing->options->percent_limit;

	return listing->options->is_json ||
	       percent_of(listed->self.period, whole->self.period) >= limit ||
	       percent_of(listed->total.period, whole->total.period) >= limit;
}

static void put_instructions(struct listing *listing)
{
	const struct listed_instruction *all = listing->disassembly.instructions.items;
	size_t count = listing->disassembly.instructions.count;

	for (size_t next = 0, hot; next < count; next = hot + 1) {
		for (hot = next; hot < count && !is_hot(listing, &all[hot]);)
			hot++;

		size_t before = next ? CONTEXT : 0, after = hot < count ? CONTEXT : 0;
		size_t folded = hot - next - min_u64(hot - next, before + after);

		for (size_t i = next; i <= hot && i < count; i++) {
			if (folded >= SHORTEST_FOLD && i == next + before) {
				put_fold(listing, &all[i], folded);
				i += folded - 1;
			} else {
				put_instruction(listing, &all[i]);
			}
		}
	}
}

static void put_heading(struct listing *listing)
{
	const struct disassembly *disassembly = &listing->disassembly;
	uint64_t whole = listing->event->sum.period;
	struct buffer scratch = {0};

	if (listing->table->row_count)
		put_text_row(listing);
	text_format(&listing->text, "%s in %s: %.2f%% of the event",
		    listing->options->short_names ? short_name(listing->name, &scratch)
						  : listing->name,
		    listing->dso, percent_of(disassembly->self.period, whole));
	if (disassembly->total.period != disassembly->self.period)
		text_format(&listing->text, ", %.2f%% with its callees",
			    percent_of(disassembly->total.period, whole));
	put_text_row(listing);
	listing->last_source.size = 0;
	buffer_free(&scratch);
}

/* The functions that hold a frame of SYMBOL, or else all, with their weights in the event. */
static ranked_functions rank_functions(const struct profile *profile,
				       const struct profile_event *event, const char *symbol)
{
	const struct locations *locations = &profile->locations;
	struct symbol_set symbols =
		symbol ? symbol_set_find(locations, symbol) : (struct symbol_set){0};
	VECTOR(uint32_t) numbers = {0}; /* by location */
	ranked_functions ranked = {0};

	for (uint32_t i = 0; i < locations->table.keys.count; i++) {
		const struct location *location = location_at(locations, i);
		bool is_wanted = !symbol;

		for (uint32_t j = 0; !is_wanted && j < location->frame_count; j++)
			is_wanted = symbol_set_has(&symbols, &location->frames[j]);
		vector_push(&numbers, is_wanted ? function_codes_find(&profile->codes, location)
						: INTERN_ABSENT);
	}
	for (size_t stack = 0; numbers.count && stack < event->weights.count; stack++) {
		for (size_t i = 0; i < (symbol ? stack_depth(event, stack) : 1); i++) {
			uint32_t number = numbers.items[stack_at(event, stack)->locations[i]];

			if (number != INTERN_ABSENT)
				annotate_add_weight(
					&ranked, number,
					string_at(locations,
						  function_at(
							  locations,
							  profile->codes.all.items[number].function)
							  ->name),
					event->weights.items[stack]);
		}
	}
	symbol_set_free(&symbols);
	vector_free(&numbers);
	return ranked;
}

void asm_fill(struct table *table, const struct profile *profile, const struct profile_event *event,
	      const struct view_options *options)
{
	const struct locations *locations = &profile->locations;
	struct listing listing = {.table = table, .event = event, .options = options};
	ranked_functions ranked = rank_functions(profile, event, options->argument);

	annotate_keep_hottest(&ranked, event, options);
	vector_for_each(chosen, &ranked) {
		listing.disassembly = disassembly_create(profile, event, chosen->number);
		listing.disassembly.no_demangle = options->no_demangle;

		const struct function_code *code = listing.disassembly.function;
		const char *problem = disassembly_problem(profile, code);

		listing.name = chosen->name;
		listing.dso = string_at(
			locations,
			dso_at(locations, function_at(locations, code->function)->dso)->name);
		if (problem)
			diag_repeated(
				"%s: only sampled addresses are shown, without instructions: %s",
				listing.dso, problem);
		if (!options->is_json)
			put_heading(&listing);
		put_instructions(&listing);
		disassembly_free(&listing.disassembly);
	}
	vector_free(&ranked);
	source_files_free(&listing.sources);
	buffer_free(&listing.text);
	buffer_free(&listing.last_source);
}

bool asm_check(const struct profile *profile, const struct view_options *options)
{
	return !options->argument || symbol_check(profile, options->argument, false);
}
