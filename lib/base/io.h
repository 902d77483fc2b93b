/*
 * System calls with their retry loops. These report nothing: they return false and
 * leave the cause in errno.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

bool write_all(int fd, struct span bytes);
bool write_all_at(int fd, struct span bytes, uint64_t offset);
/* A file that ends too soon gives EIO. */
bool read_all_at(int fd, void *to, size_t size, uint64_t offset);
/* Appends a whole file, such as one in /proc. `directory` is as for openat(). */
bool read_file_at(int directory, const char *path, struct buffer *out);
bool read_file(const char *path, struct buffer *out);
/*
 * For paths that a recording names: a FIFO would block, and opening a device can have effects.
 * Returns a read-only descriptor, or -1 with errno ENOTSUP for any other kind of file.
 */
int open_regular_file(const char *path, struct stat *status);
/* strerror(), but ENOTSUP is as above and ENOEXEC is as in elf/file.h. */
const char *open_error_text(int error);

/* Asks for a larger buffer if `fd` is a pipe, to save context switches. */
void pipe_enlarge(int fd);

/* 0 for a time before the epoch. */
uint64_t timespec_ns(struct timespec time);
uint64_t monotonic_ns(void);
