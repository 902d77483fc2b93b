#include "machine/machine.h"

#include <stdio.h>
#include <sys/mman.h>

#include "machine/program_text.h"

struct machine *machine_create(void)
{
	struct machine *machine = memory_new(struct machine);

	address_space_clear(&machine->kernel);
	return machine;
}

struct thread *machine_find_thread(const struct machine *machine, int32_t tid)
{
	return map_get(&machine->threads, (uint32_t)tid);
}

struct process *machine_find_process(const struct machine *machine, int32_t pid)
{
	return map_get(&machine->processes, (uint32_t)pid);
}

const struct guest *machine_guest(const struct machine *machine, int32_t pid)
{
	const struct guest *guest = map_get(&machine->guests, (uint32_t)pid);

	return guest ? guest : map_get(&machine->guests, DEFAULT_GUEST_PID);
}

static void begin_image(struct machine *machine, struct process *process, int32_t pid,
			uint64_t started, struct image *parent)
{
	struct image *old = process->image;

	process->image = image_create(&machine->listener, pid, started, parent);
	image_release(&machine->listener, old);
}

static struct process *create_process(struct machine *machine, int32_t pid)
{
	struct process *process = memory_new(struct process);

	process->pid = pid;
	process->serial = unique_version();
	begin_image(machine, process, pid, 0, NULL);
	address_space_clear(&process->space);
	address_space_clear(&process->before_exec);
	map_put(&machine->processes, (uint32_t)pid, process);
	return process;
}

static void leave_process(struct machine *machine, struct process *process)
{
	if (--process->thread_count)
		return;
	if (machine_find_process(machine, process->pid) == process)
		map_remove(&machine->processes, (uint32_t)process->pid);
	address_space_clear(&process->space);
	address_space_clear(&process->before_exec);
	image_release(&machine->listener, process->image);
	free(process);
}

static void join_process(struct machine *machine, struct thread *thread, struct process *process)
{
	process->thread_count++;
	if (thread->process)
		leave_process(machine, thread->process);
	thread->process = process;
	thread->pid = process->pid;
}

static struct process *process_of(struct machine *machine, int32_t pid)
{
	struct process *process = machine_find_process(machine, pid);

	return process ? process : create_process(machine, pid);
}

static void name_thread(struct thread *thread, const char *name)
{
	if (name)
		(void)snprintf(thread->comm, sizeof(thread->comm), "%s", name);
	else
		(void)snprintf(thread->comm, sizeof(thread->comm), ":%d", thread->tid);
	thread->named = name;
	thread->comm_version = unique_version();
}

NEVER_INLINE struct thread *add_or_move_thread(struct machine *machine, struct thread *thread,
					       int32_t pid, int32_t tid)
{
	if (!thread) {
		thread = memory_new(struct thread);
		thread->tid = tid;
		name_thread(thread, tid == 0 ? "swapper" : NULL);
		map_put(&machine->threads, (uint32_t)tid, thread);
	} else if (pid == -1) {
		return thread; /* the kernel no longer knew the pid of a dying task */
	} else if (thread->exited) {
		name_thread(thread, NULL); /* the tid was reused, and its FORK is missing */
		thread->exited = false;
	}
	join_process(machine, thread, process_of(machine, pid));
	return thread;
}

struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid)
{
	struct thread *thread = machine_find_thread(machine, tid);

	return likely(thread && thread->pid == pid) ? thread
						    : add_or_move_thread(machine, thread, pid, tid);
}

void machine_destroy(struct machine *machine)
{
	if (!machine)
		return;
	map_for_each(slot, &machine->threads)
		leave_process(machine, ((struct thread *)map_slot_pointer(slot))->process);
	map_free_with_values(&machine->threads);
	map_free(&machine->processes);
	address_space_clear(&machine->kernel);
	map_for_each(slot, &machine->guests)
		address_space_clear(&((struct guest *)map_slot_pointer(slot))->kernel);
	map_free_with_values(&machine->guests);
	map_free_with_values(&machine->ksymbol_names);
	binary_table_free(&machine->binaries);
	free(machine);
}

struct thread *machine_apply_sample(struct machine *machine, const struct sample *sample)
{
	struct thread *thread = machine_thread(machine, sample->pid, sample->tid);

