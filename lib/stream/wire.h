/*
 * Constants of perf's formats that the kernel's headers lack: the record types and features that
 * the perf tool adds, and the kernel's additions since Linux 6.1.
 */
#pragma once

#include "base/common.h"
#include "sys/kernel_abi.h"

#define PERF_MAGIC 0x32454c4946524550ULL  /* "PERFILE2" on a little-endian host */
#define DENSE_MAGIC 0x534e454446524550ULL /* "PERFDENS": stock perf refuses it outright */
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define RECORD_HEADER_SIZE 8
#define RECORD_MAX_SIZE 65528  /* the largest multiple of 8 that a header can state */
#define ATTR_PORTABLE_SIZE 128 /* the largest attr that every perf since 5.13 opens in a file */

struct file_section {
	uint64_t offset, size;
};

enum record_type {
	RECORD_CALLCHAIN_DEFERRED = 22,
	RECORD_FIRST_USER_TYPE = 64,
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_AUXTRACE_ERROR = 72,
	RECORD_THREAD_MAP = 73,
	RECORD_CPU_MAP = 74,
	RECORD_STAT_CONFIG = 75,
	RECORD_STAT = 76,
	RECORD_STAT_ROUND = 77,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_FINISHED_INIT = 82,
	RECORD_COMPRESSED2 = 83,
	RECORD_BPF_METADATA = 84,
	RECORD_SCHEDSTAT_CPU = 85,
	RECORD_SCHEDSTAT_DOMAIN = 86,
	RECORD_DENSE = 0x7064, /* only in a stream that opens with DENSE_MAGIC */
	RECORD_SIMPLEPERF_FIRST = 0x8000,
	RECORD_SIMPLEPERF_TRACING_DATA = 0x8009,
	RECORD_SIMPLEPERF_LAST = 0x801f,
	/* See dense/reference.h. On the wire this type has no time, so it is in no timed_record. */
	RECORD_SAMPLE_REFERENCE = 0xffff,
	RECORD_LARGEST_TYPE = 0xffff, /* anything above is taken for damage */
	RECORD_SAMPLE_RUN = 0x10000,  /* never on the wire: see reader_allow_runs() */
};

/* Whether a record of this type is passed on in NOTE_CARRIED, as perf 6.1 would stop at it. */
static inline bool record_type_is_carried(uint32_t type)
{
	return (type >= RECORD_BPF_METADATA && type <= RECORD_SCHEDSTAT_DOMAIN) ||
	       (type >= RECORD_SIMPLEPERF_FIRST && type <= RECORD_SIMPLEPERF_LAST);
}

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CPUID,
	FEATURE_TOTAL_MEM,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_CPU_TOPOLOGY,
	FEATURE_NUMA_TOPOLOGY,
	FEATURE_BRANCH_STACK,
	FEATURE_PMU_MAPPINGS,
	FEATURE_GROUP_DESC,
	FEATURE_AUXTRACE,
	FEATURE_STAT,
	FEATURE_CACHE,
	FEATURE_SAMPLE_TIME,
	FEATURE_MEM_TOPOLOGY,
	FEATURE_CLOCKID,
	FEATURE_DIR_FORMAT,
	FEATURE_BPF_PROG_INFO,
	FEATURE_BPF_BTF,
	FEATURE_COMPRESSED,
	FEATURE_CPU_PMU_CAPS,
	FEATURE_CLOCK_DATA,
	FEATURE_HYBRID_TOPOLOGY,
	FEATURE_PMU_CAPS,
	FEATURE_FIRST_LATE = 32, /* the first that perf 6.1 does not know */
	FEATURE_E_MACHINE = 33,
	FEATURE_CLN_SIZE = 34,
	FEATURE_BOOT_ID = 36, /* read, but written only as NOTE_BOOT_ID */
	FEATURE_COUNT = 256,
};

enum event_update {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME,
	UPDATE_CPUS
};

enum cpu_map_type {
	CPU_MAP_LIST,
	CPU_MAP_MASK,
	CPU_MAP_RANGE
};

/*
 * A note is perfpipe's own data, stored in an EVENT_UPDATE record with one of these kinds and event
 * id 0. Stock perf skips it. perfpipe-stream(5) specifies each kind.
 */
#define NOTE_KIND(number) (0x7065726670690000ULL + (number))
#define NOTE_CARRIED NOTE_KIND(1)       /* a piece of a record that perf 6.1 would refuse */
#define NOTE_SYMBOLS NOTE_KIND(2)       /* names embedded by pinject --symbols */
#define NOTE_UNWIND NOTE_KIND(3)        /* unwind rules embedded by pinject --symbols */
#define NOTE_FILE_ID NOTE_KIND(4)       /* the build id of one inode, from pinject */
#define NOTE_BOOT_ID NOTE_KIND(5)       /* the reader delivers it as FEATURE_BOOT_ID */
#define NOTE_CLOCK NOTE_KIND(6)         /* relates a time of the stream to the time of day */
#define NOTE_LABELS NOTE_KIND(7)        /* from --label */
#define NOTE_INCOMPLETE NOTE_KIND(9)    /* in a perf.data file: its source was not whole */
#define NOTE_BPF_UNLISTED NOTE_KIND(18) /* the recorder might not list BPF programs */
#define NOTE_SNAPSHOT NOTE_KIND(23)     /* the end of a snapshot of pcap-record */
#define SNAPSHOT_NOTE_VERSION 1

#define BOOT_ID_VERSION 1
#define MISC_BUILD_ID_SIZE (1 << 15)
#define MISC_LOST_SAMPLES_BPF (1 << 15)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define BRANCH_COUNTERS (1ULL << 19) /* in branch_sample_type */
#define REGS_ABI_SIMD 4
#define KERNEL_NAME "[kernel.kallsyms]"
#define GUEST_KERNEL_PREFIX "[guest.kernel.kallsyms" /* then "]", or ".PID]" */
#define DEFAULT_GUEST_PID 0 /* in records that describe every guest without records of its own */
#define BUILD_ID_MAX 20
#define THREAD_NAME_SIZE 16
/* perf record --off-cpu gives its closing totals invented times, from this one up. */
#define OFF_CPU_FIRST_TIME 0xffffffff00000000ULL
