#include "record/lost.h"

#include "base/diag.h"
#include "stream/encode.h"

#define RINGS_OVERFLOWED "the kernel's rings overflowed; raise -m, or sample less"
#define KERNEL_DROPPED "the kernel dropped them, though its rings had room; sample less often"
#define READER_FELL_BEHIND "the reader fell behind; raise --buffer, or sample less"

void lost_add(struct lost_counts *lost, const struct counter *counter, uint64_t count)
{
	if (counter->planned->is_tracker)
		lost->side_band += count;
	else if (planned_attr(counter->planned)->context_switch)
		lost->with_switches += count;
	else
		lost->samples += count;
}

bool lost_is_per_counter(const struct ring *ring)
{
	vector_for_each(counter, &ring->counters) {
		if (!(planned_attr((*counter)->planned)->read_format & PERF_FORMAT_LOST))
			return false;
	}
	return ring->kind != RING_BACKWARD;
}

void lost_collect(struct lost_counts *lost, const struct ring *ring, uint64_t time, uint64_t most,
		  struct buffer *out)
{
	vector_for_each(item, &ring->counters) {
		struct counter *counter = *item;
		struct counter_reading reading;

		if (!most || !counter_read(counter, &reading) || reading.lost <= counter->lost)
			continue;

		uint64_t count = min_u64(reading.lost - counter->lost, most);
		size_t start = out->size;

		encode_lost(out, counter->planned->event, count, ring->cpu, time);
		if (counter->planned->is_tracker)
			record_set_misc(out->data + start, MISC_LOST_SIDE_BAND);
		lost_add(lost, counter, count);
		counter->lost += count;
		most -= count;
	}
}

void lost_forget_samples(const struct ring *ring)
{
	vector_for_each(counter, &ring->counters) {
		struct counter_reading reading;

		if (!(*counter)->planned->is_tracker && counter_read(*counter, &reading))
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

void lost_report(const struct lost_counts *lost, uint64_t taken, uint64_t unread)
{
	uint64_t total = taken + lost->samples;
	const char *kernel_cause = lost->may_have_overflowed ? RINGS_OVERFLOWED : KERNEL_DROPPED;

	if (unread && lost->samples && lost->may_have_overflowed) {
		char *causes = string_format(
			"the reader fell behind (%llu) and the kernel's rings overflowed (%llu); "
			"raise --buffer and -m, or sample less",
			(unsigned long long)unread, (unsigned long long)lost->samples);

		report_lost_samples(unread + lost->samples, total, causes);
		free(causes);
	} else {
		report_lost_samples(unread, total, READER_FELL_BEHIND);
		report_lost_samples(lost->samples, total, kernel_cause);
	}
	if (lost->with_switches)
		diag_alert("lost %llu samples and context switches together because %s",
			   (unsigned long long)lost->with_switches, kernel_cause);
	if (lost->side_band)
		diag_alert("lost %llu records of tasks and mappings, so some samples have no names",
			   (unsigned long long)lost->side_band);
	else if (lost->side_band_was_full)
		diag_alert(
			"may have lost records of tasks and mappings, so some samples have no names");
	if (lost->uncertain)
		diag_alert("a ring was full at the end, and this kernel does not say whether it "
			   "dropped the last records; raise -m");
	diag_verbose("recorded %llu samples", (unsigned long long)(taken - unread));
}
