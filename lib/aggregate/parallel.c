#include "aggregate/parallel.h"

#include <sys/stat.h>

#include "aggregate/profile_merge.h"
#include "base/workers.h"
#include "sym/object_store.h"

struct part {
	struct job job;
	char *const *paths;
	size_t path_count;
	struct object_store store;
	struct session_options session_options;
	struct reader *reader;
	struct session *session;
	struct profile *profile;
	struct held_messages messages;
	_Atomic bool is_dropped;
};

static bool depends_on_earlier_parts(const struct part *part)
{
	bool has_readings = false;

	vector_for_each(event, &part->profile->events)
		has_readings |= (*event)->has_readings;
	return has_readings || part->messages.has_fault || part->store.objects.count ||
	       part->store.kallsyms_files.count;
}

static int stop_if_dropped(struct collector *collector, void *context)
{
	struct part *part = context;

	(void)collector;
	if (part->is_dropped || depends_on_earlier_parts(part))
		session_stop(part->session);
	return -1;
}

static void read_part(void *context, struct job *job, unsigned thread)
{
	struct part *part = container_of(job, struct part, job);
	struct collector_options options = *(const struct collector_options *)context;

	(void)thread;
	options.tick = stop_if_dropped;
	options.context = part;
	diag_hold(&part->messages);
	part->session_options.names.store = &part->store;
	part->profile = profile_create(&options.profile);
	part->reader = reader_create(part->paths, part->path_count);
	part->session = session_create(part->reader, &part->session_options);

	struct consumer *consumer = collector_create_for(part->session, &options, part->profile);

	session_read(part->session, consumer);
	consumer->finish(consumer);
	diag_hold(NULL);
}

static void free_part(struct part *part)
{
	session_destroy(part->session);
	reader_destroy(part->reader);
	object_store_free(&part->store);
	profile_destroy(part->profile);
	buffer_free(&part->messages.text);
}

/* Saves starting threads that would only open large binaries and then be dropped. */
static bool has_embedded_names(char *const *path)
{
	bool was_muted = diag_mute(true), found = false;
	struct reader *reader = reader_create(path, 1);
	struct record record;
	struct span note;

	if (reader_next_stream(reader)) {
		while (!found && reader_next(reader, &record) && record.type != PERF_RECORD_SAMPLE)
			found = record_note(&record, NOTE_SYMBOLS, &note);
	}
	reader_destroy(reader);
	(void)diag_mute(was_muted);
	return found;
}

/* The number of parts, or 0 if an input could not be read a second time. */
static size_t divide(const strlist *paths, struct part *parts, size_t most)
{
	VECTOR(uint64_t) middles = {0}; /* of each file, in the bytes of them all */
	uint64_t total = 0;
	size_t count = 0;
	struct stat status;

	vector_for_each(path, paths) {
		if (!strcmp(*path, "-") || stat(*path, &status) != 0 || !S_ISREG(status.st_mode))
			break;
		vector_push(&middles, total + (uint64_t)status.st_size / 2);
		total += (uint64_t)status.st_size;
	}
	for (size_t i = 0; middles.count == paths->count && i < paths->count; i++) {
		if (!count || (count < most && middles.items[i] >= total / most * count))
			parts[count++].paths = paths->items + i;
		parts[count - 1].path_count++;
	}
	vector_free(&middles);
	return count;
}

static void read_parts(struct session *session, const struct collector_options *options,
		       struct profile *profile, struct part *parts, size_t count)
{
	struct workers *workers = workers_create((unsigned)count, read_part, (void *)options);

	for (size_t i = 0; i < count; i++) {
		parts[i].session_options = *session->options;
		workers_submit(workers, &parts[i].job);
	}
	for (struct part *part = parts; workers_take(workers, true); part++) {
		if (part->is_dropped || depends_on_earlier_parts(part)) {
			for (struct part *later = part; later < parts + count; later++)
				later->is_dropped = true;
		} else {
			diag_release(&part->messages);
			profile_merge(profile, session->stream_number, part->profile);
			session_merge(session, part->session);
			reader_skip_inputs(session->reader, part->path_count);
		}
		free_part(part);
	}
	workers_destroy(workers);
}

void collect_in_parallel(struct session *session, const struct collector_options *options,
			 struct profile *profile)
{
	/* With -v, a message may be given only for the first stream that it applies to. */
	if (options->threads < 2 || options->tick || options->baseline.count ||
	    !profile_can_merge(&profile->options) || user_gave_files(&session->options->names) ||
	    diag_verbosity() >= VERBOSITY_VERBOSE)
		return;

	struct part *parts = memory_zeroed(options->threads, sizeof(*parts));
	strlist paths = reader_list_inputs(session->reader);
	size_t count = divide(&paths, parts, options->threads);

	if (count > 1 && has_embedded_names(paths.items))
		read_parts(session, options, profile, parts, count);
	strlist_free(&paths);
	free(parts);
}
