#include "machine/synthesize.h"

#include "stream/encode.h"

void synthesize_comm(const struct thread *thread, const struct event *first, struct buffer *out)
{
	if (thread && thread->named)
		encode_comm(out, first,
			    &(struct comm_record){thread->pid, thread->tid, false, thread->comm});
}

static struct mmap_record record_of(const struct mapping *mapping, int32_t pid)
{
	const struct binary *binary = mapping->binary;

	return (struct mmap_record){.pid = pid,
				    .tid = pid,
				    .start = mapping->start,
				    .length = mapping->end - mapping->start,
				    .offset = mapping->offset,
				    .major = binary->major,
				    .minor = binary->minor,
				    .inode = binary->inode,
				    .generation = binary->generation,
				    .build_id = binary->id_from_mapping ? binary->build_id
									: (struct build_id){0},
				    .protection = mapping->protection,
				    .flags = mapping->flags,
				    .cpumode = PERF_RECORD_MISC_USER,
				    .path = binary->path};
}

/* The oldest image comes first, and each is followed by the mappings that it made. */
static void synthesize_image(const struct process *process, const struct image *image,
			     const struct event *first, struct buffer *out)
{
	/* Stock perf takes the record for a mapping, so it gets a range that is mapped again. */
	const struct mapping *range = address_space_next(&process->space, 0);
	const struct mapping *dump = address_space_find(&process->space, image->jitdump.start);
	struct mmap_record mmap = {.pid = process->pid,
				   .tid = process->pid,
				   .start = range->start,
				   .length = range->end - range->start,
				   .offset = image->jitdump_mapped_at,
				   .major = image->parent ? IMAGE_FORKED : IMAGE_FIRST,
				   .minor = (uint32_t)image->pid,
				   .inode = image->started,
				   .generation = image->ended,
				   .cpumode = PERF_RECORD_MISC_USER,
				   .path = "//anon"};

	if (image->parent)
		synthesize_image(process, image->parent, first, out);
	encode_mmap2(out, first, &mmap);
	if (image->jitdump.binary && !(dump && dump->binary == image->jitdump.binary &&
				       dump->generation == image->generation)) {
		mmap = record_of(&image->jitdump, process->pid);
		encode_mmap2(out, first, &mmap);
	}
	address_space_for_each(mapping, &process->space) {
		if ((image->parent && mapping->generation <= image->parent->generation) ||
		    (image != process->image && mapping->generation > image->generation))
			continue;
		mmap = record_of(mapping, process->pid);
		encode_mmap2(out, first, &mmap);
	}
}

void synthesize_mmaps(const struct process *process, const struct address_space *space,
		      const struct event *first, struct buffer *out)
{
	if (space == &process->space && space->root && process->image->may_run_jit) {
		synthesize_image(process, process->image, first, out);
		return;
	}
	address_space_for_each(mapping, space) {
		struct mmap_record mmap = record_of(mapping, process->pid);

		/* If pieces are merged again, the new image would take the old one's jitdump. */
		if (space == &process->space || jitdump_pid(mmap.path) < 0)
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
	synthesize_mmaps(process, &process->space, first, out);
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
