#include "unwind/rule.h"

#include "base/cursor.h"

/* Zigzag coding keeps small negative numbers short. */
static void put_signed(struct buffer *out, uint64_t value)
{
	buffer_put_varint(out, (value << 1) ^ -(value >> 63));
}

static uint64_t read_signed(struct cursor *cursor)
{
	uint64_t value = cursor_varint(cursor);

	return (value >> 1) ^ -(value & 1);
}

static void put_location(struct buffer *out, const struct cfi_location *location)
{
	buffer_put_byte(out, location->kind);
	switch (location->kind) {
	case CFI_UNDEFINED:
		break;
	case CFI_REGISTER:
		buffer_put_byte(out, location->base);
		/* fall through */
	case CFI_SAVED:
		put_signed(out, (uint64_t)(int64_t)location->offset);
		break;
	default:
		buffer_put_byte(out, location->operation_count);
		for (unsigned i = 0; i < location->operation_count; i++) {
			buffer_put_byte(out, location->operations[i].code);
			put_signed(out, location->operations[i].first);
			put_signed(out, location->operations[i].second);
		}
	}
}

void rule_encode(const struct rule *rule, struct buffer *out)
{
	buffer_put_byte(out, rule->flags);
	put_location(out, &rule->cfa);
	put_location(out, &rule->return_address);
	buffer_put_byte(out, rule->saved_count);
	for (unsigned i = 0; i < rule->saved_count; i++) {
		buffer_put_byte(out, rule->saved[i].target);
		put_location(out, &rule->saved[i]);
	}
}

static uint8_t read_at_most(struct cursor *cursor, size_t limit)
{
	uint8_t value = cursor_u8(cursor);

	if (value <= min_u64(limit, UINT8_MAX))
		return value;
	cursor_fail(cursor);
	return 0;
}

static void read_expression(struct cursor *cursor, struct cfi_location *location,
			    struct arena *arena)
{
	uint8_t count = read_at_most(cursor, min_u64(EXPRESSION_LIMIT, cursor_left(cursor)));
	struct dwarf_op *operations = arena_alloc(arena, count * sizeof(*operations));

	for (unsigned i = 0; i < count; i++) {
		operations[i].code = cursor_u8(cursor);
		operations[i].first = read_signed(cursor);
		operations[i].second = read_signed(cursor);
	}
	location->operations = operations;
	location->operation_count = count;
}

static void read_location(struct cursor *cursor, struct cfi_location *location, struct arena *arena)
{
	location->kind = read_at_most(cursor, CFI_EXPRESSION);
	if (location->kind == CFI_REGISTER)
		location->base = read_at_most(cursor, REGISTER_LIMIT - 1);
	if (location->kind == CFI_REGISTER || location->kind == CFI_SAVED)
		location->offset = (int32_t)read_signed(cursor);
	else if (location->kind != CFI_UNDEFINED)
		read_expression(cursor, location, arena);
}

const struct rule *rule_decode(struct span bytes, struct arena *arena)
{
	struct cursor cursor = cursor_over(bytes);
	struct rule *rule = arena_new(arena, struct rule);

	rule->bytes = bytes;
	rule->flags = read_at_most(&cursor, RULE_SIGNAL | RULE_AT_START | RULE_ABSENT);
	read_location(&cursor, &rule->cfa, arena);
	read_location(&cursor, &rule->return_address, arena);
	rule->saved_count = read_at_most(&cursor, min_u64(REGISTER_LIMIT, cursor_left(&cursor)));

	struct cfi_location *saved = arena_zeroed(arena, rule->saved_count * sizeof(*saved));

	for (unsigned i = 0; i < rule->saved_count; i++) {
		saved[i].target = read_at_most(&cursor, REGISTER_LIMIT - 1);
		read_location(&cursor, &saved[i], arena);
	}
	rule->saved = saved;
	return cursor.failed || cursor_left(&cursor) ? NULL : rule;
}
