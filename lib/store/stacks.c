#include "store/stacks.h"

#include "base/hash.h"
#include "store/row_binary.h"

void stack_rows_init(struct stack_rows *rows)
{
	*rows = (struct stack_rows){.stacks.table = STACKS, .frames.table = FRAMES};
}

void stack_rows_free(struct stack_rows *rows)
{
	dictionary_free(&rows->stacks);
	dictionary_free(&rows->frames);
	vector_free(&rows->frame_ids);
	buffer_free(&rows->stack);
	buffer_free(&rows->frame);
}

static void put_aliases(struct buffer *row, const char *aliases)
{
	struct span alias;
	size_t count = 0;

	for (const char *rest = aliases; next_alias(&rest, &alias);)
		count++;
	buffer_put_varint(row, count);
	while (next_alias(&aliases, &alias))
		row_put_span(row, alias);
}

static void put_frame(struct buffer *row, const struct place *place, bool in_kernel_part)
{
	const struct dso *dso = place->dso;
	char digits[BUILD_ID_TEXT_SIZE];

	row_put_string(row, place->is_unnamed ? NULL : place->symbol);
	buffer_put_varint(row, place->inline_count);
	for (uint32_t i = 0; i < place->inline_count; i++)
		row_put_string(row, place->inlines[i].function);
	put_aliases(row, place->aliases);
	/* A name that was made up ends in the address. */
	row_put_u64(row,
		    place->is_unnamed ? strtoull(strrchr(place->symbol, '+') + 1, NULL, 16) : 0);
	row_put_string(row, dso->id ? dso->path : NULL);
	row_put_string(row, dso->build_id.size ? build_id_text(&dso->build_id, digits) : NULL);
	buffer_put_byte(row, dso->id ? dso->in_kernel : in_kernel_part);
}

static inline uint64_t frame_id(struct stack_rows *rows, const struct place *place,
				bool in_kernel_part)
{
	size_t slot = 2 * (size_t)place->id + in_kernel_part;

	vector_extend(&rows->frame_ids, slot + 1);
	if (unlikely(!rows->frame_ids.items[slot])) {
		rows->frame.size = 0;
		put_frame(&rows->frame, place, in_kernel_part);
		rows->frame_ids.items[slot] = hash_bytes(buffer_span(&rows->frame));
		dictionary_add(&rows->frames, rows->frame_ids.items[slot],
			       buffer_span(&rows->frame));
	}
	return rows->frame_ids.items[slot];
}

uint64_t stack_rows_id(struct stack_rows *rows, struct span names, const struct stack *stack)
{
	struct buffer *row = &rows->stack;

	row->size = 0;
	buffer_put_span(row, names);
	buffer_put_byte(row, stack->cut);
	buffer_put_varint(row, stack->count);

	uint8_t *ids = buffer_extend(row, stack->count * sizeof(uint64_t));

	for (size_t i = 0; i < stack->count; i++)
		store_u64(ids + i * sizeof(uint64_t),
			  htole64(frame_id(rows, stack->frames[i].place, i < stack->kernel_count)));
	return hash_bytes(buffer_span(row));
}

void stack_rows_keep(struct stack_rows *rows, uint64_t id)
{
	dictionary_add(&rows->stacks, id, buffer_span(&rows->stack));
}

bool stack_rows_send(struct stack_rows *rows, struct store *store, uint16_t day)
{
	return dictionary_send(&rows->frames, store, day) &&
	       dictionary_send(&rows->stacks, store, day);
}
