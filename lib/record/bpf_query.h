/*
 * Asks the kernel about loaded BPF programs, through bpf(2). All of it needs CAP_SYS_ADMIN. Nothing
 * is reported: a failure leaves its cause in errno.
 */
#pragma once

#include "stream/bpf_info.h"

/* The lowest id of a loaded program above `id`, or 0. Ids grow in the order of loading. */
uint32_t bpf_query_next(uint32_t id);
/* The arrays point into `storage`. */
bool bpf_query_program(uint32_t id, struct bpf_program_info *program, struct buffer *storage);
/* Replaces `btf` by the BTF with that id, or empties it. */
void bpf_query_btf(uint32_t id, struct buffer *btf);
