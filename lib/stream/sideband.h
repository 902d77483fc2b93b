/*
 * Parsers for the records other than samples.
 *
 * Strings are untrusted, NUL-terminated views into the record. Each parser returns false for a
 * malformed record. stream/encode.h has the encoders.
 */
#pragma once

#include "base/vector.h"
#include "stream/record.h"

struct build_id {
	uint8_t size;                /* 0: unknown */
	uint8_t bytes[BUILD_ID_MAX]; /* zero beyond `size` */
};

#define BUILD_ID_TEXT_SIZE (2 * BUILD_ID_MAX + 1)

/* Keeps the first BUILD_ID_MAX bytes, as perf does. */
struct build_id build_id_of(struct span bytes);
/* Old recordings pad a short id with zeros, so sizes are ignored. Unknown equals nothing. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);
const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);

/* MMAP or MMAP2. The latter has either a build id or the device and inode. */
struct mmap_record {
	int32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	struct build_id build_id;
	uint32_t protection, flags; /* made up from the header for an MMAP */
	uint8_t cpumode;
	const char *path;
};

struct comm_record {
	int32_t pid, tid;
	bool exec;
	const char *name;
};

/* FORK or EXIT. */
struct task_record {
	int32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
	bool synthesized; /* a FORK for a task that existed already: it inherits no mappings */
};

struct build_id_record {
	int32_t pid; /* -1 for the host */
	uint8_t cpumode;
	struct build_id id;
	const char *path;
};

struct ksymbol_record {
	uint64_t address;
	uint32_t length;
	uint16_t kind, flags;
	const char *name;
};

/* Laid out as the body of a THROTTLE or UNTHROTTLE. */
struct throttle_record {
	uint64_t time, id, stream_id;
};

/* LOST (records that a full ring dropped) or LOST_SAMPLES, whose id comes from its trailer. */
struct lost_record {
	uint64_t id, count;
};

/* pcap-record sets this on a LOST that counts records of tasks and mappings, and no samples. */
#define MISC_LOST_SIDE_BAND (1 << 13)
/* The path of the mapping that then stands in for all of a process's; see record/gaps.h. */
#define LOST_MAPPINGS_PATH "[mappings lost]"

static inline bool record_is_lost_side_band(const struct record *record)
{
	return record->type == PERF_RECORD_LOST && record->misc & MISC_LOST_SIDE_BAND;
}

/* SWITCH or SWITCH_CPU_WIDE. */
struct switch_record {
	bool out, preempted;
	int32_t other_pid,
		other_tid; /* the next task if `out`, else the previous; -1 in a SWITCH */
};

/* Laid out as the body of an AUX. */
struct aux_record {
	uint64_t offset, size, flags; /* PERF_AUX_FLAG_* */
};

/* The CPUs of a CPU_MAP or an EVENT_UPDATE. -1 is "any CPU". */
struct cpu_map {
	enum cpu_map_type type; /* how it was stored */
	VECTOR(int32_t) cpus;
};

struct thread_map_entry {
	int32_t tid;
	char name[THREAD_NAME_SIZE]; /* NUL-terminated */
};

typedef VECTOR(struct thread_map_entry) thread_map;

/* Laid out as the body of a STAT. */
struct stat_record {
	uint64_t id;
	uint32_t cpu_index;    /* the CPU, or from old perf its position in the CPU_MAP */
	uint32_t thread_index; /* into the THREAD_MAP */
	uint64_t value, time_enabled, time_running;
};

bool mmap_parse(const struct record *record, struct mmap_record *mmap);
/*
 * For any kernel record. Some kernels leave the build-id flag set after serving a listener that
 * asked for ids, so the next listener's MMAP2 has it over a device and an inode.
 */
bool mmap_has_false_build_id_flag(const struct record *record);
bool comm_parse(const struct record *record, struct comm_record *comm);
bool task_parse(const struct record *record, struct task_record *task);
bool build_id_parse(const struct record *record, struct build_id_record *entry);
/* For any record. A NOTE_FILE_ID fills in both the inode and the build id. */
bool file_id_parse(const struct record *record, struct mmap_record *file);
bool ksymbol_parse(const struct record *record, struct ksymbol_record *ksymbol);
bool throttle_parse(const struct record *record, struct throttle_record *throttle);
bool lost_parse(const struct record *record, struct lost_record *lost);
bool stat_parse(const struct record *record, struct stat_record *stat);
bool switch_parse(const struct record *record, struct switch_record *change);
bool aux_parse(const struct record *record, struct aux_record *aux);
/* These two replace what `map` holds. It starts zeroed, and the caller frees its vector. */
bool cpu_map_parse(struct cursor body, struct cpu_map *map);
bool thread_map_parse(struct cursor body, thread_map *map);
/* The kinds in a NAMESPACES record, in its order, as /proc/PID/ns names them. */
extern const char *const namespace_names[NR_NAMESPACES];
/* Splits an ATTR record. False if it is too short for the size that its attr states. */
bool attr_parse(const struct record *record, struct span *attr, struct cursor *ids);
