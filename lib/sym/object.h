/*
 * The ELF file behind a mapping, found and checked by the resolver's rules, for those who need
 * more than names: the unwinder, and pinject's build ids and cache. An object lasts as long as its
 * resolver.
 */
#pragma once

#include <elfutils/libdw.h>

#include "sym/resolver.h"

struct object;

/* NULL if no usable file was found. Cheap after the first call for a binary. */
struct object *resolver_object(struct resolver *resolver, const struct process *process,
			       const struct mapping *mapping);
/*
 * The binary's recorded id, or else that of a file shown to be the mapped one. Size 0 if neither.
 */
struct build_id resolver_build_id(struct resolver *resolver, const struct process *process,
				  const struct binary *binary);

/* 0, 1, 2... in order of first use. */
uint32_t object_index(const struct object *object);
/* The file with the code and .eh_frame; NULL if only a debug file was found. */
Elf *object_elf(struct object *object);
/* Its debug information, from a separate file if need be, or NULL. Loaded on first use. */
Dwarf *object_dwarf(struct object *object);
/* The link-time address of a file offset. */
bool object_link_address(const struct object *object, uint64_t file_offset, uint64_t *address);

/* Stores what names the binary in perf's build-id cache under `directory`. Reports failures. */
void resolver_cache_binary(struct resolver *resolver, const struct process *process,
			   const struct binary *binary, const char *directory);
