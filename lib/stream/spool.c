#include "stream/spool.h"

#include <unistd.h>

#include "base/io.h"
#include "base/temp.h"

#define MOST_IN_MEMORY (8 * MIB)

static void fail(struct spool *spool)
{
	if (!spool->failed)
		temp_report_failure();
	spool->failed = true;
}

static void move_to_file(struct spool *spool)
{
	if (!spool->has_file && !spool->failed) {
		spool->fd = temp_open();
		spool->has_file = spool->fd >= 0;
		spool->failed = !spool->has_file;
	}
	if (!spool->failed &&
	    !write_all_at(spool->fd, buffer_span(&spool->recent), spool->file_size))
		fail(spool);
	spool->file_size += spool->recent.size;
	spool->recent.size = 0;
}

void spool_push(struct spool *spool, const struct record *record)
{
	buffer_put(&spool->recent, record, sizeof(*record));
	buffer_put_span(&spool->recent, record_bytes(record));
	buffer_put_span(&spool->recent, record->payload);
	spool->count++;
	if (spool->recent.size > MOST_IN_MEMORY)
		move_to_file(spool);
}

/* No entry is split between the file and memory. */
static const uint8_t *take(struct spool *spool, size_t size)
{
	if (spool->file_taken == spool->file_size) {
		spool->recent_taken += size;
		return spool->recent.data + spool->recent_taken - size;
	}
	spool->popped.size = 0;
	if (!read_all_at(spool->fd, buffer_extend(&spool->popped, size), size, spool->file_taken))
		fail(spool);
	spool->file_taken += size;
	return spool->popped.data;
}

bool spool_pop(struct spool *spool, struct record *record)
{
	if (spool->count && !spool->failed)
		memcpy(record, take(spool, sizeof(*record)), sizeof(*record));
	if (!spool->count || spool->failed) {
		spool->count = 0;
		return false;
	}
	record->data = take(spool, record->size + record->payload.size);
	record->payload.data = record->data + record->size;
	record->payload_is_mapped = false;
	record->event = NULL;
	if (--spool->count == 0)
		spool->recent.size = spool->recent_taken = spool->file_size = spool->file_taken = 0;
	return !spool->failed;
}

void spool_free(struct spool *spool)
{
	if (spool->has_file)
		(void)close(spool->fd);
	buffer_free(&spool->recent);
	buffer_free(&spool->popped);
	*spool = (struct spool){0};
}
