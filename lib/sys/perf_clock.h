/* The default clock of perf events, which no system call reads. */
#pragma once

#include <stdint.h>

/* Nanoseconds, or 0 if the kernel refuses to open an event. It is slow. */
uint64_t perf_clock_now(void);
