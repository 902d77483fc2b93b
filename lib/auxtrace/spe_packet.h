/*
 * Packets of the Arm Statistical Profiling Extension, and the records that they make up.
 *
 * A packet is a header of one or two bytes and a little-endian payload. A record describes one
 * sampled operation: it is a run of packets, closed by a timestamp or an end packet. Any bytes may
 * be given, on a host of either byte order, and every call that succeeds moves the cursor forward.
 */
#pragma once

#include "base/cursor.h"

enum spe_packet_type {
	SPE_BAD, /* one byte that is no header, or a packet that the trace cuts short */
	SPE_PAD,
	SPE_END,
	SPE_TIMESTAMP,
	SPE_ADDRESS,
	SPE_COUNTER,
	SPE_CONTEXT, /* the index is 0 for the register of EL1, 1 for that of EL2 */
	SPE_OPERATION,
	SPE_EVENTS,
	SPE_DATA_SOURCE,
};

/* The indexes of SPE_ADDRESS, SPE_COUNTER and SPE_OPERATION packets. */
enum spe_address {
	SPE_ADDRESS_INSTRUCTION,
	SPE_ADDRESS_TARGET,
	SPE_ADDRESS_VIRTUAL,
	SPE_ADDRESS_PHYSICAL,
	SPE_ADDRESS_PREVIOUS_TARGET,
	SPE_ADDRESSES
};
enum spe_counter {
	SPE_COUNTER_TOTAL,
	SPE_COUNTER_ISSUE,
	SPE_COUNTER_TRANSLATION,
	SPE_COUNTERS
};
enum spe_class {
	SPE_CLASS_OTHER,
	SPE_CLASS_LOAD_STORE,
	SPE_CLASS_BRANCH
};

/* The payload of SPE_OPERATION. */
#define SPE_CONDITIONAL 1 /* classes OTHER and BRANCH */
#define SPE_STORE 1       /* class LOAD_STORE */
#define SPE_INDIRECT 2    /* class BRANCH */

/* The payload of SPE_EVENTS. */
enum spe_event {
	SPE_EXCEPTION = 1 << 0,
	SPE_RETIRED = 1 << 1,
	SPE_L1D_ACCESS = 1 << 2,
	SPE_L1D_REFILL = 1 << 3,
	SPE_TLB_ACCESS = 1 << 4,
	SPE_TLB_WALK = 1 << 5,
	SPE_NOT_TAKEN = 1 << 6,
	SPE_MISPREDICTED = 1 << 7,
	SPE_LLC_ACCESS = 1 << 8,
	SPE_LLC_MISS = 1 << 9,
	SPE_REMOTE_ACCESS = 1 << 10,
};

struct spe_packet {
	enum spe_packet_type type;
	unsigned index;
	uint64_t payload;
};

/* False at the end of the trace. A run of padding is one packet. */
bool spe_packet_next(struct cursor *trace, struct spe_packet *packet);

/* Bits 0-55 of an address packet, without the state that its top byte carries. */
static inline uint64_t spe_address_bits(uint64_t payload)
{
	return payload & (UINT64_MAX >> 8);
}

static inline unsigned spe_exception_level(uint64_t payload)
{
	return payload >> 61 & 3;
}

/* What a record lacks is zero. */
struct spe_record {
	uint64_t addresses[SPE_ADDRESSES]; /* kernel addresses have their top byte back */
	uint64_t cycles[SPE_COUNTERS];
	uint64_t events, source, timestamp;
	uint32_t context;
	enum spe_class class;
	uint8_t operation;
	uint8_t exception_level; /* of the instruction */
	bool has_operation, has_source, has_timestamp, has_context;
};

enum spe_result {
	SPE_RECORD,
	SPE_DAMAGED, /* a bad packet or a cut; the cursor is past that record's end */
	SPE_FINISHED,
};

enum spe_result spe_record_next(struct cursor *trace, struct spe_record *record);
