#include "decode/decoding.h"

#include <inttypes.h>

#include "base/diag.h"
#include "base/text.h"
#include "stream/feature.h"
#include "sym/code.h"

#define PAGE_BITS 12

static const struct {
	const char *message, *counted_as;
} error_texts[TRACE_ERROR_CODES] = {
	[TRACE_ERROR_BAD_PACKET] = {"Bad packet", "bad packets"},
	[TRACE_ERROR_NO_CODE] = {"Failed to get instruction", "code not available"},
	[TRACE_ERROR_MISMATCH] = {"Trace doesn't match instruction", "trace and code disagree"},
	[TRACE_ERROR_OVERFLOW] = {"Overflow packet", "overflow in the CPU"},
	[TRACE_ERROR_LOST] = {"Lost trace data", "trace lost"},
	[TRACE_ERROR_ENDLESS_LOOP] = {"Never-ending loop", "endless loop"},
};

bool decoding_records_have_time(const struct decoding *decoding)
{
	vector_for_each(event, &decoding->header->events) {
		if (!(*event)->layout.trailer_time)
			return false;
	}
	return true;
}

char *decoding_cpuid(const struct decoding *decoding)
{
	struct cursor feature = cursor_over(decoding->header->features[FEATURE_CPUID]);

	return memory_copy(feature_read_string(&feature));
}

struct perf_event_attr decoding_attr(const struct decoding *decoding, uint32_t type,
				     uint64_t config, uint64_t fields)
{
	const struct perf_event_attr *traced = &decoding->traced->attr;

	fields |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD;
	if (decoding->samples_have_time)
		fields |= PERF_SAMPLE_TIME;
	if (decoding->rings.all.count && decoding->rings.all.items[0]->cpu >= 0)
		fields |= PERF_SAMPLE_CPU;
	return (struct perf_event_attr){.type = type,
					.config = config,
					.sample_period = 1,
					.sample_type = fields,
					.read_format = traced->read_format,
					.sample_id_all = traced->sample_id_all,
					.exclude_user = traced->exclude_user,
					.exclude_kernel = traced->exclude_kernel,
					.exclude_hv = traced->exclude_hv,
					.exclude_host = traced->exclude_host,
					.exclude_guest = traced->exclude_guest};
}

struct task decoding_task_of(const struct decoding *decoding, int32_t tid)
{
	const struct thread *thread = machine_find_thread(decoding->machine, tid);

	return (struct task){thread ? thread->pid : tid, tid};
}

struct task decoding_task_on(const struct decoding *decoding, int32_t cpu)
{
	uint64_t ids = ~map_get_number(&decoding->running, (uint32_t)cpu);

	return (struct task){(int32_t)(ids >> 32), (int32_t)ids};
}

void decoding_set_task(struct decoding *decoding, int32_t cpu, struct task task)
{
	map_put_number(&decoding->running, (uint32_t)cpu,
		       ~((uint64_t)(uint32_t)task.pid << 32 | (uint32_t)task.tid));
}

struct span decoding_code(struct decoding *decoding, const struct process *process, uint64_t ip)
{
	struct code_page *page = &decoding->code_pages[(ip >> PAGE_BITS) % CODE_PAGES];

	if (!process)
		return span_of(NULL, 0);
	if (page->version != process->space.version || ip - page->start >= page->bytes.size) {
		const struct sample_context context = {.process = process,
						       .time = decoding->record_time,
						       .cpumode = PERF_RECORD_MISC_USER};

		*page = (struct code_page){process->space.version, ip,
					   resolver_code(decoding->resolver, &context, ip)};
	}

	struct cursor code = cursor_over(page->bytes);

	cursor_skip(&code, ip - page->start);
	return cursor_rest(&code);
}

static char *describe_missing_code(const struct decoding *decoding, const struct sample *where)
{
	const struct mapping *mapping = machine_mapping(
		decoding->machine, machine_find_process(decoding->machine, where->pid),
		PERF_RECORD_MISC_USER, where->ip);

	if (where->cpumode == PERF_RECORD_MISC_KERNEL)
		return string_copy("the code of kernels and guests cannot be read");
	if (!mapping)
		return string_format("thread %d has no mapping at %#" PRIx64, where->tid,
				     where->ip);
	if (mapping->binary->kind == BINARY_ANONYMOUS)
		return string_copy("code that was made at run time cannot be read");
	return string_format("the recorded %s was not found, so give --symfs or --buildid-dir",
			     mapping->binary->path);
}

void decoding_error(struct decoding *decoding, enum trace_error_code code,
		    const struct sample *where)
{
	struct buffer bytes = {0};

	decoding->errors[code]++;
	if (code == TRACE_ERROR_NO_CODE && !decoding->missing_code)
		decoding->missing_code = describe_missing_code(decoding, where);
	if (!itrace_has(&decoding->itrace, 'e') || decoding->itrace.hidden_errors & 1U << code)
		return;
	encode_auxtrace_error(&bytes,
			      &(struct auxtrace_error){code, where->cpu, where->pid, where->tid,
						       where->ip, where->time,
						       span_of_string(error_texts[code].message)});

	struct record record = record_view(buffer_span(&bytes));

	synth_pass(&decoding->synth, &record, NULL);
	buffer_free(&bytes);
}

void decoding_ring_error(struct decoding *decoding, enum trace_error_code code,
			 const struct trace_ring *ring)
{
	struct task task = decoding_ring_task(decoding, ring);

	decoding_error(
		decoding, code,
		&(struct sample){
			.time = ring->time, .pid = task.pid, .tid = task.tid, .cpu = ring->cpu});
}

void decoding_report_errors(const struct decoding *decoding)
{
	struct buffer text = {0};

	for (size_t code = 0; code < TRACE_ERROR_CODES; code++) {
		if (decoding->errors[code])
			text_format(&text, "%s%s: %" PRIu64, text.size ? ", " : "",
				    error_texts[code].counted_as, decoding->errors[code]);
	}
	if (text.size)
		diag_alert("%s: parts of the trace could not be decoded (%s)%s%s%s%s",
			   decoding->header->input, buffer_string(&text),
			   decoding->missing_code ? "; " : "",
			   decoding->missing_code ? decoding->missing_code : "",
			   decoding->missing_code && decoding->info.kind == AUXTRACE_INTEL_PT
				   ? "; --itrace=qi needs no code"
				   : "",
			   decoding->errors[TRACE_ERROR_LOST]
				   ? "; a larger buffer (-m ,AUX_PAGES) loses less"
				   : "");
	buffer_free(&text);
}
