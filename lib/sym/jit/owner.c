#include "sym/jit/owner.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/date.h"
#include "base/io.h"
#include "sys/fs.h"
#include "sys/perf_event.h"

/* Covers coarse file times and the drift between clocks. Pids are not reused this fast. */
#define SLACK NS_PER_SECOND
#define DRIFT_DIVISOR 1000
#define START_TIME_FIELD 22

/* Times of day, in nanoseconds. */
struct interval {
	uint64_t earliest, latest;
};

/* perf's clock takes milliseconds to read, so its distance from the raw clock is kept. */
static uint64_t perf_clock(void)
{
	static _Atomic uint64_t perf_then, raw_then;

	if (!raw_then) {
		perf_then = perf_clock_now();
		raw_then = clock_ns(CLOCK_MONOTONIC_RAW);
	}
	return perf_then ? perf_then + clock_ns(CLOCK_MONOTONIC_RAW) - raw_then : 0;
}

/* Without the stream's own word, the time is dated by its age. A suspend may have added to that. */
static struct interval time_of_day(const struct recorded_host *host, uint64_t time)
{
	const struct stream_header *header = host->header;
	const struct interval any = {0, UINT64_MAX};
	uint64_t then;

	if (time && header_time_of_day(header, time, &then))
		return (struct interval){then - SLACK, then + SLACK};
	if (!time || !header->events.count || recorded_host_boot(host) == DIFFERENT ||
	    recorded_host_name(host) != SAME || recorded_host_release(host) != SAME)
		return any;

	const struct perf_event_attr *attr = &header->events.items[0]->attr;
	uint64_t now = attr->use_clockid ? clock_ns(attr->clockid) : perf_clock();
	uint64_t awake = monotonic_ns(), suspended = clock_ns(CLOCK_BOOTTIME) - awake;
	uint64_t slack = SLACK + (now - time) / DRIFT_DIVISOR;

	then = time_of_day_now() - (now - time);
	return now < time ? any : (struct interval){then - suspended - slack, then + slack};
}

/* When the process that has the pid now was started, or 0. */
static uint64_t live_start(int32_t pid)
{
	char *text = fs_text(AT_FDCWD, "/proc/%d/stat", pid);
	const char *field = text ? strrchr(text, ')') : NULL;

	for (int number = 2; field && number < START_TIME_FIELD; number++)
		field = strchr(field + 1, ' ');

	uint64_t tick = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	uint64_t boot = time_of_day_now() - clock_ns(CLOCK_BOOTTIME);
	uint64_t start = field ? boot + strtoull(field, NULL, 10) * tick : 0;

	free(text);
	return start;
}

bool jit_map_is_later(const struct recorded_host *host, uint64_t time, const struct stat *file)
{
	return timespec_ns(file->st_mtim) > time_of_day(host, time).latest;
}

const char *jit_map_is_foreign(const struct recorded_host *host, struct lookahead *lookahead,
			       const struct image *image, uint64_t time, const struct stat *file)
{
	uint64_t written = timespec_ns(file->st_mtim), live = live_start(image->pid);
	struct interval running = time_of_day(host, time);
	bool is_reused = live > running.latest, is_alive = live && live <= running.earliest;

	if (written < time_of_day(host, image->started).earliest ||
	    (is_alive && written + SLACK < live))
		return "the map file is older than the process, so an earlier one with that pid left it";
	if (is_alive || written <= running.latest)
		return NULL;
	if ((is_reused && written >= live) ||
	    jit_map_is_later(host,
			     image->ended
				     ? image->ended
				     : lookahead_exit(lookahead, host->header, image->pid, time),
			     file))
		return "the map file was written after the process had exited, so it is another's; "
		       "if it is a copy, give it with --symfs";
	return NULL;
}
