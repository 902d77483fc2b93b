#include "record/blocked.h"

#include <sys/uio.h>

#include "stream/encode.h"
#include "stream/encode_sample.h"
#include "sys/perf_event.h"
#include "sys/procfs.h"

/* Leaves room for the sample's other fields. */
#define LARGEST_DUMP (RECORD_MAX_SIZE - KIB)

/* The file ends with both, whether or not the thread is in a system call. */
static bool read_registers(int tid, uint64_t *sp, uint64_t *pc)
{
	struct buffer text = {0};
	const char *field = fs_read(&text, "/proc/%d/syscall", tid);

	*sp = *pc = 0;
	while (field && (field = strchr(field, ' '))) {
		*sp = *pc;
		*pc = strtoull(++field, NULL, 16);
	}
	buffer_free(&text);
	return *sp && *pc;
}

/* A read that runs into unmapped memory returns what came before. */
static struct span read_stack(int tid, uint64_t sp, uint8_t *storage, size_t size)
{
	ssize_t got = process_vm_readv(tid, &(struct iovec){storage, size}, 1,
				       &(struct iovec){(void *)(uintptr_t)sp, size}, 1, 0);

	return span_of(storage, got > 0 ? (size_t)got : 0);
}

void blocked_describe(const struct event *off_cpu, int tid, uint64_t time, struct buffer *out)
{
	const struct perf_event_attr *attr = &off_cpu->attr;
	struct sample sample = {.pid = procfs_process_of(tid),
				.tid = tid,
				.time = time,
				.id = off_cpu->ids.items[0],
				.cpumode = PERF_RECORD_MISC_USER,
				.has_extras = true};
	uint64_t sp, registers[64] = {0};
	uint8_t stack[LARGEST_DUMP];

	if (!time || !procfs_thread_is_blocked(tid))
		return;

	bool is_known = read_registers(tid, &sp, &sample.ip);
	const uint64_t chain[] = {PERF_CONTEXT_USER, sample.ip};

	if (is_known && event_has(off_cpu, PERF_SAMPLE_STACK_USER)) {
		size_t size = min_u64(attr->sample_stack_user, sizeof(stack));

		registers[register_index(attr->sample_regs_user, SP_REGISTER)] = sp;
		registers[register_index(attr->sample_regs_user, PC_REGISTER)] = sample.ip;
		sample.extras.user_regs = (struct sample_regs){
			.abi = sample.ip > UINT32_MAX || sp > UINT32_MAX ? PERF_SAMPLE_REGS_ABI_64
									 : PERF_SAMPLE_REGS_ABI_32,
			.values = {(const uint8_t *)registers,
				   (size_t)__builtin_popcountll(attr->sample_regs_user)}};
		sample.extras.stack = read_stack(tid, sp, stack, size);
		sample.extras.stack_capacity = size;
	}
	if (!sample.extras.stack.size)
		sample.callchain = (struct words){(const uint8_t *)chain, ARRAY_SIZE(chain)};
	if (!encode_sample(out, off_cpu, &sample))
		return;

	size_t start = encode_begin(out, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT);

	encode_trailer(out, off_cpu, &sample);
	encode_end(out, start);
}