	machine->time = sample->time;
	if (unlikely(thread->process->before_exec.root) &&
	    sample->cpumode == PERF_RECORD_MISC_USER) {
		address_space_clear(&thread->process->before_exec);
		address_space_renew(&thread->process->space);
	}
	return thread;
}

bool machine_unshare_versions(struct machine *machine)
{
	if (machine->has_own_versions)
		return false;
	map_for_each(slot, &machine->processes)
		address_space_renew(&((struct process *)map_slot_pointer(slot))->space);
	return machine->has_own_versions = true;
}

/* Most BPF programs come and go without a sample, and a binary would last for ever. */
static const struct mapping *kernel_mapping(struct machine *machine, uint64_t address)
{
	struct mapping *mapping = (struct mapping *)address_space_find(&machine->kernel, address);
	const char *name =
		mapping && mapping->binary->kind == BINARY_KSYMBOL && !*mapping->binary->path
			? map_get(&machine->ksymbol_names, mapping->start - mapping->offset)
			: NULL;

	if (name)
		mapping->binary = binary_table_get(
			&machine->binaries, BINARY_KSYMBOL,
			&(struct mmap_record){.path = name,
					      .inode = mapping->start - mapping->offset});
	return mapping;
}

const struct mapping *kernel_image_mapping(const struct address_space *kernel)
{
	const struct mapping *first = NULL;

	address_space_for_each(mapping, kernel) {
		const struct binary *binary = mapping->binary;

		if (binary->kind != BINARY_KERNEL)
			continue;
		if (binary->anchor_address - mapping->start < mapping->end - mapping->start)
			return mapping;
		first = first ? first : mapping;
	}
	return first;
}

const struct mapping *machine_mapping(const struct machine *machine, const struct process *process,
				      unsigned cpumode, uint64_t address)
{
	if (cpumode == PERF_RECORD_MISC_KERNEL)
		return kernel_mapping((struct machine *)machine, address);
	if (unlikely(cpumode == PERF_RECORD_MISC_GUEST_KERNEL) && process) {
		const struct guest *guest = machine_guest(machine, process->pid);

		return guest ? address_space_find(&guest->kernel, address) : NULL;
	}
	if (cpumode != PERF_RECORD_MISC_USER || !process)
		return NULL;

	const struct mapping *mapping = address_space_find(&process->space, address);

	return mapping ? mapping : address_space_find(&process->before_exec, address);
}

/* The tid may be that of an exited thread, even of an earlier process with the same pid. */
static struct thread *living_thread(struct machine *machine, int32_t pid, int32_t tid)
{
	struct thread *thread = machine_thread(machine, pid, tid);

	thread->exited = false;
	join_process(machine, thread, process_of(machine, thread->pid));
	return thread;
}

static void apply_comm(struct machine *machine, const struct comm_record *comm)
{
	struct thread *thread = living_thread(machine, comm->pid, comm->tid);
	struct process *process = thread->process;

	name_thread(thread, comm->name);
	if (!comm->exec)
		return;
	begin_image(machine, process, process->pid, machine->time, NULL);
	process->serial = unique_version();
	address_space_copy(&process->before_exec, &process->space);
	process->program_text = (struct mapping){0};
	address_space_clear(&process->space);
}

static void apply_fork(struct machine *machine, const struct task_record *fork)
{
	const struct thread *parent = machine_find_thread(machine, fork->parent_tid);
	const struct thread *known = machine_find_thread(machine, fork->tid);

	if (fork->tid == fork->parent_tid ||
	    (fork->synthesized && known && !known->exited && known->pid == fork->pid))
		return;

	struct thread *child = living_thread(machine, fork->pid, fork->tid);

	name_thread(child, parent && parent->named && parent->pid == fork->parent_pid ? parent->comm
										      : NULL);
	if (fork->pid == fork->parent_pid || fork->pid != fork->tid)
		return;

	/* The pid may be reused, so nothing of an earlier process is kept. */
	struct process *process = create_process(machine, fork->pid);
	struct process *forked_from = machine_find_process(machine, fork->parent_pid);

	if (!fork->synthesized)
		begin_image(machine, process, fork->pid, machine->time,
			    forked_from ? forked_from->image : NULL);
	if (forked_from && !fork->synthesized) {
		address_space_copy(&process->space, &forked_from->space);
		if (!machine->has_own_versions)
			address_space_share_version(&process->space, &forked_from->space);
		process->program_text = forked_from->program_text;
	}
	join_process(machine, child, process);
}

