#include "stream/read/source.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "base/memory.h"
#include "base/temp.h"
#include "sys/signals.h"

/* Small enough that the bytes are still in the CPU's cache when they are parsed. */
#define READ_SIZE (256 * KIB)
#define MOST_DAMAGE_REPORTS 20

/*
 * A busy producer leaves short gaps all the time. Flushing at each would cut the output into small
 * blocks, so the idle hook waits for one real pause, or for the gaps to add up.
 */
#define PAUSE_MS 10
#define MOST_WAITING_NS (40 * NS_PER_MS)

static struct source *create(struct source_context *context)
{
	struct source *source = memory_new(struct source);

	source->context = context;
	source->capacity = 2 * READ_SIZE;
	source->at = source->end = source->buffer = memory_alloc(source->capacity);
	source->fd = -1;
	return source;
}

struct source *source_open(struct source_context *context, int fd, bool owns_fd)
{
	struct source *source = create(context);
	struct stat status;

	source->fd = fd;
	source->owns_fd = owns_fd;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
		source->fd_origin = lseek(fd, 0, SEEK_CUR);
		source->seekable = source->fd_origin >= 0 && source->fd_origin <= status.st_size;
		source->size = (uint64_t)(status.st_size - source->fd_origin);
	} else {
		pipe_enlarge(fd);
	}
	return source;
}

struct source *source_stack(struct source *beneath, struct source_decoder *decoder)
{
	struct source *source = create(beneath->context);

	source->beneath = beneath;
	source->decoder = decoder;
	return source;
}

bool source_check_map(struct source *source)
{
	if (!source->map.bytes.size || !file_map_has_changed(&source->map, source->fd))
		return true;
	source_damaged(
		source,
		"it was truncated or overwritten, or its disk failed, while it was being read; the rest is left out");
	source->context->abandoned = true;
	return false;
}

static void close_map(struct source *source)
{
	source->context->lasting = span_of(NULL, 0);
	file_map_close(&source->map);
}

struct source *source_close(struct source *source)
{
	struct source *beneath = source->beneath;

	if (source->map.bytes.size)
		close_map(source);
	if (source->owns_fd)
		(void)close(source->fd);
	if (source->decoder)
		source->decoder->destroy(source->decoder);
	free(source->buffer);
	free(source);
	return beneath;
}

/* Binary data has many LFs without a CR. If this has none, it went through a terminal. */
static bool has_only_crlf(struct span bytes)
{
	size_t pairs = 0;

	for (size_t i = 1; i < bytes.size; i++) {
		if (bytes.data[i] == '\n' && bytes.data[i - 1] != '\r')
			return false;
		pairs += bytes.data[i] == '\n';
	}
	return pairs > 0;
}

static bool went_through_terminal(struct source *source)
{
	while (source->beneath)
		source = source->beneath;
	if (!source->seekable)
		return has_only_crlf(
			span_of(source->buffer, (size_t)(source->end - source->buffer)));

	/* A seek may have emptied the buffer. */
	size_t size = min_u64(READ_SIZE, source->size - source->first_offset);
	uint8_t *start = memory_alloc(READ_SIZE);
	bool did = source_read_at(source, source->first_offset, start, size) &&
		   has_only_crlf(span_of(start, size));

	free(start);
	return did;
}

void source_report(struct source *source, bool refuse, const char *format, ...)
{
	struct source_context *context = source->context;
	char message[1024];
	va_list arguments;

	if (source_is_stopped(source))
		return;
	context->incomplete = true;
	context->abandoned = refuse;
	*(refuse ? &context->any_failure : &context->any_damage) = true;
	if (!refuse && ++context->damage_count > MOST_DAMAGE_REPORTS) {
		if (context->damage_count == MOST_DAMAGE_REPORTS + 1)
			diag_damage("%s: further damage is not listed", context->name);
		return;
	}
	va_start(arguments, format);
	(void)vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	(refuse ? diag_fail : diag_damage)("%s: %s", context->name, message);
	if (context->damage_count <= 1 && went_through_terminal(source))
		diag_alert(
			"%s: every LF in it follows a CR, as when a terminal turns LF into CRLF; "
			"if it came through ssh -t or docker -t, run that without -t",
			context->name);
}

