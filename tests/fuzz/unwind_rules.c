/* Four unwind rules, each after a byte that gives its size, then registers and a stack to walk. */
#include <sys/mman.h>

#include "base/diag.h"
#include "base/hash.h"
#include "stream/encode.h"
#include "unwind/unwinder.h"

#define CODE_SIZE 256
#define RULE_OFFSETS 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void map_code(struct machine *machine, struct buffer *scratch)
{
	encode_mmap2(scratch, NULL,
		     &(struct mmap_record){.pid = 1,
					   .tid = 1,
					   .length = CODE_SIZE,
					   .protection = PROT_EXEC,
					   .cpumode = PERF_RECORD_MISC_USER,
					   .path = "/nonexistent"});

	struct record record = record_view(buffer_span(scratch));

	machine_apply(machine, &record);
}

/* The fuzzer cannot guess the key of a binary, so each rule is filed under it here. */
static void learn_rules(struct unwinder *unwinder, struct cursor *input, struct buffer *note)
{
	static const char identity[] = "/nonexistent\0\0\0\0";
	uint64_t key = hash_bytes(span_of(identity, sizeof(identity)));

	for (uint64_t offset = 0; offset < RULE_OFFSETS; offset++) {
		struct span rule = cursor_bytes(input, cursor_u8(input));

		(void)rule_cache_read_note(unwinder->rules, rule);
		note->size = 0;
		buffer_put_byte(note, 1);
		buffer_put_varint(note, rule.size);
		buffer_put_span(note, rule);
		buffer_put_varint(note, key);
		buffer_put_varint(note, offset);
		(void)rule_cache_read_note(unwinder->rules, buffer_span(note));
	}
}

static void walk(struct unwinder *unwinder, struct machine *machine, uint64_t mask,
		 struct cursor input)
{
	struct event event = {.attr.sample_regs_user = mask};
	struct sample sample = {.has_extras = true};
	uint64_t registers[64];
	size_t count = (size_t)__builtin_popcountll(mask);

	for (size_t i = 0; i < count; i++)
		registers[i] = cursor_u8(&input);
	sample.extras.user_regs =
		(struct sample_regs){PERF_SAMPLE_REGS_ABI_64, mask, {(uint8_t *)registers, count}};
	sample.extras.stack = cursor_rest(&input);
	(void)unwind(unwinder, &event, &sample, machine_thread(machine, 1, 1)->process);
	if (!unwinder->addresses.count ||
	    unwinder->addresses.count > sample.extras.stack.size / 8 + 2)
		abort();
	vector_for_each(address, &unwinder->addresses) {
		if (callchain_is_marker(*address))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	diag_init("fuzz", VERBOSITY_SILENT);

	struct stream_header header = {.input = "fuzz"};
	struct machine *machine = machine_create();
	struct resolver *resolver = resolver_create(&(struct resolver_options){0});
	struct cursor input = cursor_over(span_of(data, size));
	struct buffer scratch = {0};
	struct unwinder unwinder;

	resolver_begin_stream(resolver, &header, machine);
	unwinder_init(&unwinder, resolver);
	unwinder_begin_stream(&unwinder, &header, machine);
	map_code(machine, &scratch);
	learn_rules(&unwinder, &input, &scratch);
	walk(&unwinder, machine, 0xff0fff, input);
	walk(&unwinder, machine, 0x1ffffffff, input);
	unwinder_free(&unwinder);
	resolver_destroy(resolver);
	machine_destroy(machine);
	buffer_free(&scratch);
	return 0;
}