static void apply_exit(struct machine *machine, const struct task_record *exit)
{
	struct thread *thread = machine_find_thread(machine, exit->tid);

	if (thread && thread->process->image->ended < machine->time &&
	    (thread->tid == thread->pid || thread->process->image->ended))
		thread->process->image->ended = machine->time;
	if (!thread || thread->exited)
		return;

	int32_t *slot = &machine->exited[machine->exit_count % EXITED_THREADS_KEPT];
	struct thread *oldest = machine->exit_count++ < EXITED_THREADS_KEPT
					? NULL
					: machine_find_thread(machine, *slot);

	if (oldest && oldest->exited) {
		map_remove(&machine->threads, (uint32_t)oldest->tid);
		leave_process(machine, oldest->process);
		free(oldest);
	}
	thread->exited = true;
	*slot = thread->tid;
}

static struct mapping mapping_of(struct machine *machine, enum binary_kind kind,
				 const struct mmap_record *mmap)
{
	return (struct mapping){
		.start = mmap->start,
		.end = mmap->length > UINT64_MAX - mmap->start ? UINT64_MAX
							       : mmap->start + mmap->length,
		.offset = mmap->offset,
		.binary = binary_table_get(&machine->binaries, kind, mmap),
		.protection = mmap->protection,
		.flags = mmap->flags,
	};
}

/* In old recordings the kernel's mapping covers its modules too, which must stay mapped. */
static void map_kernel_image(struct address_space *kernel, struct mapping image)
{
	struct address_space before = {0};

	if (image.start == image.end) /* the recorder was not allowed to see the addresses */
		image.end = UINT64_MAX;
	address_space_copy(&before, kernel);
	address_space_map(kernel, image);
	address_space_for_each(mapping, &before) {
		if (mapping->binary->kind != BINARY_KERNEL)
			address_space_map(kernel, *mapping);
	}
	address_space_clear(&before);
}

/* See synthesize_mmaps(). */
static void apply_image(struct machine *machine, struct process *process,
			const struct mmap_record *mmap)
{
	if (mmap->major == IMAGE_FIRST)
		address_space_clear(&process->space); /* all of it is described again */
	begin_image(machine, process, (int32_t)mmap->minor, mmap->inode,
		    mmap->major == IMAGE_FORKED ? process->image : NULL);
	process->image->ended = mmap->generation;
	process->image->jitdump_mapped_at = mmap->offset;
	process->image->may_run_jit = true;
}

/* mprotect(), or a new neighbour, makes the kernel report inherited memory again. */
static void map_in_process(struct process *process, struct mapping mapping, uint64_t time)
{
	const struct mapping *old = address_space_next(&process->space, mapping.start);

	mapping.generation = process->image->generation;
	if (old && old->start < mapping.end && old->binary == mapping.binary &&
	    old->generation < mapping.generation)
		mapping.generation = old->generation;
	if (old && strcmp(old->binary->path, LOST_MAPPINGS_PATH) == 0 &&
	    binary_may_hold_jit(mapping.binary))
		mapping.generation = 0; /* any ancestor may have made it */
	image_add_mapping(process->image, &mapping, time);
	/* Even data hides the code that was at its addresses before an exec. */
	if (process->before_exec.root)
		address_space_renew(&process->space);
	address_space_map(&process->space, mapping);
	if (strcmp(mapping.binary->path, LOST_MAPPINGS_PATH) == 0)
		process->program_text =
			(struct mapping){0}; /* an exec may be among the lost records */
	else if (mapping.binary != process->image->jitdump.binary)
		program_text_follow(&process->program_text, &process->space, &mapping);
}

static struct address_space *kernel_of(struct machine *machine, const struct mmap_record *mmap)
{
	if (mmap->cpumode != PERF_RECORD_MISC_GUEST_KERNEL)
		return &machine->kernel;

	struct guest *guest = map_get(&machine->guests, (uint32_t)mmap->pid);

