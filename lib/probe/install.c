/*
 * Turns probes into tracepoints.
 *
 * The kernel lets sites share an event only if their fields agree in name and type, which the sites
 * of one marker need not. Those that differ get further events of the same name. Where there can
 * be only one event, for a count or in a group, it has the fields that all sites have in common.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/suggest.h"
#include "base/text.h"
#include "elf/kallsyms_line.h"
#include "probe/probe.h"

/* Without room for this many calls in progress, the kernel would skip returns in silence. */
#define KRETPROBE_VERB "r4096"

struct installer {
	struct event_sources *sources;
	struct evsel *evsel;
	struct probe *probe;
	struct probe_group *lease;
	const char *path; /* as the kernel is to see it */
};

static struct fetch *field_of(const struct probe_site *site, const char *name)
{
	vector_for_each(fetch, &site->fetches) {
		if (fetch->source && !strcmp(fetch->name, name))
			return fetch;
	}
	return NULL;
}

static bool same_field(const struct fetch *a, const struct fetch *b)
{
	return b && !strcmp(a->type ?: "", b->type ?: "");
}

static bool has_fields_of(const struct probe_site *site, const struct probe_site *model)
{
	vector_for_each(fetch, &model->fetches) {
		if (fetch->source && !same_field(fetch, field_of(site, fetch->name)))
			return false;
	}
	return true;
}

static bool is_small_constant(const struct fetch *fetch)
{
	return fetch_is_constant(fetch) && strtoull(fetch->source + 1, NULL, 0) <= INT8_MAX;
}

/* A literal such as 0 is an int to the compiler, where the other sites may pass a long. */
static void unify_constants(struct probe *probe)
{
	vector_for_each(site, &probe->sites) {
		vector_for_each(fetch, &site->fetches) {
			if (!is_small_constant(fetch))
				continue;
			vector_for_each(other_site, &probe->sites) {
				const struct fetch *other = field_of(other_site, fetch->name);

				if (other && !is_small_constant(other))
					fetch->type = other->type;
			}
		}
	}
}

static void warn_of_unreachable(const struct evsel *evsel)
{
	const struct probe *probe = evsel->config->probe;
	const char *name = NULL;
	size_t sites = 0;

	vector_for_each(site, &probe->sites) {
		bool lacks = false;

		vector_for_each(fetch, &site->fetches) {
			name = name || fetch->source ? name : fetch->name;
			lacks |= !fetch->source;
		}
		sites += lacks;
	}
	if (name)
		diag_warn(
			"%s: at %zu of %zu sites, arguments such as %s are where the kernel cannot "
			"fetch them, and are left out",
			evsel->name, sites, probe->sites.count, name);
}

static void keep_common_fields(struct probe *probe)
{
	vector_for_each(site, &probe->sites) {
		vector_for_each(fetch, &site->fetches) {
			vector_for_each(other, &probe->sites) {
				if (!same_field(fetch, field_of(other, fetch->name)))
					fetch->source = NULL;
			}
		}
	}
}

static void report_unknown_kernel_function(const struct installer *installer, const char *place)
{
	struct suggestions suggestions = {
		.wanted = sources_keep(installer->sources, place, strcspn(place, "+"))};
	char *symbols = fs_text(AT_FDCWD, RUNNING_KALLSYMS), *rest = symbols;

	for (char *text; (text = strsep(&rest, "\n"));) {
		struct kallsyms_line line;

		if (!kallsyms_parse_line(text, &line) || !kallsyms_type_is_code(line.type))
			continue;

		char *name = memory_copy(line.name);

		if (strncmp(name, "__pfx_", 6))
			suggest_add(&suggestions, name);
		free(name);
	}
	suggest_report(&suggestions, installer->evsel->name, "the kernel has no such function",
		       "it may be inlined, or in a module that is not loaded; see /proc/kallsyms");
	free(symbols);
}

static void explain(const struct installer *installer, const struct probe_site *site, int error)
{
	const char *event = installer->evsel->name;
	char *complaint =
		probe_group_last_error(installer->lease, installer->sources->tracefs.root);

	if (error == ENOENT && !installer->path)
		report_unknown_kernel_function(installer, site->place);
	else if (error == EADDRNOTAVAIL)
		diag_fail("%s: several kernel functions have this name; "
			  "give the address of one, from /proc/kallsyms",
			  event);
	else if (error == EEXIST && site != installer->probe->sites.items)
		diag_fail(
			"%s: this kernel cannot join several sites in one event; that needs Linux 5.4",
			event);
	else if (error == EINVAL && !installer->path &&
		 (!complaint || strstr(complaint, "register probe")))
		diag_fail(
			"%s: the kernel does not allow a probe there, as the code is untraceable or the "
			"place is wrong for this kind of probe; try the entry of a caller",
			event);
	else if (complaint)
		diag_fail(
			"%s: the kernel rejects the probe: %s; perfpipe-events(7) gives the syntax",
			event, complaint);
	else
		diag_fail("%s: the kernel rejects the probe: %s", event, strerror(error));
	free(complaint);
}

static bool define_site(const struct installer *installer, const char *event,
			const struct probe_site *site)
{
	const char *verb = !installer->probe->on_return ? "p"
			   : installer->path            ? "r"
							: KRETPROBE_VERB;
	struct buffer definition = {0};

	text_format(&definition, "%s%s", installer->path ?: "", site->place);
	vector_for_each(fetch, &site->fetches) {
		if (fetch->source)
			text_format(&definition, " %s=%s%s%s", fetch->name, fetch->source,
				    fetch->type ? ":" : "", fetch->type ?: "");
	}
	diag_verbose("%s: probing %s", installer->evsel->name, buffer_string(&definition));

	bool defined =
		probe_group_define(installer->lease, verb, event, buffer_string(&definition));

	if (!defined)
		explain(installer, site, errno);
	buffer_free(&definition);
	return defined;
}

