#include "session/scheduler.h"

#include "base/memory.h"

struct sched_cpu {
	struct sched_thread *current;
	/* Of its last switch. */
	uint64_t switch_time;
	int64_t next_pid;
};

static struct sched_cpu *cpu_of(struct scheduler *scheduler, int32_t number)
{
	struct sched_cpu *cpu = map_get(&scheduler->cpus, (uint32_t)number);

	if (!cpu) {
		cpu = memory_new(struct sched_cpu);
		cpu->next_pid = -1;
		map_put(&scheduler->cpus, (uint32_t)number, cpu);
	}
	return cpu;
}

void scheduler_end_run(struct scheduler *scheduler, struct sched_thread *thread, uint64_t time,
		       enum run_end why)
{
	if (!thread->running)
		return;
	thread->running = false;
	thread->run_end = max_u64(time, thread->last_seen);
	if (thread->cpu >= 0)
		cpu_of(scheduler, thread->cpu)->current = NULL;
	scheduler->run_ended(scheduler, thread, why);
}

static void begin_run(struct scheduler *scheduler, struct sched_thread *thread,
		      const struct sample *sample, bool switched_in)
{
	scheduler_end_run(scheduler, thread, 0, RUN_UNSEEN);
	thread->running = true;
	thread->start_is_exact = switched_in;
	/* Without a switch, start 1 ns early, so that the first event is inside the run. */
	thread->run_start = max_u64(sample->time - !switched_in, thread->run_end);
	thread->cpu = sample->cpu;
	if (thread->cpu < 0)
		return;

	struct sched_cpu *cpu = cpu_of(scheduler, thread->cpu);

	if (cpu->current) {
		scheduler_end_run(scheduler, cpu->current, 0, RUN_UNSEEN);
		cpu->next_pid = -1;
	}
	cpu->current = thread;
}

void scheduler_running(struct scheduler *scheduler, struct sched_thread *thread,
		       const struct sample *sample, bool switched_in)
{
	if (!thread)
		return;

	bool migrated = sample->cpu >= 0 && thread->cpu >= 0 && sample->cpu != thread->cpu;

	if (switched_in || !thread->running || migrated)
		begin_run(scheduler, thread, sample, switched_in);
	thread->last_seen = max_u64(thread->last_seen, sample->time);
}

void scheduler_switch_out(struct scheduler *scheduler, struct sched_thread *thread,
			  const struct sample *sample, int64_t prev_pid, int64_t next_pid,
			  enum run_end why)
{
	struct sched_cpu *cpu = cpu_of(scheduler, sample->cpu);

	if (thread) {
		scheduler_running(scheduler, thread, sample, false);
		/* If the CPU's last switch was to this thread, that is when its run began. */
		if (prev_pid >= 0 && sample->cpu >= 0 && cpu->next_pid == prev_pid &&
		    cpu->switch_time >= thread->run_end) {
			thread->run_start = cpu->switch_time;
			thread->start_is_exact = true;
		}
		scheduler_end_run(scheduler, thread, 0, why);
	}
	cpu->switch_time = sample->time;
	cpu->next_pid = next_pid;
}

void scheduler_clear(struct scheduler *scheduler)
{
	map_free_with_values(&scheduler->cpus);
}
