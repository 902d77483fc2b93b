#include "auxtrace/cpumsf_page.h"

#include <stdlib.h>

#define BASIC_FORMAT 1
#define FIRST_DIAGNOSTIC_FORMAT 0x8001
#define SWAP (__BYTE_ORDER__ != __ORDER_BIG_ENDIAN__)

/* The machine type is the second field, as in "IBM,2964,702,N96". */
static unsigned diagnostic_size_of(const char *cpuid)
{
	const char *comma = cpuid ? strchr(cpuid, ',') : NULL;

	switch (comma ? strtoul(comma + 1, NULL, 10) : 0) {
	case 2097 ... 2098:
		return 64;
	case 2817 ... 2818:
		return 74;
	case 2827 ... 2828:
		return 85;
	case 2964 ... 2965:
		return 112;
	default:
		return 0;
	}
}

bool cpumsf_page_next(struct cursor *trace, const char *cpuid, struct cpumsf_page *page)
{
	struct cursor bytes = cursor_swapped(cursor_bytes(trace, CPUMSF_PAGE_SIZE), SWAP);

	*page = (struct cpumsf_page){
		.entries = cursor_swapped(cursor_bytes(&bytes, CPUMSF_TRAILER_OFFSET), SWAP)};

	uint64_t flags = cursor_u64(&bytes);

	page->full = flags >> 63;
	page->alert = flags >> 62 & 1;
	page->long_timestamp = flags >> 61 & 1;
	page->basic_size = (uint16_t)(flags >> 16);
	page->diagnostic_size = (uint16_t)flags;
	page->lost = cursor_u64(&bytes);

	/* The long form of the clock begins with one more byte, the epoch. */
	struct cursor timestamp = cursor_swapped(cursor_bytes(&bytes, 32), SWAP);

	cursor_skip(&timestamp, page->long_timestamp);
	page->timestamp = cursor_u64(&timestamp);
	page->has_clock_base = cursor_u64(&bytes) >> 63;
	page->clock_base = cursor_u64(&bytes);
	if (!page->basic_size && !page->diagnostic_size) {
		page->basic_size = CPUMSF_BASIC_SIZE;
		page->diagnostic_size = diagnostic_size_of(cpuid);
	}
	return !bytes.failed && page->basic_size == CPUMSF_BASIC_SIZE &&
	       page->diagnostic_size >= sizeof(uint16_t) &&
	       page->diagnostic_size <= CPUMSF_TRAILER_OFFSET - CPUMSF_BASIC_SIZE;
}

bool cpumsf_entry_next(struct cpumsf_page *page, struct cpumsf_entry *entry)
{
	struct cursor *bytes = &page->entries;
	unsigned offset = CPUMSF_TRAILER_OFFSET - (unsigned)cursor_left(bytes);
	uint64_t word = cursor_u64(bytes);

	*entry = (struct cpumsf_entry){.offset = offset,
				       .format = word >> 48,
				       .instructions = word >> 40 & 15,
				       .translating = word >> 37 & 1,
				       .waiting = word >> 36 & 1,
				       .user_mode = word >> 35 & 1,
				       .address_space = word >> 33 & 3,
				       .invalid = word >> 32 & 1,
				       .level = word >> 30 & 3,
				       .primary_asn = (uint16_t)word};
	entry->ip = cursor_u64(bytes);
	entry->guest_parameter = cursor_u64(bytes);
	entry->host_parameter = cursor_u64(bytes);
	entry->diagnostic_format = cursor_u16(bytes);
	cursor_skip(bytes, page->diagnostic_size - sizeof(uint16_t));
	if (entry->format != BASIC_FORMAT || entry->diagnostic_format < FIRST_DIAGNOSTIC_FORMAT)
		cursor_fail(bytes);
	return !bytes->failed;
}

uint64_t cpumsf_page_time(const struct cpumsf_page *page)
{
	uint64_t ticks = page->timestamp - page->clock_base;

	/* A tick is 125/512 ns; the two parts keep the product from overflowing. */
	return page->has_clock_base ? (ticks >> 9) * 125 + ((ticks & 511) * 125 >> 9) : 0;
}

bool cpumsf_entry_is_guest(const struct cpumsf_entry *entry)
{
	if (entry->level == 1 || entry->level == 2)
		return entry->level == 2;
	return entry->guest_parameter || entry->primary_asn != 0xffff;
}
