#include "report/disassembly.h"

#include <inttypes.h>

#include "base/short_name.h"
#include "base/text.h"
#include "elf/demangle.h"
#include "sym/object.h"

static bool is_in_kernel(const struct locations *locations, uint32_t dso)
{
	return dso_at(locations, dso)->in_kernel;
}

const char *disassembly_problem(const struct profile *profile, const struct function_code *function)
{
	const struct locations *locations = &profile->locations;

	if (function->code.bytes.size)
		return disasm_load(function->code.machine);
	return is_in_kernel(locations, function_at(locations, function->function)->dso)
		       ? "of the kernel's code, only that in a --vmlinux image can be shown"
		       : "neither a binary nor a jitdump with its code was found; "
			 "give the binary with --symfs or --buildid-dir";
}

/* The last instruction that starts at or before the address, or NULL. */
static struct listed_instruction *instruction_at(const struct disassembly *disassembly,
						 uint64_t address)
{
	size_t low = 0, high = disassembly->instructions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (disassembly->instructions.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &disassembly->instructions.items[low - 1] : NULL;
}

static struct listed_instruction *jump_target(const struct disassembly *disassembly,
					      const struct instruction *instruction)
{
	struct listed_instruction *target =
		instruction->is_branch && !instruction->is_call
			? instruction_at(disassembly, instruction->target)
			: NULL;

	return target && target->address == instruction->target ? target : NULL;
}

static void add_labels(struct disassembly *disassembly)
{
	struct instruction instruction;
	uint32_t labels = 0;

	vector_for_each(listed, &disassembly->instructions) {
		disasm_decode(disassembly->function->code.machine, listed->bytes, listed->address,
			      &instruction);

		struct listed_instruction *target = jump_target(disassembly, &instruction);

		if (target)
			target->label = 1;
	}
	vector_for_each(listed, &disassembly->instructions)
		listed->label = listed->label ? ++labels : 0;
}

/* Returns the number of bytes that were decoded. */
static size_t add_decoded(struct disassembly *disassembly)
{
	const struct found_code *code = &disassembly->function->code;
	struct cursor rest = cursor_over(code->bytes);
	struct instruction instruction;

	if (disassembly_problem(disassembly->profile, disassembly->function))
		return 0;
	for (uint64_t address = code->address; cursor_left(&rest); address += instruction.size) {
		disasm_decode(code->machine, span_of(rest.at, cursor_left(&rest)), address,
			      &instruction);
		vector_push(&disassembly->instructions,
			    (struct listed_instruction){
				    address, .bytes = cursor_bytes(&rest, instruction.size)});
	}
	add_labels(disassembly);
	return code->bytes.size;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct listed_instruction *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

/* Adds the sampled addresses that lie past the decoded code, and marks the function's locations. */
static void add_undecoded(struct disassembly *disassembly, uint32_t number, size_t decoded,
			  bool *is_own)
{
	const struct profile *profile = disassembly->profile;
	struct map added = {0};

	for (uint32_t i = 0; i < profile->locations.table.keys.count; i++) {
		const struct location *location = location_at(&profile->locations, i);

		is_own[i] = function_codes_find(&profile->codes, location) == number;
		if (!is_own[i] || (decoded && location->symbol_offset <= decoded) ||
		    map_get(&added, location->address))
			continue;
		map_put(&added, location->address, location);
		vector_push(&disassembly->instructions,
			    (struct listed_instruction){location->address, .location = location});
	}
	if (added.count)
		qsort(disassembly->instructions.items, disassembly->instructions.count,
		      sizeof(struct listed_instruction), compare_addresses);
	map_free(&added);
}

static void add_stack(struct disassembly *disassembly, const struct profile_event *event,
		      size_t number, const bool *is_own)
{
	const struct locations *locations = &disassembly->profile->locations;
	const uint32_t *stack = stack_at(event, number)->locations;
	struct weight weight = event->weights.items[number];
	bool is_in_stack = false;

	for (size_t i = 0; i < stack_depth(event, number); i++) {
		if (!is_own[stack[i]])
			continue;

		const struct location *location = location_at(locations, stack[i]);
		struct listed_instruction *listed = instruction_at(disassembly, location->address);
		/* Where the kernel was entered, the address is that of the instruction itself. */
		bool is_return =
			i &&
			is_in_kernel(locations, location->dso) ==
				is_in_kernel(locations, location_at(locations, stack[i - 1])->dso);

		if (is_return && listed && listed->bytes.size)
			listed = instruction_at(disassembly, location->address - 1) ?: listed;
		if (!listed)
			continue;
		if (i == 0) {
			weight_add(&listed->self, weight);
			weight_add(&disassembly->self, weight);
		}
		if (listed->last_stack != number + 1)
			weight_add(&listed->total, weight);
		listed->last_stack = number + 1;
		listed->location = location;
		is_in_stack = true;
	}
	if (is_in_stack)
		weight_add(&disassembly->total, weight);
}

struct disassembly disassembly_create(const struct profile *profile,
				      const struct profile_event *event, uint32_t number)
{
	struct disassembly disassembly = {profile, .function = &profile->codes.all.items[number]};
	bool *is_own = memory_zeroed(profile->locations.table.keys.count, sizeof(bool));

	add_undecoded(&disassembly, number, add_decoded(&disassembly), is_own);
	for (size_t stack = 0; stack < event->weights.count; stack++)
		add_stack(&disassembly, event, stack, is_own);
	free(is_own);
	return disassembly;
}

void disassembly_free(struct disassembly *disassembly)
{
	vector_free(&disassembly->instructions);
	buffer_free(&disassembly->scratch);
}

static void put_name(const struct disassembly *disassembly, const char *name, struct buffer *out)
{
	struct buffer plain = {0}, shortened = {0};

	buffer_put_string(out, disassembly->no_demangle
				       ? name
				       : short_name(demangle(name, &plain), &shortened));
	buffer_free(&plain);
	buffer_free(&shortened);
}

void disassembly_put_text(struct disassembly *disassembly, const struct listed_instruction *listed,
			  struct buffer *out)
{
	const struct found_code *code = &disassembly->function->code;
	struct instruction instruction;
	struct lookup_result found = {0};

	if (!listed->bytes.size)
		return;
	disasm_decode(code->machine, listed->bytes, listed->address, &instruction);
	buffer_put_string(out, instruction.text);

	const struct listed_instruction *target = jump_target(disassembly, &instruction);

	if (target && target->label)
		text_format(out, " <L%u>", target->label);
	else if (instruction.target && code->object)
		object_find(code->object, instruction.target, false, 0, &found);
	if (instruction.target && !instruction.is_branch)
		text_format(out, "  # %#" PRIx64, instruction.target);
	if (!found.symbol)
		return;
	buffer_put_string(out, " <");
	put_name(disassembly, found.symbol, out);
	if (found.offset)
		text_format(out, "+%#" PRIx64, found.offset);
	buffer_put_byte(out, '>');
}

struct instruction_source disassembly_source(struct disassembly *disassembly,
					     const struct listed_instruction *listed)
{
	const struct locations *locations = &disassembly->profile->locations;
	struct object *object = disassembly->function->code.object;
	struct buffer *inlined = &disassembly->scratch;
	struct lookup_result found = {0};

	if (object && listed->bytes.size)
		object_find(object, listed->address, false, LOOKUP_INLINES | LOOKUP_LINES, &found);

	struct source_line source = found.inline_count ? found.inlines->source : found.source;

	inlined->size = 0;
	for (uint32_t i = found.inline_count; i--;) {
		put_name(disassembly, found.inlines[i].function, inlined);
		buffer_put_string(inlined, i ? " > " : "");
	}
	/* The stream may have embedded the lines of the sampled addresses. */
	if (!source.file && listed->location && listed->location->frames->file)
		source = (struct source_line){
			.file = string_at(locations, listed->location->frames->file),
			.line = listed->location->frames->line};
	return (struct instruction_source){source.file, source.line, buffer_string(inlined)};
}
