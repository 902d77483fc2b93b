/* The part of record/synthesize.h that describes processes and cgroups. */
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "record/build_ids.h"
#include "record/synthesize.h"
#include "sys/procfs.h"

static void put_namespaces(const struct task_scan *scan, int pid, int tid, struct buffer *out)
{
	size_t start = encode_begin(out, PERF_RECORD_NAMESPACES, 0);

	buffer_put_u32(out, (uint32_t)pid);
	buffer_put_u32(out, (uint32_t)tid);
	buffer_put_u64(out, NR_NAMESPACES);
	for (size_t i = 0; i < NR_NAMESPACES; i++) {
		char path[64];
		struct stat link;

		(void)snprintf(path, sizeof(path), "/proc/%d/ns/%s", tid, namespace_names[i]);
		if (stat(path, &link) != 0)
			link = (struct stat){0};
		buffer_put_u64(out, link.st_dev);
		buffer_put_u64(out, link.st_ino);
	}
	encode_trailer(out, scan->first, NULL);
	encode_end(out, start);
}

static void put_thread(const struct task_scan *scan, int pid, int tid, struct buffer *text,
		       struct buffer *out)
{
	int parent = tid == pid ? procfs_parent_of(pid) : pid;
	const char *name = fs_read(text, "/proc/%d/task/%d/comm", pid, tid);

	if (!name)
		return;
	encode_task(out, scan->first, PERF_RECORD_FORK,
		    &(struct task_record){.pid = pid,
					  .tid = tid,
					  .parent_pid = parent,
					  .parent_tid = parent,
					  .synthesized = true});
	encode_comm(out, scan->first, &(struct comm_record){.pid = pid, .tid = tid, .name = name});
	if (scan->namespaces)
		put_namespaces(scan, pid, tid, out);
}

/* The maps file writes a newline in a path as \012, and escapes nothing else. */
static void restore_newlines(char *path)
{
	while ((path = strstr(path, "\\012"))) {
		*path++ = '\n';
		memmove(path, path + 3, strlen(path + 3) + 1);
	}
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static bool parse_mapping(char *line, struct mmap_record *mapping)
{
	mapping->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	mapping->length = strtoull(line + 1, &line, 16) - mapping->start;
	if (strnlen(line, 6) < 6)
		return false;
	mapping->protection = (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) |
			      (line[3] == 'x' ? PROT_EXEC : 0);
	mapping->flags = line[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
	mapping->offset = strtoull(line + 5, &line, 16);
	mapping->major = (uint32_t)strtoul(line, &line, 16);
	if (*line != ':')
		return false;
	mapping->minor = (uint32_t)strtoul(line + 1, &line, 16);
	mapping->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	restore_newlines(line);
	mapping->path = !*line ? "//anon" : strlen(line) < PATH_MAX ? line : "//toolong";
	return true;
}

static struct build_id find_build_id(struct task_scan *scan, const struct mmap_record *mapping)
{
	/* Files in btrfs snapshots share device and inode, so the key has offset and length. */
	uint64_t key[] = {mapping->major, mapping->minor, mapping->inode, mapping->offset,
			  mapping->length};
	uint32_t number = intern_add(&scan->files, span_of(key, sizeof(key)));

	vector_extend(&scan->ids, number + 1);
	if (!scan->ids.items[number].size)
		scan->ids.items[number] = build_id_of_mapping(mapping);
	return scan->ids.items[number];
}

/* Reads the mappings through thread `tid`. False if there are none, as after it has exited. */
static bool put_mappings(struct task_scan *scan, int pid, int tid, struct buffer *text,
			 struct buffer *out)
{
	char *rest;

	if (!fs_read(text, "/proc/%d/maps", tid) || !text->size)
		return false;
	for (char *line = strtok_r((char *)text->data, "\n", &rest); line;
	     line = strtok_r(NULL, "\n", &rest)) {
		struct mmap_record mapping = {
			.pid = pid, .tid = tid, .cpumode = PERF_RECORD_MISC_USER};

		if (!parse_mapping(line, &mapping))
			continue;

		bool is_code = mapping.protection & PROT_EXEC;

		if (is_code)
			mapping.build_id = mapping.inode ? find_build_id(scan, &mapping)
							 : build_id_of_mapping(&mapping);
		mapping.tid = pid;
		if (is_code || scan->data_mappings)
			encode_mmap2(out, scan->first, &mapping);
	}
	return true;
}

void synthesize_from_proc(struct task_scan *scan, int pid, struct buffer *out)
{
	struct buffer text = {0};
	number_set tids = {0};

	put_thread(scan, pid, pid, &text, out);

	bool mapped = put_mappings(scan, pid, pid, &text, out);

	procfs_threads(pid, &tids);
	vector_for_each(tid, &tids) {
		if (*tid == pid)
			continue;
		put_thread(scan, pid, *tid, &text, out);
		mapped = mapped || put_mappings(scan, pid, *tid, &text, out);
	}
	vector_free(&tids);
	buffer_free(&text);
}

void task_scan_reset(struct task_scan *scan)
{
	intern_free(&scan->files);
	vector_free(&scan->ids);
}

struct cgroup_walk {
	const struct event *first;
	size_t root_length;
	struct buffer *out;
};

static void put_cgroup(void *context, const char *directory)
{
	const struct cgroup_walk *walk = context;
	const char *path = directory + walk->root_length;
	struct stat status;

	if (stat(directory, &status) != 0)
		return;

	size_t start = encode_begin(walk->out, PERF_RECORD_CGROUP, 0);

	buffer_put_u64(walk->out, status.st_ino); /* a cgroup's id is its inode number */
	encode_string(walk->out, *path ? path : "/");
	encode_trailer(walk->out, walk->first, NULL);
	encode_end(walk->out, start);
}

void synthesize_cgroups(const struct event *first, struct buffer *out)
{
	char *root = procfs_cgroup_root();

	if (root)
		procfs_walk_cgroups(root, put_cgroup,
				    &(struct cgroup_walk){first, strlen(root), out});
	free(root);
}
