/*
 * Describes the loaded BPF programs: a KSYMBOL record for each function, a BPF_EVENT, and the
 * features that hold the source lines.
 *
 * The kernel writes the first two itself only for programs that a recorded task loads, and yet any
 * program may run in a recorded task. So the recorder keeps asking for the programs above the last
 * id that it has seen. One that comes and goes between two scans is missed.
 */
#pragma once

#include "base/map.h"
#include "stream/encode.h"

struct bpf_scan {
	const struct event *first; /* NULL if no programs are to be described */
	uint32_t last_id;
	bool is_denied;

	/* The rest is private. */
	struct map announced; /* the ids that the kernel has reported since the last scan */
	uint32_t last_btf_id;
	struct buffer btf; /* of that id */
};

/* What a scan makes. The features are ready for a queue: those that are too large are carried. */
struct bpf_records {
	struct buffer *features, *timed;
	/* On the events' clock. Records get their program's load time, within these bounds. */
	uint64_t earliest, now;
};

/* A scan that starts after the programs that are loaded now. */
struct bpf_scan bpf_scan_start(const struct event *first);
void bpf_scan_free(struct bpf_scan *scan);
/* Describes, without times, the trampolines and the programs that `start` leaves out. */
void bpf_scan_describe_earlier(const struct bpf_scan *start, struct buffer *out);

/* Takes the kernel's BPF_EVENT records. */
void bpf_scan_watch(struct bpf_scan *scan, const struct record *record);
bool bpf_scan_has_news(const struct bpf_scan *scan);
void bpf_scan_describe_new(struct bpf_scan *scan, const struct bpf_records *out);
