/* The resolver, on this test's own executable. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/mman.h>

#include "base/diag.h"
#include "stream/encode.h"
#include "sym/object_store.h"
#include "sym/resolver.h"

#define SELF "/proc/self/exe"
#define LOAD_ADDRESS 0x10000000

/* The linker puts this at the ELF header, so a function's distance from it is its file offset. */
extern const char __ehdr_start[];
int main(void);

struct fixture {
	struct stream_header header;
	struct machine *machine;
	struct resolver *resolver;
	const struct process *process;
};

static void begin_stream(struct fixture *fixture)
{
	struct buffer built = {0};

	fixture->machine = machine_create();
	resolver_begin_stream(fixture->resolver, &fixture->header, fixture->machine);
	encode_mmap2(&built, NULL,
		     &(struct mmap_record){.pid = 1,
					   .tid = 1,
					   .start = LOAD_ADDRESS,
					   .length = 256 * MIB,
					   .protection = PROT_EXEC,
					   .cpumode = PERF_RECORD_MISC_USER,
					   .path = SELF});

	struct record record = record_view(buffer_span(&built));

	machine_apply(fixture->machine, &record);
	fixture->process = machine_find_process(fixture->machine, 1);
	buffer_free(&built);
}

static void end_stream(struct fixture *fixture)
{
	resolver_end_stream(fixture->resolver);
	machine_destroy(fixture->machine);
}

static struct fixture *set_up(struct object_store *store)
{
	struct fixture *fixture = memory_new(struct fixture);

	fixture->resolver = resolver_create(&(struct resolver_options){.store = store});
	begin_stream(fixture);
	return fixture;
}

static void tear_down(struct fixture *fixture)
{
	end_stream(fixture);
	resolver_destroy(fixture->resolver);
	free(fixture);
}

static struct frame in_main(const struct fixture *fixture, uint64_t offset, unsigned flags)
{
	struct sample_context context = {fixture->process, 0, PERF_RECORD_MISC_USER, flags};
	uint64_t ip = LOAD_ADDRESS + (uintptr_t)main - (uintptr_t)__ehdr_start + offset;
	struct frame frame;

	resolver_frame(fixture->resolver, &context, ip, false, &frame);
	assert_non_null(frame.place->symbol);
	assert_string_equal(frame.place->symbol, "main");
	assert_int_equal(frame_offset(&frame), offset);
	return frame;
}

static void each_look_up_gets_what_its_own_flags_ask_for(void **state)
{
	struct fixture *fixture = set_up(NULL);

	(void)state;
	/* The second round is answered from the caches. */
	for (int round = 0; round < 2; round++) {
		assert_true(in_main(fixture, 4, LOOKUP_FUNCTIONS).place->is_whole_function);
		assert_false(in_main(fixture, 4, 0).place->is_whole_function);
		(void)in_main(fixture, 4, LOOKUP_LINES);
		assert_null(in_main(fixture, 4, 0).place->source.file);
	}
	tear_down(fixture);
}

static void a_later_stream_gets_the_same_places(void **state)
{
	struct fixture *fixture = set_up(NULL);
	const struct place *first = in_main(fixture, 4, 0).place;

	(void)state;
	end_stream(fixture);
	begin_stream(fixture);
	assert_ptr_equal(in_main(fixture, 4, 0).place, first);
	tear_down(fixture);
}

static void a_shared_store_opens_a_file_once_and_outlives_a_resolver(void **state)
{
	struct object_store store = {0};
	struct fixture *first = set_up(&store), *second = set_up(&store);

	(void)state;
	(void)in_main(first, 0, 0);
	tear_down(first);
	(void)in_main(second, 4, LOOKUP_INLINES | LOOKUP_LINES);
	assert_int_equal(store.objects.count, 1);
	tear_down(second);
	object_store_free(&store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_look_up_gets_what_its_own_flags_ask_for),
		cmocka_unit_test(a_later_stream_gets_the_same_places),
		cmocka_unit_test(a_shared_store_opens_a_file_once_and_outlives_a_resolver),
	};

	diag_init("resolver", VERBOSITY_SILENT);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
