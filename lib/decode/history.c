#include "decode/history.h"

#include "decode/itrace.h"

/* When a list is full, its older half goes. Of calls more are kept, since they return. */
#define MOST_CALLS ((size_t)16 * ITRACE_LONGEST_STACK)
#define MOST_BRANCHES ((size_t)2 * ITRACE_LONGEST_STACK)

static void drop_older_half(void *items, size_t *count, size_t item_size)
{
	*count /= 2;
	memcpy(items, (uint8_t *)items + *count * item_size, *count * item_size);
}

void history_call(struct history *history, uint64_t return_address)
{
	if (unlikely(history->returns.count == MOST_CALLS))
		drop_older_half(history->returns.items, &history->returns.count, sizeof(uint64_t));
	vector_push(&history->returns, return_address);
}

void history_return(struct history *history, uint64_t target)
{
	for (size_t i = history->returns.count; i--;) {
		if (history->returns.items[i] == target) {
			history->returns.count = i;
			return;
		}
	}
}

void history_branch(struct history *history, uint64_t from, uint64_t to, uint32_t flags)
{
	if (unlikely(history->branches.count == MOST_BRANCHES))
		drop_older_half(history->branches.items, &history->branches.count,
				sizeof(struct perf_branch_entry));
	vector_push(&history->branches,
		    (struct perf_branch_entry){.from = from,
					       .to = to,
					       .in_tx = !!(flags & BRANCH_FLAG_IN_TX),
					       .abort = !!(flags & BRANCH_FLAG_TX_ABORT)});
}

void history_free(struct history *history)
{
	if (!history)
		return;
	vector_free(&history->returns);
	vector_free(&history->branches);
	free(history);
}

static struct words words_of(const struct buffer *storage)
{
	return (struct words){storage->data, storage->size / sizeof(uint64_t)};
}

struct words history_chain(const struct history *history, uint64_t ip, size_t most,
			   struct buffer *storage)
{
	size_t depth = history->returns.count;
	uint8_t cpumode = 0;

	storage->size = 0;
	for (size_t i = 0; i <= depth && i < most; i++) {
		uint64_t address = i ? history->returns.items[depth - i] : ip;

		if (cpumode_of(address) != cpumode) {
			cpumode = cpumode_of(address);
			buffer_put_u64(storage, cpumode == PERF_RECORD_MISC_USER
							? PERF_CONTEXT_USER
							: PERF_CONTEXT_KERNEL);
		}
		buffer_put_u64(storage, address);
	}
	return words_of(storage);
}

struct words history_branch_stack(const struct history *history, size_t most,
				  struct buffer *storage)
{
	size_t count = history->branches.count;

	storage->size = 0;
	for (size_t i = 1; i <= count && i <= most; i++)
		buffer_put(storage, &history->branches.items[count - i],
			   sizeof(struct perf_branch_entry));
	return words_of(storage);
}
