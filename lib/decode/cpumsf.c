/* s390 cpumsf: each basic entry becomes a sample of the recorded event, with its page's time. */
#include "auxtrace/cpumsf_page.h"
#include "decode/decoding.h"

static bool begin(struct decoding *decoding)
{
	decoding->shared = decoding_cpuid(decoding);
	decoding->follows_time = decoding_records_have_time(decoding);
	synth_add_fields(&decoding->synth, decoding->traced, PERF_SAMPLE_IP);
	return true;
}

static uint8_t cpumode_of_entry(const struct cpumsf_entry *entry)
{
	if (cpumsf_entry_is_guest(entry))
		return entry->user_mode ? PERF_RECORD_MISC_GUEST_USER
					: PERF_RECORD_MISC_GUEST_KERNEL;
	return entry->user_mode ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
}

static void take_page(struct decoding *decoding, const struct trace_ring *ring,
		      struct cpumsf_page *page)
{
	static const uint8_t no_counters[5 * sizeof(uint64_t)];
	const struct event *event = decoding->synth.events.items[decoding->traced->index];
	struct cursor counters = cursor_over(span_of(no_counters, sizeof(no_counters)));
	struct cpumsf_entry entry;
	struct sample sample = {.time = max_u64(ring->time, decoding->record_time),
				.cpu = ring->cpu,
				.period = 1,
				.has_extras = true};

	/* The event may ask for a counter reading, which the trace does not have. */
	(void)read_values_parse(&counters, event->attr.read_format);
	sample.extras.read = span_of(no_counters, sizeof(no_counters) - cursor_left(&counters));
	while (cpumsf_entry_next(page, &entry)) {
		struct task task = decoding_task_of(decoding, (int32_t)entry.host_parameter);

		sample.ip = entry.ip;
		sample.pid = task.pid;
		sample.tid = task.tid;
		sample.cpumode = cpumode_of_entry(&entry);
		synth_sample(&decoding->synth, event, &sample);
	}
	if (page->lost)
		decoding_ring_error(decoding, TRACE_ERROR_LOST, ring);
}

static void run(struct decoding *decoding, struct trace_ring *ring, uint64_t limit)
{
	for (enum ring_status status = RING_MORE; status != RING_WAIT;
	     status = trace_ring_read(&decoding->rings, ring)) {
		if (status == RING_LOST)
			decoding_ring_error(decoding, TRACE_ERROR_LOST, ring);
		for (struct cursor trace = trace_ring_unused(ring);
		     cursor_left(&trace) >= CPUMSF_PAGE_SIZE; ring->at += CPUMSF_PAGE_SIZE) {
			struct cpumsf_page page;

			if (!cpumsf_page_next(&trace, decoding->shared, &page)) {
				decoding_ring_error(decoding, TRACE_ERROR_BAD_PACKET, ring);
				continue;
			}
			ring->time = max_u64(ring->time, cpumsf_page_time(&page));
			if (ring->time > limit)
				return;
			take_page(decoding, ring, &page);
		}
	}
}

const struct decoder cpumsf_decoder = {
	.letters = "ies", .default_itrace = "ie", .begin = begin, .run = run};
