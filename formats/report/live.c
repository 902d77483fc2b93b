#include "formats/report/live.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "base/io.h"
#include "formats/report/terminal.h"

#define STEPS_BETWEEN_LOOKS 256
#define HALF_LIFE_NS (5 * NS_PER_SECOND)
#define HEADING_LINES 4 /* at most, with the gap after a table */
#define DEFAULT_ROWS 20

struct faded {
	uint64_t seen; /* the stack's period at the last frame */
	double recent;
};

struct history {
	VECTOR(struct faded) stacks;
	uint64_t samples;
};

struct live {
	struct output *output;
	struct session *session;
	struct profile *profile;
	struct collector *collector;
	struct report_options options;
	uint64_t delay_ns, next_frame;
	unsigned steps;
	bool on_terminal;
	struct map histories; /* by event */
	struct buffer frame;
};

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number)
{
	(void)number;
	interrupted = true;
}

static struct history *history_of(struct live *live, const struct profile_event *event)
{
	struct history *history = map_get(&live->histories, (uintptr_t)event);

	if (!history) {
		history = memory_new(struct history);
		map_put(&live->histories, (uintptr_t)event, history);
	}
	vector_extend(&history->stacks, event->weights.count);
	return history;
}

/* A copy of the event that borrows all but its weights. An idle event keeps its shares. */
static struct profile_event *faded_copy(struct live *live, const struct profile_event *event)
{
	struct history *history = history_of(live, event);
	struct profile_event *copy = memory_copy(span_of(event, sizeof(*event)));
	double kept = event->sum.samples == history->samples
			      ? 1
			      : exp2(-(double)live->delay_ns / HALF_LIFE_NS);

	history->samples = event->sum.samples;
	memset(&copy->weights, 0, sizeof(copy->weights));
	copy->sum.period = 0;
	for (size_t i = 0; i < event->weights.count; i++) {
		struct weight weight = event->weights.items[i];
		struct faded *faded = &history->stacks.items[i];

		faded->recent = faded->recent * kept + (double)(weight.period - faded->seen);
		faded->seen = weight.period;
		weight.period = (uint64_t)fmin(round(faded->recent), 0x1p63);
		vector_push(&copy->weights, weight);
		copy->sum.period += weight.period;
	}
	return copy;
}

static void put_frame(struct live *live, const struct profile *profile,
		      struct report_options options, bool is_last)
{
	live->frame.size = 0;
	if (live->on_terminal) {
		size_t each = (screen_height(live->output) + 1) / max_u64(profile->events.count, 1);
		size_t rows = max_u64(each, HEADING_LINES + 1) - HEADING_LINES;

		options.top = options.top ? min_u64(options.top, rows) : rows;
		report_put(&live->frame, profile, &options);
		screen_paint(live->output, buffer_string(&live->frame), is_last);
	} else {
		report_put(&live->output->buffer, profile, &options);
	}
}

static void draw_recent(struct live *live)
{
	struct profile recent = *live->profile;
	struct report_options options = live->options;

	options.view.hide_samples = true;
	options.top = options.top || live->on_terminal ? options.top : DEFAULT_ROWS;
	recent.events = (profile_events){0};
	vector_for_each(event, &live->profile->events)
		vector_push(&recent.events, faded_copy(live, *event));
	put_frame(live, &recent, options, false);
	if (!live->on_terminal && options.style != REPORT_JSON)
		buffer_put_byte(&live->output->buffer, '\n');
	output_flush(live->output);
	vector_for_each(copy, &recent.events) {
		vector_free(&(*copy)->weights);
		free(*copy);
	}
	vector_free(&recent.events);
}

/* Returns the milliseconds until the next frame. */
static int attend(void *context)
{
	struct live *live = context;
	uint64_t now = monotonic_ns();

	if (interrupted || live->output->failed) {
		reader_stop(live->session->reader);
		return -1;
	}
	if (now >= live->next_frame) {
		if (live->session->machine)
			collector_settle(live->collector);
		draw_recent(live);
		now = monotonic_ns();
		live->next_frame = now + live->delay_ns;
	}
	/* A signal that comes just before the wait does not interrupt it, so no wait is long. */
	return (int)min_u64((live->next_frame - now) / NS_PER_MS + 1, 1000);
}

struct live *live_create(struct output *output, struct session *session, struct profile *profile,
			 struct collector *collector, const struct report_options *options,
			 uint64_t delay_ns)
{
	struct live *live = memory_new(struct live);
	/* A second signal has its usual effect. */
	struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = SA_RESETHAND};

	*live = (struct live){.output = output,
			      .session = session,
			      .profile = profile,
			      .collector = collector,
			      .options = *options,
			      .delay_ns = delay_ns,
			      .next_frame = monotonic_ns() + min_u64(delay_ns, NS_PER_SECOND / 4),
			      .on_terminal = options->style == REPORT_TEXT && isatty(output->fd)};
	(void)sigaction(SIGINT, &action, NULL);
	(void)sigaction(SIGTERM, &action, NULL);
	reader_on_idle(session->reader, attend, live);
	return live;
}

void live_tick(struct live *live)
{
	if (++live->steps % STEPS_BETWEEN_LOOKS == 0)
		(void)attend(live);
}

void live_put_final(struct live *live)
{
	put_frame(live, live->profile, live->options, true);
}

void live_destroy(struct live *live)
{
	screen_release_messages();
	map_for_each(slot, &live->histories)
		vector_free(&((struct history *)map_slot_pointer(slot))->stacks);
	map_free_with_values(&live->histories);
	buffer_free(&live->frame);
	free(live);
}
