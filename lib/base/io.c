#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <time.h>
#include <unistd.h>

bool write_all(int fd, struct span bytes)
{
	while (bytes.size) {
		ssize_t written = write(fd, bytes.data, bytes.size);

		if (written >= 0)
			bytes = span_of(bytes.data + written, bytes.size - (size_t)written);
		else if (errno == EAGAIN) /* a parent may hand down a non-blocking pipe */
			(void)poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool write_all_at(int fd, struct span bytes, uint64_t offset)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t written =
			pwrite(fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool read_all_at(int fd, void *to, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)to + done, size - done, (off_t)(offset + done));

		if (got == 0)
			errno = EIO;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool read_file_at(int directory, const char *path, struct buffer *out)
{
	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
	ssize_t got;

	if (fd < 0)
		return false;
	do {
		uint8_t *room = buffer_reserve(out, 4 * KIB);

		got = read(fd, room, out->capacity - out->size - 1);
		if (got > 0)
			out->size += (size_t)got;
	} while (got > 0 || (got < 0 && errno == EINTR));

	int cause = errno;

	(void)close(fd);
	errno = cause;
	return got == 0;
}

bool read_file(const char *path, struct buffer *out)
{
	return read_file_at(AT_FDCWD, path, out);
}

int open_regular_file(const char *path, struct stat *status)
{
	if (stat(path, status) != 0)
		return -1;
	if (S_ISREG(status->st_mode)) {
		int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

		if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
			return fd;
		(void)close(fd);
	}
	errno = ENOTSUP;
	return -1;
}

const char *open_error_text(int error)
{
	switch (error) {
	case ENOTSUP:
		return "not a regular file";
	case ENOEXEC:
		return "not an ELF file, or a damaged one";
	default:
		return strerror(error);
	}
}

void pipe_enlarge(int fd)
{
	int size = fcntl(fd, F_GETPIPE_SZ);

	if (size > 0 && (size_t)size < MIB)
		(void)fcntl(fd, F_SETPIPE_SZ, (int)MIB);
}

uint64_t timespec_ns(struct timespec time)
{
	return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_ns(now);
}
