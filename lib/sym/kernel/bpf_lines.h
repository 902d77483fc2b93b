/*
 * The source lines of a stream's BPF programs, from its BPF_PROG_INFO and BPF_BTF features.
 *
 * The features have no time, and the kernel reuses addresses. So an address belongs to the first
 * program that is described there, until a BPF_EVENT record loads another. A program is forgotten
 * when it is unloaded. Only BTF's strings are needed, for the names of files, so readers do
 * without libbpf.
 */
#pragma once

#include "base/intern.h"
#include "sym/lookup.h"

/* Set `strings`, which gets the names of files, and zero the rest. */
struct bpf_lines {
	struct intern *strings;
	struct map programs;   /* by id */
	struct map by_address; /* the same, by the start of each function */
	struct map btf;        /* by id: the string sections that programs may yet need */
	size_t btf_size;
	bool was_asked; /* for lines, since bpf_lines_apply() last returned true */
	bool unlisted;  /* the recorder was not allowed to list the programs */
};

/* Leaves it ready for another stream. */
void bpf_lines_clear(struct bpf_lines *lines);
/* Takes every record but samples. True if earlier answers may now be out of date. */
bool bpf_lines_apply(struct bpf_lines *lines, const struct record *record, const char *input);
/* The line at `offset` in the function that a KSYMBOL record called `name` and put at `start`. */
struct source_line bpf_lines_find(struct bpf_lines *lines, const char *name, uint64_t start,
				  uint64_t offset);
