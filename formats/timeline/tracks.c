#include "formats/timeline/tracks.h"

/* Linux's ids stay below 2^22, which leaves room in each range for made-up ones. */
#define IDS_PER_STREAM 10000000
#define RECORDING_PID 5000000
#define CPUS_PID 6000000
#define UNKNOWN_PID 9000000

void tracks_put_time(struct tracks *tracks, const char *key, uint64_t nanoseconds)
{
	json_unsigned(tracks->out, key, nanoseconds / 1000);
	buffer_put_byte(tracks->out, '.');
	text_decimal_zeros(tracks->out, nanoseconds % 1000, 3);
}

void tracks_begin_event(struct tracks *tracks, char phase, struct track track, uint64_t time)
{
	struct buffer *out = tracks->out;

	if (tracks->has_events)
		buffer_put_byte(out, ',');
	tracks->has_events = true;
	buffer_put_string(out, "\n{\"ph\":\"");
	buffer_put_byte(out, (uint8_t)phase);
	buffer_put_byte(out, '"');
	json_signed(out, "pid", track.pid);
	json_signed(out, "tid", track.tid);
	tracks_put_time(tracks, "ts", time);
}

static void put_metadata(struct tracks *tracks, struct track track, const char *kind,
			 const char *key, const char *text)
{
	tracks_begin_event(tracks, 'M', track, 0);
	json_string(tracks->out, "name", kind);
	text_format(tracks->out, ",\"args\":{\"%s\":", key);
	text_json(tracks->out, span_of_string(text));
	buffer_put_byte(tracks->out, '}');
	tracks_end_event(tracks);
}

static void name_process(struct tracks *tracks, int64_t pid, const char *name)
{
	const char *host = tracks->session->header->hostname;

	put_metadata(tracks, (struct track){pid, pid}, "process_name", "name", name);
	if (host)
		put_metadata(tracks, (struct track){pid, pid}, "process_labels", "labels", host);
}

static int64_t stream_id(const struct tracks *tracks, int64_t id)
{
	return (int64_t)(tracks->session->stream_number - 1) * IDS_PER_STREAM +
	       (id < 0 ? UNKNOWN_PID : id);
}

struct track track_of_thread(struct tracks *tracks, const struct thread *thread)
{
	struct track track = {stream_id(tracks, thread->pid), stream_id(tracks, thread->tid)};
	struct named_thread *slot = &tracks->threads[(uint32_t)thread->tid % NAMED_SLOTS];

	if (likely(slot->comm_version == thread->comm_version + 1 && slot->track.tid == track.tid &&
		   slot->track.pid == track.pid))
		return track;
	*slot = (struct named_thread){track, thread->comm_version + 1};

	const struct thread *leader = machine_find_thread(tracks->session->machine, thread->pid);

	if (leader && (leader->named || leader == thread))
		name_process(tracks, track.pid, leader->comm);
	put_metadata(tracks, track, "thread_name", "name", thread->comm);
	return track;
}

static bool needs_name(struct tracks *tracks, int64_t id)
{
	if (likely(map_get_number(&tracks->named, (uint64_t)id)))
		return false;
	map_put_number(&tracks->named, (uint64_t)id, true);
	return true;
}

struct track track_of_cpu(struct tracks *tracks, int32_t cpu)
{
	int64_t pid = stream_id(tracks, CPUS_PID);
	struct track track = {pid, pid + 1 + cpu};

	if (needs_name(tracks, track.tid)) {
		char *name = string_format("CPU %d", cpu);

		if (needs_name(tracks, pid))
			name_process(tracks, pid, "CPUs");
		put_metadata(tracks, track, "thread_name", "name", name);
		free(name);
	}
	return track;
}

struct track track_of_recording(struct tracks *tracks)
{
	int64_t pid = stream_id(tracks, RECORDING_PID);

	if (needs_name(tracks, pid))
		name_process(tracks, pid, "Recording");
	return (struct track){pid, pid};
}

void tracks_put_counter(struct tracks *tracks, const char *name, uint64_t time, uint64_t value)
{
	tracks_begin_event(tracks, 'C', track_of_recording(tracks), time);
	json_string(tracks->out, "name", name);
	buffer_put_string(tracks->out, ",\"args\":{\"value\":");
	text_decimal(tracks->out, value, 0);
	buffer_put_byte(tracks->out, '}');
	tracks_end_event(tracks);
}
