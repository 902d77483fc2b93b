/*
 * <linux/perf_event.h>, and what later kernels have added to the headers of Linux 5.4.
 *
 * Include this in place of the system's header. The numbers are part of the kernel's ABI, so they
 * never change. Most are enumerators in newer headers, which #ifdef cannot see; a macro of the same
 * name and value then does no harm. tests/portability finds the ones that are missing here.
 */
#pragma once

#include <linux/capability.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>

#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#define PERF_FORMAT_LOST (1 << 4)
#define PERF_RECORD_CGROUP 19
#define PERF_RECORD_TEXT_POKE 20
#define PERF_RECORD_AUX_OUTPUT_HW_ID 21
#define PERF_SAMPLE_AUX (1 << 20)
#define PERF_SAMPLE_CGROUP (1 << 21)
#define PERF_SAMPLE_DATA_PAGE_SIZE (1 << 22)
#define PERF_SAMPLE_CODE_PAGE_SIZE (1 << 23)
#define PERF_SAMPLE_WEIGHT_STRUCT (1 << 24)
#define PERF_SAMPLE_BRANCH_HW_INDEX (1 << 17)
#define PERF_SAMPLE_BRANCH_PRIV_SAVE (1 << 18)

#ifndef PERF_SAMPLE_WEIGHT_TYPE
#define PERF_SAMPLE_WEIGHT_TYPE (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_HW_EVENT_MASK 0xffffffff
#endif
#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#endif
/* RHEL 8 lacks it. Each architecture numbers its new system calls in the same order. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open (__NR_pidfd_send_signal + 10)
#endif

/* A structure cannot be extended, so ours takes its name. The layout is perf_event_open(2)'s. */
#ifndef PERF_ATTR_SIZE_VER7
#define PERF_ATTR_SIZE_VER7 128
#define perf_event_attr perf_event_attr_ver7

/* clang-format off */
struct perf_event_attr {
	uint32_t type, size;
	__u64 config;
	union { __u64 sample_period, sample_freq; };
	__u64 sample_type, read_format;
	__u64 disabled : 1, inherit : 1, pinned : 1, exclusive : 1, exclude_user : 1,
	      exclude_kernel : 1, exclude_hv : 1, exclude_idle : 1, mmap : 1, comm : 1, freq : 1,
	      inherit_stat : 1, enable_on_exec : 1, task : 1, watermark : 1, precise_ip : 2,
	      mmap_data : 1, sample_id_all : 1, exclude_host : 1, exclude_guest : 1,
	      exclude_callchain_kernel : 1, exclude_callchain_user : 1, mmap2 : 1, comm_exec : 1,
	      use_clockid : 1, context_switch : 1, write_backward : 1, namespaces : 1, ksymbol : 1,
	      bpf_event : 1, aux_output : 1, cgroup : 1, text_poke : 1, build_id : 1,
	      inherit_thread : 1, remove_on_exec : 1, sigtrap : 1, __reserved_1 : 26;
	union { uint32_t wakeup_events, wakeup_watermark; };
	uint32_t bp_type;
	union { __u64 bp_addr, kprobe_func, uprobe_path, config1; };
	union { __u64 bp_len, kprobe_addr, probe_offset, config2; };
	__u64 branch_sample_type, sample_regs_user;
	uint32_t sample_stack_user;
	int32_t clockid;
	__u64 sample_regs_intr;
	uint32_t aux_watermark;
	uint16_t sample_max_stack, __reserved_2;
	uint32_t aux_sample_size, __reserved_3;
	__u64 sig_data;
};
/* clang-format on */

_Static_assert(sizeof(struct perf_event_attr) == PERF_ATTR_SIZE_VER7, "the kernel's layout");
#endif
