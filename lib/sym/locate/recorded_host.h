/*
 * What a recording shows of the machine that made it, held against the machine that reads it.
 */
#pragma once

#include <sys/utsname.h>

#include "stream/header.h"

enum likeness {
	NOT_RECORDED,
	SAME,
	DIFFERENT,
};

struct origin {
	const struct stream_header *header; /* it fills up as the stream goes by */
	const uint64_t *record_time;        /* of the record being read; or NULL */
	struct utsname here;
	char boot_id[40];
};

void origin_init(struct origin *origin);
enum likeness origin_boot(const struct origin *origin);
/* A recording from this boot is from this host, whatever a container called it. */
enum likeness origin_host(const struct origin *origin);
/* The kernel's release and architecture. */
enum likeness origin_release(const struct origin *origin);
/* Whether the recorded machine could run code for this ELF machine. */
bool origin_runs(const struct origin *origin, unsigned elf_machine);
bool origin_is_64_bit(const struct origin *origin);
/* Whether the samples' times are those of CLOCK_MONOTONIC. */
bool origin_clock_is_monotonic(const struct origin *origin);
