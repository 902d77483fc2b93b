#include "sys/perf_clock.h"

#include <sys/mman.h>
#include <unistd.h>

#include "sys/perf_event.h"

/* Mapping the ring writes an MMAP record into it, and that record ends with the time. */
uint64_t perf_clock_now(void)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .size = PERF_ATTR_SIZE_VER0,
				       .config = PERF_COUNT_SW_DUMMY,
				       .sample_type = PERF_SAMPLE_TIME,
				       .exclude_kernel = 1,
				       .exclude_hv = 1,
				       .mmap_data = 1,
				       .sample_id_all = 1};
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	int fd = perf_event_open(&attr, OPEN_SELF);
	uint64_t time = 0;

	if (fd < 0)
		return 0;

	uint8_t *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring != MAP_FAILED) {
		const struct perf_event_header *first = (const void *)(ring + page);

		if (first->size >= sizeof(*first) + sizeof(time) && first->size <= page)
			time = load_u64(ring + page + first->size - sizeof(time));
		(void)munmap(ring, 2 * page);
	}
	(void)close(fd);
	return time;
}