/* As poll() on the input. Gives the input up if it has outlasted a stop signal for too long. */
static int poll_input(struct source *source, int timeout)
{
	struct pollfd fds[] = {{.fd = source->fd, .events = POLLIN},
			       {.fd = stop_timer_fd(), .events = POLLIN}};
	int ready = poll(fds, ARRAY_SIZE(fds), timeout);

	/* What a writer left in the pipe before it closed it is still worth reading. */
	if (ready > 0 && fds[1].revents && !(fds[0].revents & POLLHUP)) {
		source_damaged(source,
			       "still open %d seconds after the signal to stop (at byte %llu); the "
			       "rest is left out. Stop the command that writes it too",
			       STOP_TIMEOUT_SECONDS, (unsigned long long)source->end_offset);
		source->context->abandoned = true;
	}
	return ready;
}

static void wait_for_input(struct source *source)
{
	struct source_context *context = source->context;

	if (poll_input(source, 0) > 0)
		return;

	uint64_t start = monotonic_ns();

	if (context->waited_ns < MOST_WAITING_NS && poll_input(source, PAUSE_MS) > 0) {
		context->waited_ns += monotonic_ns() - start;
		return;
	}
	for (context->waited_ns = 0; !context->stopped;) {
		int timeout = context->idle ? context->idle(context->idle_context) : -1;
		int ready = context->stopped ? 1 : poll_input(source, timeout);

		if (ready > 0 || (ready < 0 && errno != EINTR))
			return;
	}
}

static size_t read_descriptor(struct source *source, uint8_t *to, size_t room)
{
	if (source->seekable)
		diag_progress(source->context->name, source->end_offset, source->size);
	for (;;) {
		if (!source->seekable)
			wait_for_input(source);
		if (source_is_stopped(source))
			return 0;

		ssize_t got = read(source->fd, to, room);

		if (got >= 0)
			return (size_t)got;
		if (errno != EINTR && errno != EAGAIN)
			source_refuse(source, "cannot read (at byte %llu): %s",
				      (unsigned long long)source->end_offset, strerror(errno));
	}
}

static void make_room(struct source *source, size_t size)
{
	size_t kept = source_available(source);

	if (source->at + max_u64(size, kept + READ_SIZE) <= source->buffer + source->capacity &&
	    kept)
		return;
	memmove(source->buffer, source->at, kept);
	if (size + READ_SIZE > source->capacity) {
		source->capacity = size + 2 * READ_SIZE;
		source->buffer = memory_resize(source->buffer, source->capacity, 1);
	}
	source->at = source->buffer;
	source->end = source->buffer + kept;
}

void source_use_map(struct source *source)
{
	if (source->tried_map || !source->seekable || source->fd_origin < 0 ||
	    source->first_offset || source->end_offset >= source->size)
		return;
	source->tried_map = true;
	if (!file_map_open(&source->map, source->fd, (uint64_t)source->fd_origin + source->size))
		return;

	size_t kept = source_available(source);

	source->is_in_map = true;
	source->end = source->map.bytes.data + source->fd_origin + source->end_offset;
	source->at = source->end - kept;
	source->context->lasting = source->map.bytes;
}

/* A file whose size has changed is read on in the usual way. */
static void advance_in_map(struct source *source)
{
	size_t step = min_u64(READ_SIZE, source->size - source->end_offset);
	struct stat status;

	if (fstat(source->fd, &status) != 0 || (uint64_t)status.st_size < source->map.bytes.size ||
	    (!step && (uint64_t)status.st_size > source->map.bytes.size)) {
		source_seek(source, source_offset(source));
		return;
	}
	diag_progress(source->context->name, source->end_offset, source->size);
	file_map_advance(&source->map, source_retained(source));
	source->end += step;
	file_map_fault_in(&source->map, source->end, READ_SIZE);
	source->end_offset += step;
	source->ended = !step;
}

