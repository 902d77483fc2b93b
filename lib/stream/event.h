/*
 * An event (perf's evsel): one attr, its ids and its name.
 *
 * The offsets of its sample fields are computed once, from the attr. An event never moves, and
 * lives as long as its stream's header. Its name is derived from the attr until the stream gives
 * one, which normally happens before the first sample.
 */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"
#include "stream/wire.h"

/* Byte offsets from the start of a sample record; 0 for an absent field. */
struct sample_layout {
	uint8_t id, ip, tid, time, addr, stream_id, cpu, period;
	uint8_t fixed_size;           /* header and the fields above */
	uint64_t variable;            /* the sample_type bits of the fields after them */
	uint8_t user_regs, intr_regs; /* how many are sampled */
	uint8_t trailer_size;         /* on other kernel records; 0 without sample_id_all */
	uint8_t trailer_time;         /* distance of the time from the record's end, or 0 */
};

struct event {
	struct sample_layout layout;
	uint32_t index;              /* position among its stream's events */
	struct perf_event_attr attr; /* cut or zero-extended to the size that we know */
	struct span attr_bytes;      /* the attr as it was recorded */
	VECTOR(uint64_t) ids;
	char *name;           /* never NULL; untrusted text */
	bool name_is_derived; /* the recording gave none */
	char *unit;           /* or NULL */
	double scale;
	const struct event *leader; /* of its group, which may be itself; NULL outside a group */
	bool branch_counters;       /* its branch stacks are followed by counter words */
};

struct sample_layout sample_layout_of(const struct perf_event_attr *attr);
struct event *event_create(struct span attr, uint32_t index);
void event_destroy(struct event *event);
void event_rename(struct event *event, struct span name);
/* Appends the attr, cut or zero-extended to `size`. */
void event_put_attr(struct buffer *out, const struct event *event, uint32_t size);

static inline bool event_has(const struct event *event, uint64_t sample_type_bits)
{
	return event->attr.sample_type & sample_type_bits;
}

static inline bool event_is_software(const struct event *event, uint64_t config)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

/* perf resolves the `addr` of these samples to a symbol. */
static inline bool event_is_page_fault(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS) ||
	       event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
	       event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static inline bool event_is_clock(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
	       event_is_software(event, PERF_COUNT_SW_TASK_CLOCK);
}

/* pcap-record --wall makes this one, for the time that threads waited for a CPU. */
#define RUNQUEUE_EVENT_NAME "runqueue-time"

/* Its samples say where a thread waited, and their periods for how many nanoseconds. */
static inline bool event_is_off_cpu(const struct event *event)
{
	return !strncmp(event->name, "offcpu-time", strlen("offcpu-time")) ||
	       !strcmp(event->name, RUNQUEUE_EVENT_NAME);
}
