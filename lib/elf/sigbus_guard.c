#include "elf/sigbus_guard.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static struct guard *guards;
static struct sigaction usual;
static uintptr_t page_size;

static bool replace_page(uintptr_t address)
{
	return mmap((void *)(address & -page_size), page_size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *fault, void *context)
{
	uintptr_t address = (uintptr_t)fault->si_addr;
	struct guard *guard = fault->si_code == BUS_ADRERR ? guards : NULL;
	int saved = errno;

	(void)context;
	while (guard && address - (uintptr_t)guard->mapping.data >= guard->mapping.size)
		guard = guard->next;
	if (guard && replace_page(address)) {
		guard->tripped = true;
	} else {
		(void)sigaction(number, &usual, NULL);
		(void)raise(number);
	}
	errno = saved;
}

void guard_add(struct guard *guard, struct span mapping)
{
	if (!page_size) {
		struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};

		page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
		(void)sigaction(SIGBUS, &action, &usual);
	}
	*guard = (struct guard){.mapping = mapping, .next = guards, .link = &guards};
	if (guards)
		guards->link = &guard->next;
	guards = guard;
}

void guard_remove(struct guard *guard)
{
	if (!guard->link)
		return;
	*guard->link = guard->next;
	if (guard->next)
		guard->next->link = guard->link;
	guard->link = NULL;
}
