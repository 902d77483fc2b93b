#include "record/lost.h"

#include "base/diag.h"
#include "record/queue.h"

#define RINGS_OVERFLOWED "the kernel's rings overflowed; raise -m, or sample less"
#define KERNEL_DROPPED "the kernel dropped them, though its rings had room; sample less often"
#define READER_FELL_BEHIND "the reader fell behind; raise --buffer, or sample less"

void drops_count(struct drops *drops, const struct counter *counter, uint64_t count)
{
	if (counter->source->tracks_only)
		drops->side_band += count;
	else if (source_attr(counter->source)->context_switch)
		drops->with_switches += count;
	else
		drops->samples += count;
}

bool drops_are_known(const struct ring *ring)
{
	vector_for_each(counter, &ring->counters) {
		if (!(source_attr((*counter)->source)->read_format & PERF_FORMAT_LOST))
			return false;
	}
	return ring->kind != RING_BACKWARD;
}

void drops_collect(struct drops *drops, const struct ring *ring, uint64_t time, struct buffer *out)
{
	vector_for_each(item, &ring->counters) {
		struct counter *counter = *item;
		struct reading reading;

		if (!counter_read(counter, &reading) || reading.lost <= counter->lost)
			continue;
		build_lost(out, counter->source->event, reading.lost - counter->lost, ring->cpu,
			   time);
		drops_count(drops, counter, reading.lost - counter->lost);
		counter->lost = reading.lost;
	}
}

void drops_forget_samples(const struct ring *ring)
{
	vector_for_each(counter, &ring->counters) {
		struct reading reading;

		if (!(*counter)->source->tracks_only && counter_read(*counter, &reading))
			(*counter)->lost = reading.lost;
	}
}

static void report_lost_samples(uint64_t count, uint64_t total, const char *cause)
{
	if (count)
		diag_alert("lost %llu of %llu samples (%.1f%%) because %s",
			   (unsigned long long)count, (unsigned long long)total,
			   100.0 * (double)count / (double)total, cause);
}

void drops_report(const struct drops *drops, uint64_t taken, uint64_t unread)
{
	uint64_t total = taken + drops->samples;
	const char *kernel_cause = drops->may_have_overflowed ? RINGS_OVERFLOWED : KERNEL_DROPPED;

	if (unread && drops->samples && drops->may_have_overflowed) {
		char *causes = string_format(
			"the reader fell behind (%llu) and the kernel's rings overflowed (%llu); "
			"raise --buffer and -m, or sample less",
			(unsigned long long)unread, (unsigned long long)drops->samples);

		report_lost_samples(unread + drops->samples, total, causes);
		free(causes);
	} else {
		report_lost_samples(unread, total, READER_FELL_BEHIND);
		report_lost_samples(drops->samples, total, kernel_cause);
	}
	if (drops->with_switches)
		diag_alert("lost %llu samples and context switches together because %s",
			   (unsigned long long)drops->with_switches, kernel_cause);
	if (drops->side_band)
		diag_alert("lost %llu records of tasks and mappings, so some names may be missing",
			   (unsigned long long)drops->side_band);
	if (drops->are_uncertain)
		diag_alert("a ring was full at the end, and this kernel does not say whether it "
			   "dropped the last records; raise -m");
	diag_verbose("recorded %llu samples", (unsigned long long)(taken - unread));
}
