/*
 * The pages of the s390 CPU-measurement sampling facility.
 *
 * A payload is whole pages, big-endian on every host. A page holds pairs of a basic and a
 * diagnostic entry, unaligned, and ends with a trailer that gives their sizes and the time.
 */
#pragma once

#include "base/cursor.h"

#define CPUMSF_PAGE_SIZE 4096
#define CPUMSF_BASIC_SIZE 32
#define CPUMSF_TRAILER_OFFSET 4032

struct cpumsf_page {
	struct cursor entries;
	unsigned basic_size, diagnostic_size;
	bool full, alert, long_timestamp, has_clock_base;
	uint64_t lost;
	uint64_t timestamp, clock_base; /* in units of the TOD clock */
};

struct cpumsf_entry {
	unsigned offset; /* in its page */
	uint16_t format, diagnostic_format, primary_asn;
	uint8_t instructions, address_space;
	uint8_t level; /* 1 for a partition, 2 for a guest */
	bool translating, waiting, user_mode, invalid;
	uint64_t ip, guest_parameter;
	uint64_t host_parameter; /* Linux keeps the pid in its low half */
};

/*
 * Reads the trailer of the next page. False if less than a page is left or the sizes make no sense;
 * the cursor moves on either way. Old machines state no sizes, so they are known by `cpuid`, the
 * text of the CPUID feature, which may be NULL.
 */
bool cpumsf_page_next(struct cursor *trace, const char *cpuid, struct cpumsf_page *page);
/* False after the last entry that was written. */
bool cpumsf_entry_next(struct cpumsf_page *page, struct cpumsf_entry *entry);
/* When the page was filled, in nanoseconds of perf's clock; 0 if it does not say. */
uint64_t cpumsf_page_time(const struct cpumsf_page *page);
bool cpumsf_entry_is_guest(const struct cpumsf_entry *entry);