	if (!guest) {
		guest = memory_new(struct guest);
		guest->pid = mmap->pid;
		address_space_clear(&guest->kernel);
		map_put(&machine->guests, (uint32_t)mmap->pid, guest);
	}
	return &guest->kernel;
}

static void apply_mmap(struct machine *machine, const struct mmap_record *mmap, uint64_t time)
{
	enum binary_kind kind = binary_kind_of(mmap);

	if (mmap->cpumode == PERF_RECORD_MISC_GUEST_USER)
		return;
	if (kind == BINARY_KERNEL && (mmap->path[0] == '[' || mmap->path[0] == '/'))
		map_kernel_image(kernel_of(machine, mmap), mapping_of(machine, kind, mmap));
	else if (kind == BINARY_MODULE)
		address_space_map(kernel_of(machine, mmap), mapping_of(machine, kind, mmap));
	else if (kind == BINARY_ANONYMOUS &&
		 (mmap->major == IMAGE_FIRST || mmap->major == IMAGE_FORKED))
		apply_image(machine, machine_thread(machine, mmap->pid, mmap->tid)->process, mmap);
	else if (kind != BINARY_KERNEL) /* that leaves out x86 entry trampolines */
		map_in_process(machine_thread(machine, mmap->pid, mmap->tid)->process,
			       mapping_of(machine, kind, mmap), time);
}

static void apply_ksymbol(struct machine *machine, const struct ksymbol_record *ksymbol)
{
	const struct mmap_record mmap = {.start = ksymbol->address,
					 .length = ksymbol->length,
					 .protection = PROT_READ | PROT_EXEC,
					 .path = ""};
	const struct mapping *old = address_space_find(&machine->kernel, ksymbol->address);
	bool is_loaded = !(ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);

	free(map_get(&machine->ksymbol_names, ksymbol->address));
	map_put(&machine->ksymbol_names, ksymbol->address,
		is_loaded ? string_copy(ksymbol->name) : NULL);
	if (is_loaded)
		address_space_map(&machine->kernel, mapping_of(machine, BINARY_KSYMBOL, &mmap));
	else if (old && old->binary->kind == BINARY_KSYMBOL)
		address_space_map(&machine->kernel,
				  (struct mapping){.start = old->start, .end = old->end});
}

/* The kernel puts a task into a record's trailer. A tool that describes one does not. */
static bool is_synthesized(const struct record *record)
{
	struct sample trailer;

	trailer_parse(record, &trailer);
	return record->event && event_has(record->event, PERF_SAMPLE_TID) && !trailer.tid;
}

void machine_apply(struct machine *machine, const struct record *record)
{
	union {
		struct mmap_record mmap;
		struct comm_record comm;
		struct task_record task;
		struct ksymbol_record ksymbol;
		struct build_id_record build_id;
	} parsed;

	machine->time = record_time(record);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (mmap_parse(record, &parsed.mmap))
			apply_mmap(machine, &parsed.mmap,
				   is_synthesized(record) ? 0 : machine->time);
		break;
	case PERF_RECORD_COMM:
		if (comm_parse(record, &parsed.comm))
			apply_comm(machine, &parsed.comm);
		break;
	case PERF_RECORD_FORK:
		if (task_parse(record, &parsed.task))
			apply_fork(machine, &parsed.task);
		break;
	case PERF_RECORD_EXIT:
		if (task_parse(record, &parsed.task))
			apply_exit(machine, &parsed.task);
		break;
	case PERF_RECORD_KSYMBOL:
		if (!cpumode_is_guest(record_cpumode(record)) &&
		    ksymbol_parse(record, &parsed.ksymbol))
			apply_ksymbol(machine, &parsed.ksymbol);
		break;
	case RECORD_EVENT_UPDATE:
		if (file_id_parse(record, &parsed.mmap))
			binary_table_set_id_by_inode(&machine->binaries, parsed.mmap);
		break;
	case RECORD_BUILD_ID:
		if (build_id_parse(record, &parsed.build_id) && parsed.build_id.id.size &&
		    parsed.build_id.cpumode <= PERF_RECORD_MISC_GUEST_KERNEL)
			binary_table_set_id_by_path(&machine->binaries, &parsed.build_id);
		break;
	default:
		break;
	}
}
