/*
 * The features BPF_PROG_INFO and BPF_BTF, which describe BPF programs.
 *
 * Each is a count and that many entries, and a stream may have several of each, which add up. A
 * program's entry is the kernel's struct bpf_prog_info, followed by the arrays that its pointers
 * refer to; in the entry those pointers are offsets into the arrays' bytes.
 */
#pragma once

#include <linux/bpf.h>

#include "stream/feature.h"

#define BPF_UNLISTED_VERSION 1 /* of NOTE_BPF_UNLISTED */

/* Each number is the array's bit in an entry's mask. */
enum bpf_array {
	BPF_JITED_INSNS,
	BPF_JITED_KSYMS = 3, /* the address of each function: the program and its subprograms */
	BPF_JITED_FUNC_LENS,
	BPF_FUNC_INFO,
	BPF_LINE_INFO,
	BPF_JITED_LINE_INFO, /* the address of each item of BPF_LINE_INFO */
	BPF_PROG_TAGS,
	BPF_ARRAY_COUNT
};

struct bpf_program_info {
	struct bpf_prog_info info;           /* its pointers mean nothing */
	struct span arrays[BPF_ARRAY_COUNT]; /* empty if absent */
};

/* Where `info` keeps an array's pointer and count, and the size of an item. */
struct bpf_array_fields {
	void *pointer; /* to 64 bits; NULL for a number that is not in enum bpf_array */
	uint32_t *count;
	uint32_t item_size;
};

struct bpf_array_fields bpf_array_fields(struct bpf_prog_info *info, enum bpf_array array);

/* These take the next entry. `contents` fails if that is malformed. */
bool bpf_program_info_read(struct cursor *contents, struct bpf_program_info *program);
bool bpf_btf_read(struct cursor *contents, uint32_t *id, struct span *btf);
/* These append a feature's contents, with one entry. */
void bpf_program_info_put(struct buffer *out, const struct bpf_program_info *program);
void bpf_btf_put(struct buffer *out, uint32_t id, struct span btf);

static inline bool feature_is_of_bpf(uint64_t id)
{
	return id == FEATURE_BPF_PROG_INFO || id == FEATURE_BPF_BTF;
}

static inline bool record_is_bpf_feature(const struct record *record)
{
	struct span contents;
	uint64_t id;

	return record->type == RECORD_FEATURE && feature_parse(record, &id, &contents) &&
	       feature_is_of_bpf(id);
}
