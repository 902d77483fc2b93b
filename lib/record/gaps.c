#include "record/gaps.h"

#include "stream/encode.h"

/* A flight recorder's samples may be days old. Beyond this many gaps, the oldest two are joined. */
#define MAX_GAPS 256
#define USER_ADDRESS_LIMIT (1ULL << 56)

void gaps_open(gap_list *gaps, uint64_t from)
{
	while (gaps->count && gaps->items[gaps->count - 1].until >= from)
		from = min_u64(from, gaps->items[--gaps->count].from);
	if (gaps->count == MAX_GAPS) {
		gaps->items[1].from = gaps->items[0].from;
		memmove(gaps->items, gaps->items + 1, --gaps->count * sizeof(struct gap));
	}
	vector_push(gaps, (struct gap){from, UINT64_MAX});
}

bool gaps_are_open(const gap_list *gaps)
{
	return gaps->count && gaps->items[gaps->count - 1].until == UINT64_MAX;
}

void gaps_close(gap_list *gaps, uint64_t time)
{
	if (gaps_are_open(gaps))
		gaps->items[gaps->count - 1].until = time;
}

static bool contain(const gap_list *gaps, uint64_t time)
{
	for (size_t i = gaps->count; i-- && time <= gaps->items[i].until;) {
		if (time > gaps->items[i].from)
			return true;
	}
	return false;
}

int gaps_unname(const gap_list *gaps, const struct record *record, const struct event *first,
		struct buffer *out)
{
	struct sample sample;
	size_t start = out->size;

	if (record->type != PERF_RECORD_SAMPLE || !contain(gaps, record_time(record)) ||
	    !sample_parse(record, &sample) || sample.pid <= 0)
		return 0;
	encode_comm(out, first, &(struct comm_record){sample.pid, sample.tid, false, "[unknown]"});
	encode_mmap2(out, first,
		     &(struct mmap_record){.pid = sample.pid,
					   .tid = sample.tid,
					   .length = USER_ADDRESS_LIMIT,
					   .cpumode = PERF_RECORD_MISC_USER,
					   .path = LOST_MAPPINGS_PATH});
	encode_set_time(out, start, first, sample.time - 1);
	return sample.pid;
}
