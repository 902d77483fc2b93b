/*
 * A private copy of the running kernel's own symbols, kept between runs.
 *
 * The kernel formats /proc/kallsyms anew for every reader, which takes longer than all the rest of
 * a small profile. Its own symbols cannot change until it reboots, unlike those of modules and BPF
 * programs, which the copy leaves out. The copy is used only if it belongs to this user and was
 * made in this boot, with the same right to see addresses.
 */
#pragma once

/* Makes the copy if need be. -1 if there can be none; that is no fault, and is not reported. */
int kallsyms_copy_open(void);
