/*
 * A per-user cache of the running kernel's symbols.
 *
 * Reading /proc/kallsyms takes longer than all the rest of a small profile. The kernel's own
 * symbols cannot change until it reboots; those of modules and BPF programs can, and are left out.
 * The cache holds the parsed table. It is rebuilt unless it is intact, owned by this user, and from
 * this boot with the same permission to see addresses.
 */
#pragma once

#include "sym/kernel/kallsyms.h"

/* Fills an empty table, writing the cache if needed. False, silently, if no cache can be used. */
bool kallsyms_cache_read(struct kallsyms *table);
