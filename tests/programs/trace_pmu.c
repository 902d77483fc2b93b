/*
 * Preloaded, stands in for a hardware-trace PMU: any type from 40 up. Such an event opens as a
 * dummy and gets a made-up ring and AUX area. Whenever the recorder polls, the first area receives
 * the next TRACE_CHUNK bytes of TRACE_FILE, by the kernel's rules; after the last, TRACE_DONE is
 * made. An address filter is printed.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define FIRST_TYPE 40
#define DESCRIPTORS 1024

static struct tracer {
	bool exists, disabled, overwrites;
	int pid, cpu;
	uint64_t id, sample_type, head;
	struct perf_event_mmap_page *page;
	uint8_t *area;
} tracers[DESCRIPTORS], *first;

static struct tracer *tracer_of(int fd)
{
	return fd >= 0 && fd < DESCRIPTORS && tracers[fd].exists ? &tracers[fd] : NULL;
}

long syscall(long number, ...)
{
	struct perf_event_attr attr = {0};
	long words[6];
	va_list arguments;

	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);

	bool traces = number == SYS_perf_event_open &&
		      ((struct perf_event_attr *)words[0])->type >= FIRST_TYPE;

	if (traces) {
		attr = *(struct perf_event_attr *)words[0];
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
		words[0] = (long)&attr;
	}

	long fd = REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);

	if (number == SYS_perf_event_open && fd >= 0 && fd < DESCRIPTORS) {
		tracers[fd] = (struct tracer){.exists = traces,
					      .pid = (int)words[1],
					      .cpu = (int)words[2],
					      .sample_type = attr.sample_type};
		ioctl((int)fd, PERF_EVENT_IOC_ID, &tracers[fd].id);
	}
	return fd;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	struct tracer *tracer = tracer_of(fd);
	void *real = tracer && offset ? NULL
				      : REAL(mmap64)(address, size, protection, flags, fd, offset);

	if (!tracer || real == MAP_FAILED)
		return real;

	void *pages = mmap64(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct perf_event_mmap_page *page = tracer->page = offset ? tracer->page : pages;

	if (!offset) {
		*page = (struct perf_event_mmap_page){.data_offset = (uint64_t)getpagesize(),
						      .data_size = size - getpagesize(),
						      .cap_user_time_zero = 1,
						      .time_shift = 10,
						      .time_mult = 333,
						      .time_zero = 7};
		return pages;
	}
	if (page->aux_offset != (uint64_t)offset || page->aux_size != size || size & (size - 1) ||
	    page->aux_offset < page->data_offset + page->data_size)
		abort();
	tracer->area = pages;
	tracer->overwrites = !(protection & PROT_WRITE);
	first = first ?: tracer;
	return pages;
}

int ioctl(int fd, unsigned long request, ...)
{
	struct tracer *tracer = tracer_of(fd);
	va_list arguments;

	va_start(arguments, request);

	char *argument = va_arg(arguments, char *);

	va_end(arguments);
	if (tracer && request == PERF_EVENT_IOC_SET_FILTER)
		return fprintf(stderr, "filter: %s\n", argument) < 0;
	if (tracer && (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE))
		tracer->disabled = request == PERF_EVENT_IOC_DISABLE;
	return REAL(ioctl)(fd, request, argument);
}

static void put_aux_record(uint64_t size, uint64_t flags)
{
	struct perf_event_mmap_page *page = first->page;
	uint64_t words[8] = {
		0, first->head, size, flags, first->pid * 0x100000001, 1 + first->head};
	uint16_t count = 6;

	if (first->sample_type & PERF_SAMPLE_CPU)
		memcpy(&words[count++], &first->cpu, sizeof(int));
	words[count++] = first->id;
	memcpy(words, &(struct perf_event_header){PERF_RECORD_AUX, 0, 8 * count}, 8);
	for (size_t i = 0; i < 8U * count; i++, page->data_head++)
		((uint8_t *)page)[page->data_offset + page->data_head % page->data_size] =
			((uint8_t *)words)[i];
}

static void write_trace(void)
{
	static FILE *file;
	struct perf_event_mmap_page *page = first->page;
	uint64_t room =
		first->overwrites ? UINT64_MAX : page->aux_size - (first->head - page->aux_tail);
	uint64_t chunk = strtoull(getenv("TRACE_CHUNK") ?: "1", NULL, 10), size = 0, taken = 0;

	file = file ?: fopen(getenv("TRACE_FILE") ?: "", "rb");
	for (int byte; taken < chunk && (byte = getc(file)) != EOF; taken++) {
		if (size < room)
			first->area[(first->head + size++) % page->aux_size] = (uint8_t)byte;
	}
	if (!taken)
		close(creat(getenv("TRACE_DONE") ?: "done", 0600));
	else if (!first->overwrites)
		put_aux_record(size, size < taken ? PERF_AUX_FLAG_TRUNCATED : 0);
	first->disabled = size < taken;
	first->head += size;
	page->aux_head = first->overwrites ? first->head % page->aux_size : first->head;
}

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	(void)timeout;
	if (first && !first->disabled && getenv("TRACE_FILE"))
		write_trace();
	return REAL(ppoll)(fds, count, &(struct timespec){0, 2000000}, mask);
}
