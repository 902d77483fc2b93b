/*
 * The PMUs that sysfs describes, read from $SYSFS_PATH if that is set.
 *
 * Nothing is read until it is asked for, so an event that needs no PMU costs no system call. A
 * zeroed `struct pmus` is ready. A `struct pmu` never moves and lasts until pmus_free().
 */
#pragma once

#include "sys/fs.h"

#define NO_PMU_ADVICE                                                                              \
	"this machine has no PMU, as is common in virtual machines; "                              \
	"use -e cpu-clock, or give the machine a virtual PMU"

struct pmu {
	char *name;
	char *path;
	uint32_t type;
	char *cpus; /* the CPUs to open its events on, or NULL for any */
	bool is_core;
	bool is_uncore; /* counts for a whole package, not for a task */
};

typedef VECTOR(const struct pmu *) pmu_list;

struct pmus {
	VECTOR(struct pmu *) loaded;
	pmu_list cores;
};

/* Where a format term goes in the attr. */
struct pmu_field {
	unsigned word; /* 0 for config, 1 for config1... */
	uint64_t mask;
};

/* A named event. */
struct pmu_alias {
	char *terms;
	char *unit;   /* or NULL */
	double scale; /* or 0 */
};

/* The PMUs that match a name or a glob. "imc" also matches uncore_imc_0, uncore_imc_1 and so on. */
pmu_list pmus_matching(struct pmus *pmus, const char *pattern);
/* One for each kind of core: none in most virtual machines, and several on a hybrid CPU. */
const pmu_list *pmus_core(struct pmus *pmus);
/* Whether an attr of this type goes to the core PMU. The only one also takes PERF_TYPE_RAW. */
bool pmu_takes_type(struct pmus *pmus, const struct pmu *core, uint32_t type);
void pmus_free(struct pmus *pmus);

bool pmu_field(const struct pmu *pmu, const char *name, struct pmu_field *field);
strlist pmu_field_names(const struct pmu *pmu);
/* Case does not matter. Free the alias if it was found. */
bool pmu_alias(const struct pmu *pmu, const char *name, struct pmu_alias *alias);
void pmu_alias_free(struct pmu_alias *alias);
strlist pmu_alias_names(const struct pmu *pmu);
/* The bits that a term has in config, or 0. */
uint64_t pmu_config_mask(const struct pmu *pmu, const char *name);
/* The number in one of the PMU's files, or 0. */
uint64_t pmu_number(const struct pmu *pmu, int base, const char *path_format, ...)
	PRINTF_LIKE(3, 4);
/* False for the tracepoint, uprobe and kprobe PMUs. */
bool pmu_is_recordable(const struct pmu *pmu);
