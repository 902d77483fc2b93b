#include "sym/locate/file_mtime.h"

#include <unistd.h>

#include "base/date.h"
#include "base/io.h"
#include "sys/perf_event.h"

/* Two clocks may differ by a fixed slack plus a share of the elapsed time. */
#define CLOCK_SLACK (10 * NS_PER_MS)
#define DRIFT_DIVISOR 1000

/*
 * `now` and `recorded` are from the same clock. Time that it missed, in a suspend or an earlier
 * boot, is not added to the record's age.
 */
static bool written_after(uint64_t written, uint64_t recorded, uint64_t now)
{
	uint64_t wall = time_of_day_now(), age = now - recorded;

	return now > recorded && age < wall &&
	       written > wall - age + age / DRIFT_DIVISOR + CLOCK_SLACK;
}

static bool written_after_record(const struct recorded_host *host, uint64_t written)
{
	uint64_t recorded = host->record_time ? *host->record_time : 0;

	if (!recorded || !host->header->events.count || recorded_host_name(host) != SAME ||
	    recorded_host_release(host) != SAME)
		return false;

	const struct perf_event_attr *attr = &host->header->events.items[0]->attr;

	if (attr->use_clockid)
		return written_after(written, recorded, clock_ns(attr->clockid));
	/* perf's clock is slow to read, so the similar raw clock rules out most files first. */
	return written_after(written, recorded, clock_ns(CLOCK_MONOTONIC_RAW) + NS_PER_SECOND) &&
	       written_after(written, recorded, perf_clock_now());
}

static bool written_after_input(const struct stream_header *header, uint64_t written)
{
	struct stat status;

	if (!header->input ||
	    (header->from_stdin ? fstat(STDIN_FILENO, &status) : stat(header->input, &status)))
		return false;
	return S_ISREG(status.st_mode) && written > timespec_ns(status.st_mtim);
}

bool is_newer_than_recording(const struct recorded_host *host, const struct stat *file)
{
	/* A write sets both times. Unpacking can put mtime in the future, and link() sets ctime. */
	uint64_t written = min_u64(timespec_ns(file->st_mtim), timespec_ns(file->st_ctim));

	return written_after_input(host->header, written) || written_after_record(host, written);
}
