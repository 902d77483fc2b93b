#include "sym/locate/file_mtime.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/io.h"

/* How far two clocks may disagree: at once, and as a share of the time that has passed. */
#define CLOCK_SLACK (10 * NS_PER_MS)
#define DRIFT_DIVISOR 1000

static uint64_t nanoseconds(struct timespec time)
{
	return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* 0 if there is no such clock. */
static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) == 0 ? nanoseconds(now) : 0;
}

/* Only a record tells the kernel's default clock, and mapping a ring makes one. 0 if refused. */
static uint64_t read_perf_clock(void)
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
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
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

/*
 * `now` and `recorded` are on one clock. Time that it did not count, in a suspend or an earlier
 * boot, only makes the record older than it seems.
 */
static bool follows(uint64_t written, uint64_t recorded, uint64_t now)
{
	uint64_t wall = read_clock(CLOCK_REALTIME), age = now - recorded;

	return now > recorded && age < wall &&
	       written > wall - age + age / DRIFT_DIVISOR + CLOCK_SLACK;
}

static bool follows_record(const struct origin *origin, uint64_t written)
{
	uint64_t recorded = origin->record_time ? *origin->record_time : 0;

	if (!recorded || !origin->header->events.count || origin_host(origin) != SAME ||
	    origin_release(origin) != SAME)
		return false;

	const struct perf_event_attr *attr = &origin->header->events.items[0]->attr;

	if (attr->use_clockid)
		return follows(written, recorded, read_clock(attr->clockid));
	/* The raw clock is close to perf's, which is slow to read: most files need no more. */
	return follows(written, recorded, read_clock(CLOCK_MONOTONIC_RAW) + NS_PER_SECOND) &&
	       follows(written, recorded, read_perf_clock());
}

static bool follows_input(const char *input, uint64_t written)
{
	struct stat status;

	if (!input ||
	    (strcmp(input, "standard input") ? stat(input, &status) : fstat(STDIN_FILENO, &status)))
		return false;
	return S_ISREG(status.st_mode) && written > nanoseconds(status.st_mtim);
}

bool is_newer_than_recording(const struct origin *origin, const struct stat *file)
{
	/* A write sets both times. An archive can date one in the future; a link sets the other. */
	uint64_t written = min_u64(nanoseconds(file->st_mtim), nanoseconds(file->st_ctim));

	return follows_input(origin->header->input, written) || follows_record(origin, written);
}