static struct probe_site *first_uninstalled(const struct probe *probe)
{
	vector_for_each(site, &probe->sites) {
		if (!site->installed)
			return site;
	}
	return NULL;
}

/* Makes the request an event of the first site that has none yet, and of all sites like it. */
static bool define_event(const struct installer *installer)
{
	struct event_sources *sources = installer->sources;
	struct evsel *evsel = installer->evsel;
	const struct probe_site *model = first_uninstalled(installer->probe);
	const char *event = installer->probe->event;
	uint64_t id;

	for (unsigned number = 1; probe_group_has(installer->lease, event); number++)
		event = sources_format(sources, "%s_%u", installer->probe->event, number);
	vector_for_each(site, &installer->probe->sites) {
		if (site->installed || !has_fields_of(site, model) || !has_fields_of(model, site))
			continue;
		if (!define_site(installer, event, site))
			return false;
		site->installed = true;
	}
	evsel->config->system = installer->lease->group;
	evsel->config->name = event;
	if (!tracefs_event_id(&sources->tracefs, installer->lease->group, event, &id)) {
		tracefs_explain(&sources->tracefs, evsel->name, errno);
		return false;
	}
	evsel->attr.config = id;
	return true;
}

static bool take_lease(const struct installer *installer)
{
	struct tracefs *tracefs = &installer->sources->tracefs;
	const char *event = installer->evsel->name;
	bool in_kernel = !installer->probe->path;

	if (tracefs_root(tracefs) >= 0 &&
	    probe_group_open(installer->lease, tracefs->root,
			     in_kernel ? KPROBE_CONTROL : UPROBE_CONTROL))
		return true;
	if (tracefs->root >= 0 && errno == ENOENT)
		diag_fail(
			"%s: this kernel was built without %s; use a tracepoint, or a kernel with %s",
			event, in_kernel ? "kprobes" : "uprobes",
			in_kernel ? "CONFIG_KPROBE_EVENTS" : "CONFIG_UPROBE_EVENTS");
	else if (tracefs->root >= 0 && errno == EACCES)
		diag_fail("%s: no permission to create probes in tracefs; run as root", event);
	else
		tracefs_explain(tracefs, event, errno);
	return false;
}

static bool install_event(struct evlist *list, size_t index)
{
	struct evsel *evsel = &list->evsels.items[index];
	struct event_sources *sources = list->sources;
	struct probe *probe = evsel->config->probe;
	struct installer installer = {sources, evsel, probe,
				      probe->path ? &sources->uprobes : &sources->kprobes,
				      probe->path};
	int fd = -1;

	/* The kernel's syntax has no quoting, so an awkward path goes by a descriptor. */
	for (const char *letter = probe->path ?: ""; *letter && fd < 0; letter++) {
		if ((unsigned char)*letter <= ' ' || (unsigned char)*letter > '~' ||
		    strchr("#(%", *letter)) {
			fd = open(probe->path, O_PATH | O_CLOEXEC);
			installer.path = sources_format(sources, "/proc/self/fd/%d", fd);
		}
	}

	bool installed = take_lease(&installer) && define_event(&installer);

	if (fd >= 0)
		(void)close(fd);
	return installed;
}

/* A group that was repeated for each kind of core holds the same probe several times. */
static bool share_event(struct evlist *list, size_t index)
{
	struct evsel *evsel = &list->evsels.items[index];

	for (const struct evsel *other = list->evsels.items; other < evsel; other++) {
		if (other->config->probe == evsel->config->probe) {
			evsel->attr.config = other->attr.config;
			evsel->config->system = other->config->system;
			evsel->config->name = other->config->name;
			return true;
		}
	}
	return false;
}

static bool install(struct evlist *list, size_t index, const struct sampling *sampling)
{
	const struct evsel *evsel = &list->evsels.items[index];
	struct probe *probe = evsel->config->probe;

	/*
	 * The kernel writes to the first writable mapping; the loader protects the alias only
	 * later.
	 */
	if (probe->semaphore_has_alias && !sampling->attaches)
		diag_alert(
			"%s: the kernel misses this semaphore in processes that start from now on, as the "
			"file's layout maps its page twice; attach with -p once the program runs, or "
			"link it with -z separate-loadable-segments",
			evsel->name);
	if (!sampling->counting)
		warn_of_unreachable(evsel);
	unify_constants(probe);
	if (sampling->counting || evsel->leader >= 0)
		keep_common_fields(probe);
	if (!install_event(list, index))
		return false;
	while (first_uninstalled(probe)) {
		(void)evlist_duplicate(list, index);
		if (!install_event(list, list->evsels.count - 1))
			return false;
	}
	return true;
}

bool probes_install(struct evlist *list, const struct sampling *sampling)
{
	static bool swept;
	struct event_sources *sources = evlist_sources(list);
	size_t named = list->evsels.count;

	if (sources->probes.count)
		(void)tracefs_root(&sources->tracefs);
	if (!swept && tracefs_root_if_harmless(&sources->tracefs) >= 0) {
		probe_group_remove_stale(sources->tracefs.root);
		swept = true;
	}
	for (size_t i = 0; i < named; i++) {
		if (list->evsels.items[i].config->probe && !share_event(list, i) &&
		    !install(list, i, sampling))
			return false;
	}
	return true;
}

void probes_free(struct event_sources *sources)
{
	probe_group_close(&sources->uprobes);
	probe_group_close(&sources->kprobes);
	vector_for_each(probe, &sources->probes) {
		vector_for_each(site, &(*probe)->sites)
			vector_free(&site->fetches);
		vector_free(&(*probe)->sites);
	}
	vector_free(&sources->probes);
}
