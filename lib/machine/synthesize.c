#include "machine/synthesize.h"

#include "stream/encode.h"

void synthesize_comm(const struct thread *thread, const struct event *first, struct buffer *out)
{
	if (thread && thread->named)
		encode_comm(out, first,
			    &(struct comm_record){thread->pid, thread->tid, false, thread->comm});
}

void synthesize_mmaps(const struct address_space *space, int32_t pid, const struct event *first,
		      struct buffer *out)
{
	vector_for_each(mapping, &space->mappings) {
		const struct binary *binary = mapping->binary;
		struct mmap_record mmap = {.pid = pid,
					   .tid = pid,
					   .start = mapping->start,
					   .length = mapping->end - mapping->start,
					   .offset = mapping->offset,
					   .major = binary->major,
					   .minor = binary->minor,
					   .inode = binary->inode,
					   .generation = binary->generation,
					   .protection = mapping->protection,
					   .flags = mapping->flags,
					   .cpumode = PERF_RECORD_MISC_USER,
					   .path = binary->path};

		if (binary->id_from_mapping)
			mmap.build_id = binary->build_id;
		encode_mmap2(out, first, &mmap);
	}
}

void synthesize_exec(const struct machine *machine, const struct process *process,
		     const struct event *first, struct buffer *out)
{
	int32_t pid = process->pid;
	const struct thread *leader = machine_find_thread(machine, pid);

	if (leader)
		encode_comm(out, first, &(struct comm_record){pid, pid, true, leader->comm});
	synthesize_mmaps(&process->space, pid, first, out);
}

void synthesize_processes(const struct machine *machine, const struct map *pids,
			  const struct event *first, struct buffer *out)
{
	map_for_each(slot, pids) {
		const struct process *process = machine_find_process(machine, (int32_t)slot->key);

		if (process && process->pid > 0)
			synthesize_exec(machine, process, first, out);
	}
	map_for_each(slot, &machine->threads) {
		const struct thread *thread = map_slot_pointer(slot);

		if (thread->tid != thread->pid && map_get_number(pids, (uint32_t)thread->pid))
			synthesize_comm(thread, first, out);
	}
}
