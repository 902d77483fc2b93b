#include "stream/branch.h"

/* The magic and the version. */
static const uint8_t opening[] = {0xb7, 'p', 1};

bool sample_branch_info(const struct event *event, const struct sample *sample,
			struct branch_info *info)
{
	struct cursor raw = cursor_over(sample->raw);

	if (event_has_branch_info(event) &&
	    span_equal(cursor_bytes(&raw, sizeof(opening)), span_of(opening, sizeof(opening)))) {
		info->insn = cursor_bytes(&raw, cursor_u8(&raw));
		info->flags = (uint32_t)cursor_varint(&raw);
		info->instructions = cursor_varint(&raw);
		info->cycles = cursor_varint(&raw);
		if (!raw.failed && info->insn.size <= LONGEST_INSN)
			return true;
	}
	*info = (struct branch_info){0};
	return false;
}

static inline uint8_t *put_varint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (uint8_t)(value | 0x80);
	*at = (uint8_t)value;
	return at + 1;
}

struct span branch_info_encode(const struct branch_info *info,
			       uint8_t storage[BRANCH_INFO_MAX_SIZE])
{
	size_t insn_size = min_u64(info->insn.size, LONGEST_INSN);
	uint8_t *at = storage + sizeof(opening);

	memcpy(storage, opening, sizeof(opening));
	*at++ = (uint8_t)insn_size;
	for (size_t i = 0; i < insn_size; i++)
		*at++ = info->insn.data[i];
	at = put_varint(put_varint(put_varint(at, info->flags), info->instructions), info->cycles);
	return span_of(storage, (size_t)(at - storage));
}
