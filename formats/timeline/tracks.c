#include "formats/timeline/tracks.h"

/* Linux's ids stay below 2^22, which leaves room in each range for made-up ones. */
#define IDS_PER_STREAM 10000000
#define RECORDING_PID 5000000
#define CPUS_PID 6000000
#define UNKNOWN_PID 9000000

void timeline_put_time(struct timeline *timeline, const char *key, uint64_t nanoseconds)
{
	json_unsigned(timeline->out, key, nanoseconds / 1000);
	buffer_put_byte(timeline->out, '.');
	text_decimal_zeros(timeline->out, nanoseconds % 1000, 3);
}

void timeline_open(struct timeline *timeline, char phase, struct track track, uint64_t time)
{
	struct buffer *out = timeline->out;

	if (timeline->has_events)
		buffer_put_byte(out, ',');
	timeline->has_events = true;
	buffer_put_string(out, "\n{\"ph\":\"");
	buffer_put_byte(out, (uint8_t)phase);
	buffer_put_byte(out, '"');
	json_signed(out, "pid", track.pid);
	json_signed(out, "tid", track.tid);
	timeline_put_time(timeline, "ts", time);
}

static void put_metadata(struct timeline *timeline, struct track track, const char *kind,
			 const char *key, const char *text)
{
	timeline_open(timeline, 'M', track, 0);
	json_string(timeline->out, "name", kind);
	text_format(timeline->out, ",\"args\":{\"%s\":", key);
	text_json(timeline->out, span_of_string(text));
	buffer_put_byte(timeline->out, '}');
	timeline_close(timeline);
}

static void name_process(struct timeline *timeline, int64_t pid, const char *name)
{
	const char *host = timeline->session->header->hostname;

	put_metadata(timeline, (struct track){pid, pid}, "process_name", "name", name);
	if (host)
		put_metadata(timeline, (struct track){pid, pid}, "process_labels", "labels", host);
}

static int64_t stream_id(const struct timeline *timeline, int64_t id)
{
	return (int64_t)(timeline->session->stream_number - 1) * IDS_PER_STREAM +
	       (id < 0 ? UNKNOWN_PID : id);
}

struct track timeline_thread_track(struct timeline *timeline, const struct thread *thread)
{
	struct track track = {stream_id(timeline, thread->pid), stream_id(timeline, thread->tid)};
	struct named_thread *slot = &timeline->threads[(uint32_t)thread->tid % NAMED_SLOTS];

	if (likely(slot->comm_version == thread->comm_version + 1 && slot->track.tid == track.tid &&
		   slot->track.pid == track.pid))
		return track;
	*slot = (struct named_thread){track, thread->comm_version + 1};

	const struct thread *leader = machine_find_thread(timeline->session->machine, thread->pid);

	if (leader && (leader->named || leader == thread))
		name_process(timeline, track.pid, leader->comm);
	put_metadata(timeline, track, "thread_name", "name", thread->comm);
	return track;
}

static bool is_new_group(struct timeline *timeline, int64_t id)
{
	if (likely(map_get_number(&timeline->groups, (uint64_t)id)))
		return false;
	map_put_number(&timeline->groups, (uint64_t)id, true);
	return true;
}

struct track timeline_cpu_track(struct timeline *timeline, int32_t cpu)
{
	int64_t pid = stream_id(timeline, CPUS_PID);
	struct track track = {pid, pid + 1 + cpu};

	if (is_new_group(timeline, track.tid)) {
		char *name = string_format("CPU %d", cpu);

		if (is_new_group(timeline, pid))
			name_process(timeline, pid, "CPUs");
		put_metadata(timeline, track, "thread_name", "name", name);
		free(name);
	}
	return track;
}

struct track timeline_recording_track(struct timeline *timeline)
{
	int64_t pid = stream_id(timeline, RECORDING_PID);

	if (is_new_group(timeline, pid))
		name_process(timeline, pid, "Recording");
	return (struct track){pid, pid};
}

void timeline_counter(struct timeline *timeline, const char *name, uint64_t time, uint64_t value)
{
	timeline_open(timeline, 'C', timeline_recording_track(timeline), time);
	json_string(timeline->out, "name", name);
	buffer_put_string(timeline->out, ",\"args\":{\"value\":");
	text_decimal(timeline->out, value, 0);
	buffer_put_byte(timeline->out, '}');
	timeline_close(timeline);
}
