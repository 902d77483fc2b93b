#include "record/wakeup_delay.h"

#include "sys/fs.h"

void wakeup_delay_begin(struct wakeup_delay *delay, bool is_waiting, bool is_runnable,
			uint64_t since)
{
	*delay = (struct wakeup_delay){delay->is_calibrated, delay->explained, is_waiting,
				       is_runnable, .since = since};
}

void wakeup_delay_switch_out(struct wakeup_delay *delay, bool is_runnable, uint64_t time)
{
	delay->is_waiting = true;
	delay->is_runnable = is_runnable;
	delay->since = time;
}

void wakeup_delay_switch_in(struct wakeup_delay *delay, uint64_t time)
{
	if (delay->is_waiting && delay->is_runnable)
		delay->runnable_ns += time - min_u64(delay->since, time);
	else if (delay->is_waiting)
		delay->wakeups++;
	delay->is_waiting = false;
}

/* The file holds the time on a CPU, the time on a run queue and the number of runs. */
static bool read_run_delay(int tid, uint64_t *ns)
{
	struct buffer text = {0};
	const char *line = fs_read(&text, "/proc/%d/schedstat", tid);
	const char *second = line ? strchr(line, ' ') : NULL;

	if (second)
		*ns = strtoull(second, NULL, 10);
	buffer_free(&text);
	return second;
}

void wakeup_delay_end(struct wakeup_delay *delay, int tid)
{
	uint64_t total;

	if ((delay->is_calibrated && !delay->wakeups) || !read_run_delay(tid, &total))
		return;
	total -= min_u64(total, delay->runnable_ns);
	if (!delay->is_calibrated)
		delay->explained = total;
	delay->is_calibrated = true;
	delay->unexplained = total - min_u64(total, delay->explained);
}

uint64_t wakeup_delay_take(struct wakeup_delay *delay, uint64_t length)
{
	if (!delay->wakeups)
		return 0;

	uint64_t share = min_u64(delay->unexplained / delay->wakeups--, length - 1);

	delay->unexplained -= share;
	return share;
}
