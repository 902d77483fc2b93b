#include "stream/field_names.h"

#include "base/text.h"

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

bool field_names_bits(uint64_t bits, const char *const *names, size_t count, const char *separator,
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

static void put_first_bit(uint64_t bits, const char *const *names, struct buffer *out)
{
	buffer_put_string(out, bits ? names[__builtin_ctzll(bits)] : "No");
}

static void put_outcome(uint64_t bits, struct buffer *out)
{
	if (bits & ACCESS_HIT)
		buffer_put_string(out, " hit");
	if (bits & ACCESS_MISS)
		buffer_put_string(out, " miss");
}

static void put_level(uint64_t source, struct buffer *out)
{
	static const char *const levels[] = {
		"N/A",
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
		"Uncached",
	};
	static const char *const numbered[] = {
		NULL,   "L1",       "L2",  "L3",  "L4",        "L2 MHB",  "Memory-side Cache",
		"L7",   "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
		"PMEM", "N/A"};
	static const char *const distances[] = {
		"",
		"core, same node ",
		"node, same socket ",
		"socket, same board ",
		"board ",
		"? ",
		"? ",
		"? ",
	};
	uint64_t bits = bits_at(source, SOURCE_LEVEL, ARRAY_SIZE(levels));
	uint64_t hops = bits_at(source, SOURCE_HOPS, 3);
	const char *number = numbered[bits_at(source, SOURCE_LEVEL_NUMBER, 4)];
	size_t start = out->size;

	if (bits_at(source, SOURCE_REMOTE, 1))
		buffer_put_string(out, "Remote ");
	buffer_put_string(out, distances[hops]);
	/* A hop count goes with the numbered level and overrides the older bits. */
	if (!hops && field_names_bits(bits, levels, ARRAY_SIZE(levels), " or ", out) && number)
		buffer_put_string(out, " or ");
	if (number)
		buffer_put_string(out, number);
	if (out->size == start)
		buffer_put_string(out, "N/A");
	put_outcome(bits, out);
}

void field_names_data_source(uint64_t source, struct buffer *out)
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
	put_first_bit(bits_at(source, 0, ARRAY_SIZE(operations)), operations, out);
	buffer_put_string(out, "|LVL ");
	put_level(source, out);
	buffer_put_string(out, "|SNP ");
	if (!field_names_bits(snoop, snoops, ARRAY_SIZE(snoops), " or ", out))
		buffer_put_string(out, "N/A");
	buffer_put_string(out, "|TLB ");
	if (!field_names_bits(tlb, tlbs, ARRAY_SIZE(tlbs), " or ", out))
		buffer_put_string(out, "N/A");
	put_outcome(tlb, out);
	buffer_put_string(out, "|LCK ");
	put_first_bit(bits_at(source, SOURCE_LOCK, ARRAY_SIZE(locks)), locks, out);
	buffer_put_string(out, "|BLK  ");
	if ((blocked & ACCESS_UNKNOWN) ||
	    !field_names_bits(blocked, blockers, ARRAY_SIZE(blockers), " ", out))
		buffer_put_string(out, "N/A");
}

void field_names_page_size(uint64_t size, struct buffer *out)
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
