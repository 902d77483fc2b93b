/* SIGBUS guards, with files that are really truncated. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/sigbus_guard.h"

#define THREADS 4
#define ROUNDS 2000

static bool reads_zero_after_truncation(int fd)
{
	struct sigbus_guard guard;
	volatile char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED || pwrite(fd, "x", 1, 0) != 1)
		return false;
	sigbus_guard_add(&guard, span_of((void *)page, 1));

	bool passed = *page == 'x' && !guard.tripped && ftruncate(fd, 0) == 0 && *page == 0 &&
		      guard.tripped;

	sigbus_guard_remove(&guard);
	return munmap((void *)page, 1) == 0 && passed;
}

static void *count_passes(void *passes)
{
	int fd = memfd_create("truncated", MFD_CLOEXEC);

	for (int i = 0; i < ROUNDS; i++)
		*(int *)passes += reads_zero_after_truncation(fd);
	(void)close(fd);
	return NULL;
}

static void threads_add_trip_and_remove_guards_at_once(void **unused)
{
	pthread_t threads[THREADS];
	int passes[THREADS] = {0};

	(void)unused;
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, count_passes, &passes[i]), 0);
	for (int i = 0; i < THREADS; i++) {
		assert_int_equal(pthread_join(threads[i], NULL), 0);
		assert_int_equal(passes[i], ROUNDS);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_add_trip_and_remove_guards_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
