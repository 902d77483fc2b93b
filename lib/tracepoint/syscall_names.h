/* The names of system calls on every architecture, from libseccomp's tables. */
#pragma once

#include "base/common.h"

/*
 * `arch` is as from uname -m, or NULL. With `is_32_bit`, the call is from a 32-bit program. Returns
 * a string to free, or NULL if the name is unknown; a warning says so if all of them are.
 */
char *syscall_name(const char *arch, bool is_32_bit, int64_t number);
