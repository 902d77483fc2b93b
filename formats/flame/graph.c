#include "formats/flame/graph.h"

#include "base/date.h"
#include "base/text.h"

#define MOST_LISTED 4
#define SEPARATOR " \u00b7 "

const struct frame_style frame_styles[] = {
	[FRAME_USER] = {"user", 14, 34, 92, 68},
	[FRAME_KERNEL] = {"kernel", 196, 22, 70, 70},
	[FRAME_INLINED] = {"inlined", 30, 20, 88, 81},
	[FRAME_UNKNOWN] = {"unknown", 30, 0, 8, 76},
	[FRAME_THREAD] = {"thread", 220, 0, 22, 83},
	[FRAME_CUT] = {"cut stack", 350, 0, 80, 78},
	[FRAME_RUNNABLE] = {"runnable", 130, 0, 55, 70},
	[FRAME_BLOCKED] = {"blocked", 255, 0, 75, 80},
};
const size_t frame_style_count = ARRAY_SIZE(frame_styles);

struct consumer *flame_collector_create(struct session *session, struct output *output,
					const struct format_options *options,
					void (*write)(struct output *, const struct profile *,
						      void *))
{
	const struct collector_options collect = {
		.profile.locations.join_clones = options->baseline.count,
		/* Addresses differ between builds, so they cannot be compared. */
		.profile.locations.split_unknown = !options->baseline.count,
		.baseline = options->baseline,
		.write = write,
		.context = (void *)options,
	};

	return collector_create(session, output, &collect);
}

/* Whether most threads have new names. If so, every frame under them would count as new. */
static bool threads_were_renamed(const struct profile_event *event,
				 const struct profile_event *baseline)
{
	struct map old_names = {0};
	uint64_t period = 0;

	for (size_t i = 0; i < baseline->weights.count; i++)
		map_put_number(&old_names, stack_at(baseline, i)->origin, true);
	for (size_t i = 0; i < event->weights.count; i++) {
		if (!map_get_number(&old_names, stack_at(event, i)->origin))
			period += event->weights.items[i].period;
	}
	map_free(&old_names);
	return period > event->sum.period / 2;
}

struct flame_graph flame_graph_fold(const struct profile *profile, const struct frame_names *names,
				    const struct profile_event *event)
{
	struct flame_graph graph = {.event = event,
				    .baseline = profile_baseline_of(profile, event)};

	graph.stacks.without_threads =
		graph.baseline && threads_were_renamed(event, graph.baseline);
	fold_stacks(&graph.stacks, profile, names, event, graph.baseline);
	return graph;
}

static void put_list(struct buffer *out, const char *opening, const struct intern *items)
{
	size_t count = items->keys.count;

	for (uint32_t i = 0; i < min_u64(count, MOST_LISTED); i++)
		text_format(out, "%s%s%s",
			    i           ? ", "
			    : out->size ? SEPARATOR
					: "",
			    i ? "" : opening, intern_text(items, i));
	if (count > MOST_LISTED)
		text_format(out, " and %zu more", count - MOST_LISTED);
}

void flame_put_about(struct buffer *out, const struct profile *profile)
{
	const struct locations *locations = &profile->locations;
	char first[DATE_TEXT_SIZE], last[DATE_TEXT_SIZE];
	struct intern labels = {0};

	put_list(out, "", &profile->commands);
	put_list(out, "on ", &profile->hosts);
	if (profile->span.first)
		text_format(out, "%s%s to %s", out->size ? SEPARATOR : "",
			    date_text(profile->span.first, 0, first),
			    date_text(profile->span.last, 0, last));
	for (uint32_t set = 0; set < locations->label_sets.keys.count; set++) {
		size_t count;
		const struct profile_label *label = label_set_at(locations, set, &count);

		for (; count--; label++) {
			char *text = string_format("%s=%s", string_at(locations, label->key),
						   string_at(locations, label->value));

			(void)intern_add(&labels, span_of_string(text));
			free(text);
		}
	}
	put_list(out, "", &labels);
	intern_free(&labels);
}

void flame_put_damage(struct buffer *out, const struct profile *profile)
{
	if (profile->incomplete_streams == 1)
		buffer_put_string(out,
				  "A recording was cut short or damaged, so samples are missing.");
	else if (profile->incomplete_streams)
		text_format(out, "%u recordings were cut short or damaged, so samples are missing.",
			    profile->incomplete_streams);
}