bool source_need(struct source *source, size_t size)
{
	while (source_available(source) < size) {
		if (source->ended || source_is_stopped(source))
			return false;
		if (source->is_in_map) {
			advance_in_map(source);
			continue;
		}
		make_room(source, size);

		uint8_t *to = (uint8_t *)source->end;
		size_t room = min_u64(READ_SIZE, (size_t)(source->buffer + source->capacity - to));
		size_t got = source->decoder ? source->decoder->read(source->decoder,
								     source->beneath, to, room)
					     : read_descriptor(source, to, room);

		source->end += got;
		source->end_offset += got;
		source->ended = !got;
	}
	return true;
}

/* Consumes up to `size` bytes into a temporary file, which it returns, or -1. */
static int copy_to_temp(struct source *source, uint64_t size)
{
	int fd = temp_open();

	while (fd >= 0 && size && source_need(source, 1)) {
		size_t piece = min_u64(size, source_available(source));

		if (!write_all(fd, span_of(source->at, piece))) {
			temp_report_failure();
			(void)close(fd);
			fd = -1;
		}
		source->at += piece;
		size -= piece;
	}
	if (fd < 0)
		source->context->incomplete = source->context->abandoned = true;
	return fd;
}

bool source_make_seekable(struct source *source)
{
	if (source->seekable)
		return true;

	uint64_t start = source_offset(source);
	int fd = copy_to_temp(source, UINT64_MAX);

	if (fd < 0)
		return false;
	if (source->owns_fd)
		(void)close(source->fd);
	if (source->decoder)
		source->decoder->destroy(source->decoder);
	source->decoder = NULL;
	source->fd = fd;
	source->owns_fd = source->seekable = true;
	source->fd_origin = -(int64_t)start;
	source->first_offset = start;
	source->size = source->end_offset;
	source_seek(source, start);
	return true;
}

void source_seek(struct source *source, uint64_t offset)
{
	offset = min_u64(max_u64(offset, source->first_offset), source->size);
	source->at = source->end = source->buffer;
	source->end_offset = offset;
	source->ended = source->is_in_map = false;
	if (lseek(source->fd, source->fd_origin + (int64_t)offset, SEEK_SET) < 0)
		source_refuse(source, "cannot seek: %s", strerror(errno));
}

bool source_read_at(struct source *source, uint64_t offset, void *to, size_t size)
{
	return offset >= source->first_offset && offset <= source->size &&
	       size <= source->size - offset &&
	       read_all_at(source->fd, to, size, (uint64_t)(source->fd_origin + (int64_t)offset));
}

static bool map_range(struct source *source, int fd, uint64_t offset, uint64_t size,
		      struct mapped_bytes *mapped)
{
	size_t slack = offset % (size_t)getpagesize();
	void *base = size > SIZE_MAX - slack ? MAP_FAILED
					     : mmap(NULL, size + slack, PROT_READ, MAP_PRIVATE, fd,
						    (off_t)(offset - slack));

	if (base == MAP_FAILED) {
		source_refuse(source, "cannot map a payload of %llu bytes: %s",
			      (unsigned long long)size, strerror(errno));
		return false;
	}
	*mapped = (struct mapped_bytes){span_of((uint8_t *)base + slack, size), base, size + slack};
	return true;
}

bool source_map(struct source *source, uint64_t size, struct mapped_bytes *mapped)
{
	uint64_t start = source_offset(source);

	mapped_bytes_release(mapped);
	if (source->seekable) {
		bool whole = start <= source->size && size <= source->size - start;

		source_seek(source, whole ? start + size : source->size);
		return whole &&
		       map_range(source, source->fd, (uint64_t)(source->fd_origin + (int64_t)start),
				 size, mapped);
	}

	int fd = copy_to_temp(source, size);
	bool done = fd >= 0 && source_offset(source) - start == size &&
		    map_range(source, fd, 0, size, mapped);

	if (fd >= 0)
		(void)close(fd);
	return done;
}

void mapped_bytes_release(struct mapped_bytes *mapped)
{
	if (mapped->base)
		(void)munmap(mapped->base, mapped->length);
	*mapped = (struct mapped_bytes){0};
}
