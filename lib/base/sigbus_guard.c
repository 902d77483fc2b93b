#include "base/sigbus_guard.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/*
 * A spin lock, because the handler cannot use a mutex. The handler takes it only for a page fault,
 * and code that holds it touches no mapped file, so a thread never waits for itself.
 */
static atomic_flag busy = ATOMIC_FLAG_INIT;
static struct sigbus_guard *guards;
static struct sigaction previous_action;
static uintptr_t page_size;

static void lock(void)
{
	while (atomic_flag_test_and_set(&busy))
		continue;
}

static bool zero_guarded_page(uintptr_t address)
{
	lock();

	struct sigbus_guard *guard = guards;

	while (guard && address - (uintptr_t)guard->mapping.data >= guard->mapping.size)
		guard = guard->next;
	if (guard)
		guard->tripped = true;
	atomic_flag_clear(&busy);
	return guard && mmap((void *)(address & -page_size), page_size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *fault, void *context)
{
	int saved = errno;

	(void)context;
	if (fault->si_code != BUS_ADRERR || !zero_guarded_page((uintptr_t)fault->si_addr)) {
		(void)sigaction(number, &previous_action, NULL);
		(void)raise(number);
	}
	errno = saved;
}

void sigbus_guard_add(struct sigbus_guard *guard, struct span mapping)
{
	lock();
	if (!page_size) {
		struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};

		page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
		(void)sigaction(SIGBUS, &action, &previous_action);
	}
	*guard = (struct sigbus_guard){.mapping = mapping, .next = guards, .link = &guards};
	if (guards)
		guards->link = &guard->next;
	guards = guard;
	atomic_flag_clear(&busy);
}

void sigbus_guard_remove(struct sigbus_guard *guard)
{
	lock();
	if (guard->link) {
		*guard->link = guard->next;
		if (guard->next)
			guard->next->link = guard->link;
		guard->link = NULL;
	}
	atomic_flag_clear(&busy);
}
