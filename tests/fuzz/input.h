/*
 * Hands a fuzzer's bytes to the reader, which takes only descriptors.
 */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "stream/read/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Empties the file in memory that `*fd` stands for, which it makes if `*fd` is 0. */
static inline int fuzz_empty_file(int *fd)
{
	if (!*fd)
		*fd = memfd_create("fuzz", 0);
	if (ftruncate(*fd, 0) != 0 || lseek(*fd, 0, SEEK_SET) != 0)
		abort();
	return *fd;
}

/* Also resets the exit status. One such reader may exist at a time. */
static inline struct reader *fuzz_reader(struct span bytes)
{
	static int fd;

	if (!write_all_at(fuzz_empty_file(&fd), bytes, 0))
		abort();
	diag_init("fuzz", VERBOSITY_SILENT);
	return reader_create_from_fd(fd, "fuzz");
}
