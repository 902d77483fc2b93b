#include "split/preamble.h"

#include "base/hash.h"
#include "stream/feature.h"
#include "stream/sideband.h"

#define EVICTABLE_BUDGET (8 * MIB)

struct kept {
	struct kept *previous, *next;
	struct kept_list *list;
	uint64_t key;
	struct record record;
	uint8_t bytes[];
};

enum policy {
	NOT_KEPT,
	NEEDED,
	EVICTABLE,
	WITHDRAWN,
};

static void forget(struct piece_preamble *preamble, struct kept *kept)
{
	struct kept_list *list = kept->list;

	*(kept->previous ? &kept->previous->next : &list->first) = kept->next;
	*(kept->next ? &kept->next->previous : &list->last) = kept->previous;
	list->size -= sizeof(*kept) + kept->record.size;
	map_remove(&preamble->by_key, kept->key);
	free(kept);
}

static void copy_piece(void *context, struct span piece)
{
	uint8_t **to = context;

	*to = mempcpy(*to, piece.data, piece.size);
}

static void keep(struct piece_preamble *preamble, struct kept_list *list, uint64_t key,
		 const struct record *record)
{
	struct kept *kept = memory_alloc(sizeof(*kept) + record->size + record->payload.size);

	*kept = (struct kept){.previous = list->last, .list = list, .key = key, .record = *record};

	uint8_t *end = mempcpy(kept->bytes, record->data, record->size), *payload = end;

	if (record->payload.size)
		record_payload_each(record, copy_piece, &payload);
	/* Its time lies before any piece that will repeat it. */
	if (record->event && record->event->layout.trailer_time)
		store_u64(end - record->event->layout.trailer_time, 0);
	kept->record.data = kept->bytes;
	kept->record.payload.data = end;
	kept->record.payload_is_mapped = false;
	*(list->last ? &list->last->next : &list->first) = kept;
	list->last = kept;
	list->size += sizeof(*kept) + record->size;
	map_put(&preamble->by_key, key, kept);
}

static enum policy feature_policy(const struct record *record, struct span *identity)
{
	struct span contents;
	uint64_t id;

	if (!feature_parse(record, &id, &contents))
		return NOT_KEPT;
	if (id == FEATURE_BPF_PROG_INFO || id == FEATURE_BPF_BTF)
		return EVICTABLE; /* these add up */
	identity->size = sizeof(id);
	return NEEDED;
}

static enum policy update_policy(const struct record *record, struct span *identity)
{
	struct cursor body = record_body(record);
	uint64_t kind = cursor_u64(&body);

	if (kind == NOTE_CLOCK)
		return NOT_KEPT; /* see split/dates.h */
	if (kind > UPDATE_CPUS)
		return kind == NOTE_FILE_ID || kind == NOTE_LABELS ? NEEDED : EVICTABLE;
	identity->size = min_u64(identity->size, 2 * sizeof(uint64_t));
	return NEEDED;
}

/* `identity` starts as the record's body and ends as the part that says what it is about. */
static enum policy policy_of(const struct record *record, struct span *identity)
{
	struct cursor body = record_body(record);
	struct ksymbol_record ksymbol;
	uint16_t kind;

	switch (record->type) {
	case RECORD_ATTR:
	case RECORD_EVENT_TYPE:
	case RECORD_BUILD_ID:
	case RECORD_ID_INDEX:
	case RECORD_AUXTRACE_INFO:
		return NEEDED;
	case RECORD_TRACING_DATA:
	case RECORD_THREAD_MAP:
	case RECORD_CPU_MAP:
	case RECORD_STAT_CONFIG:
	case RECORD_TIME_CONV:
	case RECORD_FINISHED_INIT:
		identity->size = 0;
		return NEEDED;
	case RECORD_FEATURE:
		return feature_policy(record, identity);
	case RECORD_EVENT_UPDATE:
		return update_policy(record, identity);
	case RECORD_BPF_METADATA:
		return EVICTABLE;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		*identity = cursor_bytes(&body, 2 * sizeof(uint64_t)); /* task and start */
		return record_cpumode(record) == PERF_RECORD_MISC_KERNEL ||
				       record_cpumode(record) == PERF_RECORD_MISC_GUEST_KERNEL
			       ? NEEDED
			       : NOT_KEPT;
	case PERF_RECORD_KSYMBOL:
		*identity = cursor_bytes(&body, sizeof(ksymbol.address));
		return ksymbol_parse(record, &ksymbol) &&
				       !(ksymbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
			       ? NEEDED
			       : WITHDRAWN;
	case PERF_RECORD_BPF_EVENT:
		kind = cursor_u16(&body);
		cursor_skip(&body, sizeof(uint16_t));
		*identity = cursor_bytes(&body, sizeof(uint32_t));
		return kind == PERF_BPF_EVENT_PROG_LOAD ? EVICTABLE : WITHDRAWN;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		*identity = cursor_bytes(&body, sizeof(uint64_t));
		return NEEDED;
	case PERF_RECORD_CGROUP:
		*identity = cursor_bytes(&body, sizeof(uint64_t));
		return EVICTABLE;
	default:
		return NOT_KEPT;
	}
}

void piece_preamble_learn(struct piece_preamble *preamble, const struct record *record)
{
	struct cursor body = record_body(record);
	struct span identity = cursor_rest(&body);
	enum policy policy = policy_of(record, &identity);

	if (policy == NOT_KEPT)
		return;

	/* Equal ATTRs without ids are still events of their own. */
	uint64_t serial = record->type == RECORD_ATTR ? preamble->needed.size : 0;
	uint64_t key = hash_seeded(identity, serial << 16 | record->type);
	struct kept *older = map_get(&preamble->by_key, key);

	if (older)
		forget(preamble, older);
	if (policy != WITHDRAWN)
		keep(preamble, policy == NEEDED ? &preamble->needed : &preamble->evictable, key,
		     record);
	while (preamble->evictable.size > EVICTABLE_BUDGET)
		forget(preamble, preamble->evictable.first);
}

static void write_list(const struct kept_list *list, struct writer *writer)
{
	for (const struct kept *kept = list->first; kept; kept = kept->next)
		writer_put(writer, &kept->record);
}

void piece_preamble_write(const struct piece_preamble *preamble, struct writer *writer)
{
	write_list(&preamble->needed, writer);
	write_list(&preamble->evictable, writer);
}

void piece_preamble_free(struct piece_preamble *preamble)
{
	map_free_with_values(&preamble->by_key);
	*preamble = (struct piece_preamble){0};
}
