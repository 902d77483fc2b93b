#include "auxtrace/spe_packet.h"

#define EXTENDED_HEADER 0x20
#define TOP_BYTE (UINT64_C(0xff) << 56)

/* A header is of a type if it equals `value` but for the bits of its index and of its size. */
static const struct {
	uint8_t value, index_mask, size_mask;
	enum spe_packet_type type;
} headers[] = {
	{0xb0, 7, 0, SPE_ADDRESS},        {0x98, 7, 0, SPE_COUNTER},   {0x71, 0, 0, SPE_TIMESTAMP},
	{0x64, 3, 0, SPE_CONTEXT},        {0x48, 3, 0, SPE_OPERATION}, {0x42, 0, 0x30, SPE_EVENTS},
	{0x43, 0, 0x30, SPE_DATA_SOURCE},
};

static bool read_payload(struct cursor *trace, uint8_t header, struct spe_packet *packet)
{
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		if ((header & ~(headers[i].index_mask | headers[i].size_mask)) != headers[i].value)
			continue;

		struct span payload = cursor_bytes(trace, 1U << (header >> 4 & 3));

		*packet = (struct spe_packet){.type = headers[i].type,
					      .index = header & headers[i].index_mask};
		for (size_t byte = 0; byte < payload.size; byte++)
			packet->payload |= (uint64_t)payload.data[byte] << 8 * byte;
		return payload.size;
	}
	return false;
}

static void skip_zeros(struct cursor *trace)
{
	for (struct cursor ahead = *trace; cursor_left(&ahead) && !cursor_u8(&ahead);)
		*trace = ahead;
}

/* The second byte is an address or counter header, whose index the first extends, or padding. */
static bool read_extended(struct cursor *trace, uint8_t first, struct spe_packet *packet)
{
	struct cursor ahead = *trace;
	uint8_t second = cursor_u8(&ahead);

	if (!second && !ahead.failed) {
		packet->type = SPE_PAD;
		skip_zeros(trace);
		return true;
	}
	if (!read_payload(&ahead, second, packet) ||
	    (packet->type != SPE_ADDRESS && packet->type != SPE_COUNTER))
		return false;
	packet->index |= (first & 3U) << 3;
	*trace = ahead;
	return true;
}

bool spe_packet_next(struct cursor *trace, struct spe_packet *packet)
{
	if (!cursor_left(trace))
		return false;

	uint8_t header = cursor_u8(trace);

	*packet = (struct spe_packet){.type = header ? SPE_END : SPE_PAD};
	if (!header)
		skip_zeros(trace);
	else if (header > 1 &&
		 !((header & ~3) == EXTENDED_HEADER ? read_extended(trace, header, packet)
						    : read_payload(trace, header, packet)))
		*packet = (struct spe_packet){.type = SPE_BAD};
	return true;
}

static uint64_t address_of(const struct spe_packet *packet)
{
	uint64_t address = spe_address_bits(packet->payload);
	unsigned level = spe_exception_level(packet->payload);
	bool in_kernel = packet->payload >> 63 && (level == 1 || level == 2);

	if (packet->index == SPE_ADDRESS_VIRTUAL)
		in_kernel = address >> 52 == 15;
	return in_kernel && packet->index != SPE_ADDRESS_PHYSICAL ? address | TOP_BYTE : address;
}

static void add_packet(struct spe_record *record, const struct spe_packet *packet)
{
	switch (packet->type) {
	case SPE_ADDRESS:
		if (packet->index < SPE_ADDRESSES)
			record->addresses[packet->index] = address_of(packet);
		if (packet->index == SPE_ADDRESS_INSTRUCTION)
			record->exception_level = spe_exception_level(packet->payload);
		break;
	case SPE_COUNTER:
		if (packet->index < SPE_COUNTERS)
			record->cycles[packet->index] = packet->payload;
		break;
	case SPE_CONTEXT:
		record->context = (uint32_t)packet->payload;
		record->has_context = true;
		break;
	case SPE_OPERATION:
		record->class = packet->index;
		record->operation = (uint8_t)packet->payload;
		record->has_operation = true;
		break;
	case SPE_EVENTS:
		record->events = packet->payload;
		break;
	case SPE_DATA_SOURCE:
		record->source = packet->payload;
		record->has_source = true;
		break;
	case SPE_TIMESTAMP:
		record->timestamp = packet->payload;
		record->has_timestamp = true;
		break;
	default:
		break;
	}
}

enum spe_result spe_record_next(struct cursor *trace, struct spe_record *record)
{
	struct spe_packet packet;
	bool begun = false, damaged = false;

	*record = (struct spe_record){0};
	while (spe_packet_next(trace, &packet)) {
		/* An end packet with nothing before it closes no record. */
		if (packet.type == SPE_PAD || (packet.type == SPE_END && !begun))
			continue;
		begun = true;
		damaged |= packet.type == SPE_BAD;
		add_packet(record, &packet);
		if (packet.type == SPE_END || packet.type == SPE_TIMESTAMP)
			return damaged ? SPE_DAMAGED : SPE_RECORD;
	}
	return begun ? SPE_DAMAGED : SPE_FINISHED;
}
