/* Compares the machine that made a recording with the machine that reads it. */
#pragma once

#include <sys/utsname.h>

#include "stream/header.h"

enum match {
	NOT_RECORDED,
	SAME,
	DIFFERENT,
};

struct recorded_host {
	const struct stream_header *header; /* it grows as the stream is read */
	const uint64_t *record_time;        /* of the record being read; or NULL */
	struct utsname here;
	char boot_id[40];
};

void recorded_host_init(struct recorded_host *host);
enum match recorded_host_boot(const struct recorded_host *host);
/* The same boot id means the same host, even if a container has its own hostname. */
enum match recorded_host_name(const struct recorded_host *host);
/* The kernel's release and architecture. */
enum match recorded_host_release(const struct recorded_host *host);
/* Whether the recorded machine could run code for this ELF machine. */
bool recorded_host_can_run(const struct recorded_host *host, unsigned elf_machine);
bool recorded_host_is_64_bit(const struct recorded_host *host);
/* Whether the samples' times are those of CLOCK_MONOTONIC. */
bool recorded_host_clock_is_monotonic(const struct recorded_host *host);
