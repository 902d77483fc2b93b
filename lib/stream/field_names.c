#include "stream/field_names.h"

#include "base/text.h"

#define BRANCH_KIND_EXTENDED 15

/* The shifts of union perf_mem_data_src, of which older kernel headers lack the last few. */
enum {
	SOURCE_LEVEL = 5,
	SOURCE_SNOOP = 19,
	SOURCE_LOCK = 24,
	SOURCE_TLB = 26,
	SOURCE_LEVEL_NUMBER = 33,
	SOURCE_REMOTE = 37,
	SOURCE_MORE_SNOOP = 38,
	SOURCE_BLOCKED = 40,
	SOURCE_HOPS = 43,
};

/* The level and TLB fields both open with these three bits. */
enum {
	ACCESS_UNKNOWN = 1,
	ACCESS_HIT = 2,
	ACCESS_MISS = 4,
};

static uint64_t bits_at(uint64_t word, unsigned shift, unsigned width)
{
	return word >> shift & ((1ULL << width) - 1);
}

bool decode_bits(uint64_t bits, const char *const *names, size_t count, const char *separator,
		 struct buffer *out)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (!(bits >> i & 1) || !names[i])
			continue;
		buffer_put_string(out, any ? separator : "");
		buffer_put_string(out, names[i]);
		any = true;
	}
	return any;
}

static void decode_first_bit(uint64_t bits, const char *const *names, struct buffer *out)
{
	buffer_put_string(out, bits ? names[__builtin_ctzll(bits)] : "No");
}

static void decode_outcome(uint64_t bits, struct buffer *out)
{
	if (bits & ACCESS_HIT)
		buffer_put_string(out, " hit");
	if (bits & ACCESS_MISS)
		buffer_put_string(out, " miss");
}

static void decode_level(uint64_t source, struct buffer *out)
{
	static const char *const levels[] = {"N/A",
					     NULL,
					     NULL,
					     "L1",
					     "LFB/MAB",
					     "L2",
					     "L3",
					     "Local RAM",
					     "Remote RAM (1 hop)",
					     "Remote RAM (2 hops)",
					     "Remote Cache (1 hop)",
					     "Remote Cache (2 hops)",
					     "I/O",
					     "Uncached"};
	static const char *const numbered[] = {NULL,      "L1",  "L2",   "L3",  "L4",  "L5",
					       "L6",      "L7",  "L8",   "CXL", "I/O", "Any cache",
					       "LFB/MAB", "RAM", "PMEM", "N/A"};
	static const char *const distances[] = {"",
						"core, same node ",
						"node, same socket ",
						"socket, same board ",
						"board ",
						"? ",
						"? ",
						"? "};
	uint64_t bits = bits_at(source, SOURCE_LEVEL, ARRAY_SIZE(levels));
	uint64_t hops = bits_at(source, SOURCE_HOPS, 3);
	const char *number = numbered[bits_at(source, SOURCE_LEVEL_NUMBER, 4)];
	size_t start = out->size;

	if (bits_at(source, SOURCE_REMOTE, 1))
		buffer_put_string(out, "Remote ");
	buffer_put_string(out, distances[hops]);
	/* A hop count goes with the numbered level and overrides the older bits. */
	if (!hops && decode_bits(bits, levels, ARRAY_SIZE(levels), " or ", out) && number)
		buffer_put_string(out, " or ");
	if (number)
		buffer_put_string(out, number);
	if (out->size == start)
		buffer_put_string(out, "N/A");
	decode_outcome(bits, out);
}

void decode_data_source(uint64_t source, struct buffer *out)
{
	static const char *const operations[] = {"N/A", "LOAD", "STORE", "PFETCH", "EXEC"};
	static const char *const snoops[] = {"N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"};
	static const char *const tlbs[] = {"N/A", NULL, NULL, "L1", "L2", "Walker", "Fault"};
	static const char *const locks[] = {"N/A", "Yes"};
	static const char *const blockers[] = {NULL, "Data", "Addr"};
	uint64_t snoop = bits_at(source, SOURCE_SNOOP, 5) | bits_at(source, SOURCE_MORE_SNOOP, 2)
								    << 5;
	uint64_t tlb = bits_at(source, SOURCE_TLB, ARRAY_SIZE(tlbs));
	uint64_t blocked = bits_at(source, SOURCE_BLOCKED, ARRAY_SIZE(blockers));

	buffer_put_string(out, "|OP ");
	decode_first_bit(bits_at(source, 0, ARRAY_SIZE(operations)), operations, out);
	buffer_put_string(out, "|LVL ");
	decode_level(source, out);
	buffer_put_string(out, "|SNP ");
	if (!decode_bits(snoop, snoops, ARRAY_SIZE(snoops), " or ", out))
		buffer_put_string(out, "N/A");
	buffer_put_string(out, "|TLB ");
	if (!decode_bits(tlb, tlbs, ARRAY_SIZE(tlbs), " or ", out))
		buffer_put_string(out, "N/A");
	decode_outcome(tlb, out);
	buffer_put_string(out, "|LCK ");
	decode_first_bit(bits_at(source, SOURCE_LOCK, ARRAY_SIZE(locks)), locks, out);
	buffer_put_string(out, "|BLK  ");
	if ((blocked & ACCESS_UNKNOWN) ||
	    !decode_bits(blocked, blockers, ARRAY_SIZE(blockers), " ", out))
		buffer_put_string(out, "N/A");
}

void decode_page_size(uint64_t size, struct buffer *out)
{
	const char *unit = "BKMG";

	if (!size) {
		buffer_put_string(out, "N/A");
		return;
	}
	for (; size / KIB > 1 && unit[1]; size /= KIB)
		unit++;
	text_decimal(out, size, 0);
	buffer_put_byte(out, *unit);
}

/* The flags are C bit fields, which a big-endian machine lays out from the other end. */
static uint64_t branch_flag(uint64_t flags, unsigned shift, unsigned width)
{
	return bits_at(flags, HOST_IS_BIG_ENDIAN ? 64 - shift - width : shift, width);
}

struct branch decode_branch(struct words branches, size_t index)
{
	static const char *const kinds[] = {
		"",       "COND",    "UNCOND", "IND",        "CALL",       "IND_CALL",
		"RET",    "SYSCALL", "SYSRET", "COND_CALL",  "COND_RET",   "ERET",
		"IRQ",    "SERROR",  "NO_TX",  "FAULT_ALGN", "FAULT_DATA", "FAULT_INST",
		"ARCH_1", "ARCH_2",  "ARCH_3", "ARCH_4",     "ARCH_5"};
	uint64_t flags = words_at(branches, index * WORDS_PER_BRANCH + 2);
	uint64_t kind = branch_flag(flags, 20, 4);

	if (kind == BRANCH_KIND_EXTENDED)
		kind += branch_flag(flags, 26, 4);
	return (struct branch){.from = words_at(branches, index * WORDS_PER_BRANCH),
			       .to = words_at(branches, index * WORDS_PER_BRANCH + 1),
			       .mispredicted = branch_flag(flags, 0, 1),
			       .predicted = branch_flag(flags, 1, 1),
			       .in_transaction = branch_flag(flags, 2, 1),
			       .aborted = branch_flag(flags, 3, 1),
			       .cycles = (uint16_t)branch_flag(flags, 4, 16),
			       .kind = kind < ARRAY_SIZE(kinds) ? kinds[kind] : "?"};
}
