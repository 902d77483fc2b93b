/* The recorder's memory of a cgroup's processes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <unistd.h>

#include "record/known_tasks.h"

#define FIRST_UNUSED_PID 5000000 /* above any pid_max */
#define PROCESS_COUNT 100000

static void watch_task(struct known_tasks *tasks, uint32_t type, int pid, struct buffer *out)
{
	struct buffer bytes = {0};

	encode_task(&bytes, tasks->scan.first, type,
		    &(struct task_record){.pid = pid, .tid = pid, .parent_pid = getpid()});

	struct record record = record_view(buffer_span(&bytes));

	record.event = tasks->scan.first;
	known_tasks_watch(tasks, &record, out);
	buffer_free(&bytes);
}

static void dead_processes_are_forgotten_and_a_living_one_is_described_once(void **state)
{
	struct event event = {0};
	struct known_tasks tasks = {.scan.first = &event, .watches_cgroup = true};
	struct buffer out = {0};

	(void)state;
	watch_task(&tasks, PERF_RECORD_FORK, FIRST_UNUSED_PID, &out);
	assert_true(out.size > 0);
	out.size = 0;
	for (int i = 1; i < PROCESS_COUNT; i++) {
		/* An exit on one CPU may be read before the fork on another. */
		watch_task(&tasks, i % 2 ? PERF_RECORD_FORK : PERF_RECORD_EXIT,
			   FIRST_UNUSED_PID + i, &out);
		watch_task(&tasks, i % 2 ? PERF_RECORD_EXIT : PERF_RECORD_FORK,
			   FIRST_UNUSED_PID + i, &out);
	}
	assert_int_equal(out.size, 0);
	assert_in_range(tasks.known.count, 1, PROCESS_COUNT / 20);
	known_tasks_free(&tasks);
	buffer_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dead_processes_are_forgotten_and_a_living_one_is_described_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
