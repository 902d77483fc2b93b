/*
 * The state of one stream's decoding, and what the decoder of each kind of trace implements.
 *
 * Decoding starts once the whole stream has been read. Its records are then replayed in time order,
 * and between them each ring is decoded up to the next record's time, so a decoder always sees the
 * mappings and threads of that moment. Trace without times follows the AUX records instead.
 */
#pragma once

#include "decode/itrace.h"
#include "decode/rings.h"
#include "decode/synth.h"
#include "sym/resolver.h"

#define CODE_PAGES 512

struct task {
	int32_t pid, tid;
};

struct decoding {
	struct itrace itrace;
	const struct stream_header *header;
	struct auxtrace_info info;
	struct time_conv time_conv;
	struct map hardware_ids;    /* by CPU: the word of its AUX_OUTPUT_HW_ID */
	const struct event *traced; /* the event whose trace this is */
	struct trace_rings rings;
	struct machine *machine;
	struct resolver *resolver;
	struct synth synth;

	bool follows_time; /* the rings' own times place them among the records */
	bool samples_have_time;
	uint64_t record_time; /* of the record that is being replayed, or of the last */
	struct map running;   /* by CPU: the complement of its task's pid and tid */
	uint64_t errors[TRACE_ERROR_CODES];
	char *missing_code; /* where code was first missed, or NULL */
	struct code_page {
		uint64_t version, start;
		struct span bytes;
	} code_pages[CODE_PAGES];
	void *shared; /* the decoder's state for all rings */
};

struct decoder {
	const char *letters; /* those of --itrace that apply */
	const char *default_itrace;
	/* Sets the two flags about time and adds the events. False after reporting a refusal. */
	bool (*begin)(struct decoding *decoding);
	/* Decodes until the ring's time is past `limit`, or a read says RING_WAIT. */
	void (*run)(struct decoding *decoding, struct trace_ring *ring, uint64_t limit);
	/* These may be NULL. The first may change one of the recording's samples, and says so. */
	bool (*amend_sample)(struct decoding *decoding, const struct event *event,
			     struct sample *sample);
	void (*thread_exited)(struct decoding *decoding);
	void (*end)(struct decoding *decoding);
};

extern const struct decoder pt_decoder, bts_decoder, coresight_decoder, spe_decoder, cpumsf_decoder;

/* Whether every event has a time on every record. */
bool decoding_records_have_time(const struct decoding *decoding);
/* The CPUID feature. The caller frees it. */
char *decoding_cpuid(const struct decoding *decoding);
/* An attr for synthesized samples, with the fields that all have and these. */
struct perf_event_attr decoding_attr(const struct decoding *decoding, uint32_t type,
				     uint64_t config, uint64_t fields);

struct task decoding_task_of(const struct decoding *decoding, int32_t tid);
/* Both numbers are -1 if it is not known. */
struct task decoding_task_on(const struct decoding *decoding, int32_t cpu);
void decoding_set_task(struct decoding *decoding, int32_t cpu, struct task task);

static inline struct task decoding_ring_task(const struct decoding *decoding,
					     const struct trace_ring *ring)
{
	return ring->cpu < 0 ? decoding_task_of(decoding, ring->tid)
			     : decoding_task_on(decoding, ring->cpu);
}

/* resolver_code(), cached. `process` may be NULL. */
struct span decoding_code(struct decoding *decoding, const struct process *process, uint64_t ip);

/* Counts an error, and writes it if that was asked for. `where` has its ip, time, task and CPU. */
void decoding_error(struct decoding *decoding, enum trace_error_code code,
		    const struct sample *where);
/* The same for trace that has no ip. */
void decoding_ring_error(struct decoding *decoding, enum trace_error_code code,
			 const struct trace_ring *ring);
void decoding_report_errors(const struct decoding *decoding);
