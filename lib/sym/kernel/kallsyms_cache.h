/*
 * A private copy of the running kernel's own symbols, kept between runs.
 *
 * The kernel formats /proc/kallsyms anew for every reader, which takes longer than all the rest of
 * a small profile. Its own symbols cannot change until it reboots, unlike those of modules and BPF
 * programs, which the copy leaves out. The copy is the parsed table, in this build's layout. It is
 * used only if it is whole, belongs to this user and was made in this boot, with the same right to
 * see addresses; otherwise it is made anew.
 */
#pragma once

#include "sym/kernel/kallsyms.h"

/*
 * Fills an empty table, making the copy if need be. False, with the table still empty, if there can
 * be none; that is no fault, and is not reported.
 */
bool kallsyms_cache_read(struct kallsyms *table);
