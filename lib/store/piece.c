#include "store/piece.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "base/diag.h"
#include "store/row_binary.h"

bool piece_begin(struct piece *piece, const struct stream_header *header, const char *host,
		 uint64_t interval)
{
	piece->host = string_copy(host ?: header->hostname ?: "");
	piece->interval = interval;
	buffer_put_varint(&piece->labels, header->labels.count);
	vector_for_each(label, &header->labels)
		row_put_string(&piece->labels, label->key);
	buffer_put_varint(&piece->labels, header->labels.count);
	vector_for_each(label, &header->labels)
		row_put_string(&piece->labels, label->value);
	piece->id = piece->label_set = hash_bytes(buffer_span(&piece->labels));
	if (getrandom(&piece->upload, sizeof(piece->upload), 0) == sizeof(piece->upload))
		return true;
	diag_fail("cannot get a random id for the upload: %s", strerror(errno));
	return false;
}

void piece_free(struct piece *piece)
{
	free(piece->host);
	buffer_free(&piece->labels);
	vector_free(&piece->samples);
	*piece = (struct piece){0};
}

void piece_add(struct piece *piece, const struct step *step, uint64_t event_hash,
	       uint64_t time_of_day, uint64_t count)
{
	const struct sample *sample = &step->sample;
	const uint64_t fields[] = {htole64(event_hash), htole64(time_of_day),
				   htole64((uint32_t)sample->tid), htole64(sample->ip),
				   htole64(sample->period)};

	piece->id += hash_bytes(span_of(fields, sizeof(fields)));
	time_span_add(&piece->span, time_of_day);
	vector_extend(&piece->samples, (size_t)step->record.event->index + 1);
	piece->samples.items[step->record.event->index] += count;
}

bool piece_is_stored(const struct piece *piece, struct store *store, bool *is_stored)
{
	struct cursor row;

	sql_put(store,
		"SELECT count() FROM %s WHERE day = toDate(%" PRIu64 ") AND piece = %" PRIu64
		" AND host = ",
		store->whole[PIECES], (uint64_t)(piece->span.last / NS_PER_DAY), piece->id);
	sql_put_string(&store->connection.request, span_of_string(piece->host));
	if (!store_select(store, &row))
		return false;
	*is_stored = cursor_u64(&row);
	return (!row.failed && !cursor_left(&row)) || connection_bad_response(&store->connection);
}

enum event_column {
	NAME,
	TYPE,
	CONFIG,
	FREQUENCY,
	PERIOD,
	HAS_STACKS,
	COUNT,
	LOST,
	THROTTLES,
	THROTTLED_NS,
	EVENT_COLUMNS
};

/* Each column of a Nested structure is an array of its own. */
static void put_events(struct buffer *row, const struct piece *piece, struct session *session)
{
	struct buffer columns[EVENT_COLUMNS] = {{0}};

	vector_for_each(entry, &session->header->events) {
		const struct event *event = *entry;
		const struct event_loss *loss = loss_of(&session->loss, event);
		char *name = header_distinct_name(session->header, event, event->name);

		row_put_string(&columns[NAME], name);
		row_put_u32(&columns[TYPE], event->attr.type);
		row_put_u64(&columns[CONFIG], event->attr.config);
		row_put_u64(&columns[FREQUENCY], event->attr.freq ? event->attr.sample_freq : 0);
		row_put_u64(&columns[PERIOD], event->attr.freq ? 0 : event->attr.sample_period);
		buffer_put_byte(&columns[HAS_STACKS], event_has_stacks(event));
		row_put_u64(&columns[COUNT], event->index < piece->samples.count
						     ? piece->samples.items[event->index]
						     : 0);
		row_put_u64(&columns[LOST], loss_of_event(&session->loss, event));
		row_put_u64(&columns[THROTTLES], loss->throttles);
		row_put_u64(&columns[THROTTLED_NS], loss->throttled_ns);
		free(name);
	}
	for (int column = 0; column < EVENT_COLUMNS; column++) {
		buffer_put_varint(row, session->header->events.count);
		buffer_put_span(row, buffer_span(&columns[column]));
		buffer_free(&columns[column]);
	}
}

bool piece_commit(const struct piece *piece, struct store *store, struct session *session)
{
	struct buffer row = {0};

	row_put_u16(&row, (uint16_t)(piece->span.last / NS_PER_DAY));
	row_put_string(&row, piece->host);
	row_put_u64(&row, piece->id);
	row_put_u64(&row, piece->upload);
	row_put_u64(&row, piece->label_set);
	buffer_put_span(&row, buffer_span(&piece->labels));
	row_put_u64(&row, piece->span.first);
	row_put_u64(&row, piece->span.last);
	row_put_u64(&row, piece->interval);
	put_events(&row, piece, session);

	bool committed = store_insert(store, PIECES, &row);

	buffer_free(&row);
	return committed;
}
