#include "formats/report/live.h"

#include <limits.h>
#include <math.h>
#include <unistd.h>

#include "base/io.h"
#include "formats/report/terminal.h"

#define HALF_LIFE_NS (5 * NS_PER_SECOND)
#define HEADING_LINES 4 /* at most, with the gap after a table */
#define DEFAULT_ROWS 20

struct decayed {
	uint64_t seen; /* the stack's period at the last redraw */
	double recent;
};

struct history {
	VECTOR(struct decayed) stacks;
	uint64_t samples;
};

struct live {
	struct output *output;
	struct report_options options;
	uint64_t delay_ns, next_redraw;
	bool on_terminal;
	struct map histories; /* by event */
	struct buffer text;
};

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

/* A shallow copy of the event, with decayed weights. Without new samples, nothing decays. */
static struct profile_event *decayed_copy(struct live *live, const struct profile_event *event)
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
		struct decayed *decayed = &history->stacks.items[i];

		decayed->recent = decayed->recent * kept + (double)(weight.period - decayed->seen);
		decayed->seen = weight.period;
		weight.period = (uint64_t)fmin(round(decayed->recent), 0x1p63);
		vector_push(&copy->weights, weight);
		copy->sum.period += weight.period;
	}
	return copy;
}

static void draw(struct live *live, const struct profile *profile, struct report_options options,
		 bool is_last)
{
	live->text.size = 0;
	if (live->on_terminal) {
		size_t each =
			(terminal_height(live->output) + 1) / max_u64(profile->events.count, 1);
		size_t rows = max_u64(each, HEADING_LINES + 1) - HEADING_LINES;

		options.top = options.top ? min_u64(options.top, rows) : rows;
		report_put(&live->text, profile, &options);
		terminal_draw(live->output, buffer_string(&live->text), is_last);
	} else {
		report_put(&live->output->buffer, profile, &options);
	}
}

static void draw_recent(struct live *live, const struct profile *profile)
{
	struct profile recent = *profile;
	struct report_options options = live->options;

	options.view_options.hide_samples = true;
	options.top = options.top || live->on_terminal ? options.top : DEFAULT_ROWS;
	recent.events = (profile_events){0};
	vector_for_each(event, &profile->events)
		vector_push(&recent.events, decayed_copy(live, *event));
	draw(live, &recent, options, false);
	if (!live->on_terminal && options.style != REPORT_JSON)
		buffer_put_byte(&live->output->buffer, '\n');
	output_flush(live->output);
	vector_for_each(copy, &recent.events) {
		vector_free(&(*copy)->weights);
		free(*copy);
	}
	vector_free(&recent.events);
}

static int redraw_if_due(struct collector *collector, void *context)
{
	struct live *live = context;
	uint64_t now = monotonic_ns();

	if (now >= live->next_redraw) {
		draw_recent(live, collector_profile(collector));
		now = monotonic_ns();
		live->next_redraw = now + live->delay_ns;
	}
	return (int)min_u64((live->next_redraw - now) / NS_PER_MS + 1, INT_MAX);
}

static void draw_final(struct output *output, const struct profile *profile, void *context)
{
	struct live *live = context;

	(void)output;
	if (report_check(profile, &live->options))
		draw(live, profile, live->options, true);
}

void live_enable(struct collector_options *collect, struct output *output,
		 const struct report_options *options, uint64_t delay_ns)
{
	static struct live live;

	live = (struct live){.output = output,
			     .options = *options,
			     .delay_ns = delay_ns,
			     .next_redraw = monotonic_ns() + min_u64(delay_ns, NS_PER_SECOND / 4),
			     .on_terminal = options->style == REPORT_TEXT && isatty(output->fd)};
	collect->write = draw_final;
	collect->tick = redraw_if_due;
	collect->context = &live;
}
