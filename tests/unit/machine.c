/* The model of threads and address spaces. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "machine/machine.h"
#include "stream/encode.h"

#define PAGES 64

static struct machine *machine;
static struct buffer built;

static int set_up(void **state)
{
	(void)state;
	machine = machine_create();
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	machine_destroy(machine);
	buffer_free(&built);
	return 0;
}

static void apply_built(void)
{
	struct record record = record_view(buffer_span(&built));

	machine_apply(machine, &record);
	built.size = 0;
}

static void map(int32_t pid, uint64_t start, uint64_t length, uint64_t offset, const char *path)
{
	encode_mmap2(&built, NULL,
		     &(struct mmap_record){.pid = pid,
					   .tid = pid,
					   .start = start,
					   .length = length,
					   .offset = offset,
					   .cpumode = PERF_RECORD_MISC_USER,
					   .path = path});
	apply_built();
}

static void name(int32_t pid, const char *comm, bool exec)
{
	encode_comm(&built, NULL, &(struct comm_record){pid, pid, exec, comm});
	apply_built();
}

static void task(uint32_t type, int32_t pid, int32_t tid, int32_t parent)
{
	encode_task(&built, NULL, type, &(struct task_record){pid, parent, tid, parent, 0, false});
	apply_built();
}

static const struct mapping *mapping_at(int32_t pid, int32_t tid, uint64_t address)
{
	return machine_mapping(machine, machine_thread(machine, pid, tid)->process,
			       PERF_RECORD_MISC_USER, address);
}

static const char *path_at(int32_t pid, int32_t tid, uint64_t address)
{
	return mapping_at(pid, tid, address) ? mapping_at(pid, tid, address)->binary->path : "";
}

static void overlapping_mappings_agree_with_a_table_of_pages(void **state)
{
	uint64_t offsets[PAGES] = {0};
	unsigned short seed[3] = {4, 5, 6};

	(void)state;
	for (uint64_t round = 1; round <= 500; round++) {
		uint64_t start = (uint64_t)nrand48(seed) % PAGES;
		uint64_t length = min_u64((uint64_t)nrand48(seed) % 12, PAGES - start);

		map(1, start, length, round * 1000, "/lib");
		for (uint64_t page = 0; page < length; page++)
			offsets[start + page] = round * 1000 + page;
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct mapping *found = mapping_at(1, 1, page);

			assert_int_equal(found ? found->offset + page - found->start : 0,
					 offsets[page]);
		}
	}
}

static void a_fork_copies_mappings_and_a_thread_shares_them(void **state)
{
	(void)state;
	name(1, "parent", false);
	map(1, 100, 10, 0, "/early");
	task(PERF_RECORD_FORK, 2, 2, 1);
	task(PERF_RECORD_FORK, 1, 3, 1);
	map(1, 200, 10, 0, "/late");
	assert_string_equal(machine_thread(machine, 2, 2)->comm, "parent");
	assert_string_equal(path_at(2, 2, 100), "/early");
	assert_string_equal(path_at(2, 2, 200), "");
	assert_string_equal(path_at(1, 3, 200), "/late");
}

static void an_exec_drops_the_old_image_once_user_mode_is_seen(void **state)
{
	(void)state;
	map(1, 100, 10, 0, "/old");
	name(1, "new", true);
	assert_string_equal(path_at(1, 1, 100), "/old");
	(void)machine_apply_sample(
		machine, &(struct sample){.pid = 1, .tid = 1, .cpumode = PERF_RECORD_MISC_USER});
	assert_string_equal(path_at(1, 1, 100), "");
}

static void a_reused_pid_inherits_nothing_from_its_last_holder(void **state)
{
	(void)state;
	name(1, "shell", false);
	name(2, "first", false);
	map(2, 100, 10, 0, "/first");
	task(PERF_RECORD_EXIT, 2, 2, 1);
	assert_string_equal(path_at(2, 2, 100), "/first");
	task(PERF_RECORD_FORK, 2, 2, 1);
	assert_string_equal(machine_thread(machine, 2, 2)->comm, "shell");
	assert_string_equal(path_at(2, 2, 100), "");
}

static void exited_processes_are_forgotten_but_not_their_living_threads(void **state)
{
	(void)state;
	map(1, 100, 10, 0, "/server");
	task(PERF_RECORD_FORK, 1, 2, 1);
	task(PERF_RECORD_EXIT, 1, 1, 1);
	for (int32_t pid = 10; pid < 20000; pid++) {
		task(PERF_RECORD_FORK, pid, pid, 5);
		map(pid, (uint64_t)pid, 10, 0, "/child");
		task(PERF_RECORD_EXIT, pid, pid, 5);
	}
	assert_in_range(machine->threads.count, 1, 2000);
	assert_in_range(machine->processes.count, 1, 2000);
	assert_int_equal(machine->binaries.by_identity.count, 2);
	assert_string_equal(path_at(1, 2, 100), "/server");
}

#define MACHINE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MACHINE_TEST(overlapping_mappings_agree_with_a_table_of_pages),
		MACHINE_TEST(a_fork_copies_mappings_and_a_thread_shares_them),
		MACHINE_TEST(an_exec_drops_the_old_image_once_user_mode_is_seen),
		MACHINE_TEST(a_reused_pid_inherits_nothing_from_its_last_holder),
		MACHINE_TEST(exited_processes_are_forgotten_but_not_their_living_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
