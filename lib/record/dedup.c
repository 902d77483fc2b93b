#include "record/dedup.h"

#include "base/map.h"
#include "stream/sample.h"
#include "stream/sideband.h"

#define GENERATION_SIZE 65536

struct dedup {
	struct map slots; /* counter id to slot, which numbers each (event, CPU) from 1 */
	uint64_t slot_count;
	/* (tid, slot) to the id to keep. To bound memory, a full `chosen` replaces `older`. */
	struct map chosen, older;
};

struct dedup *dedup_create(const struct counters *counters)
{
	struct dedup *dedup = memory_new(struct dedup);
	struct map numbers = {0};

	vector_for_each(counter, &counters->all) {
		uint64_t event = (uintptr_t)counter->planned / sizeof(struct planned_event);
		uint64_t key = event << 16 ^ (uint16_t)counter->cpu;

		if (!map_get_number(&numbers, key))
			map_put_number(&numbers, key, ++dedup->slot_count);
		map_put_number(&dedup->slots, counter->id, map_get_number(&numbers, key));
	}
	map_free(&numbers);
	return dedup;
}

void dedup_destroy(struct dedup *dedup)
{
	if (!dedup)
		return;
	map_free(&dedup->slots);
	map_free(&dedup->chosen);
	map_free(&dedup->older);
	free(dedup);
}

static uint64_t key_of(int32_t tid, uint64_t slot)
{
	return (uint64_t)(uint32_t)tid << 32 | slot;
}

static uint64_t choose(struct dedup *dedup, uint64_t key, uint64_t id)
{
	uint64_t chosen = map_get_number(&dedup->chosen, key);

	if (chosen)
		return chosen;
	chosen = map_get_number(&dedup->older, key);
	if (dedup->chosen.count >= GENERATION_SIZE) {
		map_free(&dedup->older);
		dedup->older = dedup->chosen;
		dedup->chosen = (struct map){0};
	}
	map_put_number(&dedup->chosen, key, chosen ? chosen : id);
	return chosen ? chosen : id;
}

bool dedup_is_duplicate(struct dedup *dedup, const struct record *record)
{
	struct sample sample;
	struct task_record task;

	if (record->type == PERF_RECORD_LOST)
		return false;
	if (!sample_or_trailer_parse(record, &sample))
		return false;

	uint64_t slot = map_get_number(&dedup->slots, sample.id);

	if (slot && sample.tid > 0 &&
	    choose(dedup, key_of(sample.tid, slot), sample.id) != sample.id)
		return true;
	/* A new thread may reuse the tid of one whose records came from other counters. */
	if (record->type == PERF_RECORD_FORK && task_parse(record, &task)) {
		for (slot = 1; slot <= dedup->slot_count; slot++) {
			map_remove(&dedup->chosen, key_of(task.tid, slot));
			map_remove(&dedup->older, key_of(task.tid, slot));
		}
	}
	return false;
}
