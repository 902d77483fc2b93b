#include "store/dictionary.h"

#include "store/row_binary.h"

enum {
	WAITING = 1,
	STORED
};

void dictionary_add(struct dictionary *dictionary, uint64_t id, struct span contents)
{
	if (map_get_number(&dictionary->added, id))
		return;
	map_put_number(&dictionary->added, id, WAITING);
	vector_push(&dictionary->ids, id);
	row_put_u64(&dictionary->rows, id);
	row_put_span(&dictionary->rows, contents);
}

static bool mark_stored(struct dictionary *dictionary, struct store *store, uint16_t day)
{
	struct buffer found = {0};
	bool answered = store_select_by_id(store, dictionary->table, "id", day, day,
					   dictionary->ids.items, dictionary->ids.count, &found);
	struct cursor ids = rows_over(buffer_span(&found));

	while (cursor_left(&ids))
		map_put_number(&dictionary->added, cursor_u64(&ids), STORED);
	buffer_free(&found);
	return answered && (!ids.failed || connection_bad_response(&store->connection));
}

bool dictionary_send(struct dictionary *dictionary, struct store *store, uint16_t day)
{
	struct buffer missing = {0};

	if (!mark_stored(dictionary, store, day))
		return false;
	for (struct cursor rows = rows_over(buffer_span(&dictionary->rows)); cursor_left(&rows);) {
		uint64_t id = cursor_u64(&rows);
		struct span contents = row_span(&rows);

		if (map_get_number(&dictionary->added, id) == STORED)
			continue;
		row_put_u16(&missing, day);
		row_put_u64(&missing, id);
		buffer_put_span(&missing, contents);
	}
	dictionary->rows.size = dictionary->ids.count = 0;

	bool sent = store_insert(store, dictionary->table, &missing);

	buffer_free(&missing);
	return sent;
}

void dictionary_free(struct dictionary *dictionary)
{
	map_free(&dictionary->added);
	buffer_free(&dictionary->rows);
	vector_free(&dictionary->ids);
}
