/*
 * System calls with their retry loops. Unless noted, these report nothing: they return false and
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

/* Where temporary files go; the default is TMPDIR, then /tmp. The string must stay valid. */
void temp_set_directory(const char *directory);
const char *temp_directory(void);
/* An unlinked file. On failure it reports the error and returns -1. */
int temp_open(void);
/* Reports that a temporary file could not be used, by errno. */
void temp_report_failure(void);

/* Asks for a larger buffer if `fd` is a pipe, to save context switches. */
void pipe_enlarge(int fd);

uint64_t monotonic_ns(void);
