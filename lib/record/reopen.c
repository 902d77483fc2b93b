#include "record/reopen.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/io.h"
#include "stream/sample.h"

#define CHECK_INTERVAL (100 * NS_PER_MS)

/* The directory exists only while the CPU is online. */
static uint64_t cpu_inode(int cpu)
{
	char path[64];
	struct stat status;

	(void)snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology", cpu);
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

static uint64_t cgroup_inode(int fd)
{
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 ? status.st_ino : 0;
}

/* Fills in `wanted`. */
static void find_targets(struct reopener *reopener)
{
	const struct planned_event *planned = NULL;
	struct map cpus = {0};
	uint64_t cgroup = 0;

	reopener->wanted.count = 0;
	vector_for_each(counter, &reopener->counters->all) {
		if (counter->planned != planned)
			cgroup = cgroup_inode((planned = counter->planned)->cgroup_fd);

		uint64_t cpu = map_get_number(&cpus, (uint32_t)counter->cpu);

		if (!cpu)
			map_put_number(&cpus, (uint32_t)counter->cpu,
				       cpu = cpu_inode(counter->cpu) + 1);
		vector_push(&reopener->wanted, cgroup << 32 ^ cpu);
	}
	map_free(&cpus);
}

void reopener_init(struct reopener *reopener, struct record_plan *plan, struct counters *counters,
		   struct record_preamble *preamble)
{
	*reopener = (struct reopener){.plan = plan, .counters = counters, .preamble = preamble};
	procfs_online_cpus(&reopener->online);
	/* A task's counters follow the task, and outlast any CPU. */
	if (!preamble->settings->sampling.per_cpu)
		return;
	find_targets(reopener);
	vector_for_each(target, &reopener->wanted)
		vector_push(&reopener->opened, *target);
}

void reopener_free(struct reopener *reopener)
{
	vector_free(&reopener->online);
	vector_free(&reopener->opened);
	vector_free(&reopener->wanted);
	map_free(&reopener->by_kernel_id);
}

static void open_cgroups_again(struct record_plan *plan)
{
	vector_for_each(planned, &plan->events) {
		int fd = planned->cgroup ? open(planned->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
					 : -1;

		if (fd < 0)
			continue;
		(void)close(planned->cgroup_fd);
		planned->cgroup_fd = fd;
	}
}

bool reopener_is_due(struct reopener *reopener)
{
	if (!reopener->opened.count || monotonic_ns() - reopener->checked_at < CHECK_INTERVAL)
		return false;
	reopener->checked_at = monotonic_ns();
	open_cgroups_again(reopener->plan);
	find_targets(reopener);
	return memcmp(reopener->opened.items, reopener->wanted.items,
		      reopener->opened.count * sizeof(uint64_t)) != 0;
}

bool reopener_run(struct reopener *reopener)
{
	bool has_rings = !reopener->preamble->settings->sampling.counting, any = false;

	for (size_t i = 0; i < reopener->opened.count; i++) {
		struct counter *counter = &reopener->counters->all.items[i];
		const char *name = planned_evsel(counter->planned)->name;

		if (reopener->opened.items[i] == reopener->wanted.items[i])
			continue;

		int error = counter_reopen(reopener->counters, counter, has_rings);

		if (error == ENODEV || error == ENOENT)
			continue; /* the CPU is offline, or the cgroup is gone again */
		reopener->opened.items[i] = reopener->wanted.items[i];
		if (error) {
			diag_alert(
				"%s: cannot open it again on CPU %d, so the rest is not recorded "
				"there: %s",
				name, counter->cpu, strerror(error));
			continue;
		}
		diag_verbose("%s: opened again on CPU %d", name, counter->cpu);
		map_put(&reopener->by_kernel_id, counter->kernel_id, counter);
		map_put(&reopener->preamble->header.events_by_id, counter->kernel_id,
			(void *)counter->planned->event);
		any = true;
	}
	return any;
}

void reopener_report(const struct reopener *reopener)
{
	number_set online = {0};

	if (reopener->preamble->settings->cpus.count || reopener->plan->cpus.items[0] < 0)
		return;
	procfs_online_cpus(&online);
	vector_for_each(cpu, &online) {
		if (number_set_find(&reopener->online, *cpu) < 0)
			diag_alert("CPU %d was offline at the start, so it was not recorded", *cpu);
	}
	vector_free(&online);
}

static void restore_totals(const struct reopener *reopener, const struct record *record,
			   uint8_t *data)
{
	struct sample sample;

	if (!sample_parse(record, &sample))
		return;

	struct cursor block = cursor_over(sample.extras.read);
	struct read_values values = read_values_parse(&block, record->event->attr.read_format);
	uint8_t *words = data + (values.words.data - data);

	for (size_t i = 0; i < values.count; i++) {
		struct read_value value = read_values_at(&values, i);
		const struct counter *counter = map_get(&reopener->by_kernel_id, value.id);
		size_t id_index = read_values_id_index(&values, i);

		if (!counter)
			continue;
		/* A sampled event reads no times, so its id comes right after its value. */
		store_u64(words + (id_index - 1) * sizeof(uint64_t),
			  value.value + counter->carried.value);
		store_u64(words + id_index * sizeof(uint64_t), counter->id);
	}
}

void reopener_restore(const struct reopener *reopener, const struct record *record, uint8_t *data)
{
	uint32_t offset = header_id_offset(&reopener->preamble->header, record);
	const struct counter *counter =
		offset ? map_get(&reopener->by_kernel_id, load_u64(data + offset)) : NULL;

	if (!counter)
		return;
	record_set_id(record, data, counter->id);
	if (record->type == PERF_RECORD_SAMPLE && event_has(record->event, PERF_SAMPLE_READ))
		restore_totals(reopener, record, data);
}
