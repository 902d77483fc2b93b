/*
 * Makes the MMAP and BUILD_ID records that say where a kernel and its modules are loaded. They have
 * no time, so a reader applies them at once.
 */
#pragma once

#include "stream/encode.h"

#define HOST_PID (-1)

struct kernel_description {
	int32_t pid;      /* HOST_PID, or as in struct guest */
	const char *name; /* such as KERNEL_NAME */
	const char *root; /* where its /sys is: "" for the host; NULL if out of reach */
	const struct event *first;
	struct buffer *out;
};

void describe_kernel_id(const struct kernel_description *kernel);
/* `anchor` is the symbol at `start`. */
void describe_kernel_image(const struct kernel_description *kernel, const char *anchor,
			   uint64_t start, uint64_t end);
void describe_module(const struct kernel_description *kernel, const char *name, uint64_t start,
		     uint64_t size);
/* From a file like /proc/modules. False, with the cause in errno, if it cannot be read. */
bool describe_modules(const struct kernel_description *kernel, const char *path);
