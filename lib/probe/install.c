/* Turns probes into tracepoints. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/suggest.h"
#include "base/text.h"
#include "elf/kallsyms_line.h"
#include "probe/probe.h"
#include "sys/fs.h"

/* Without room for this many calls in progress, the kernel would skip returns in silence. */
#define KRETPROBE_VERB "r4096"

struct installer {
	struct probes *probes;
	const char *event; /* for messages */
	struct probe *probe;
	struct probe_group *group;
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

void probe_warn_of_unreachable(const struct probe *probe, const char *event)
{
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
			event, sites, probe->sites.count, name);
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

void probe_unify_fields(struct probe *probe, bool single_tracepoint)
{
	unify_constants(probe);
	if (single_tracepoint)
		keep_common_fields(probe);
}

static void report_unknown_kernel_function(const struct installer *installer, const char *place)
{
	struct suggestions suggestions = {
		.wanted = arena_text(installer->probes->arena, place, strcspn(place, "+"))};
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
	suggest_report(&suggestions, installer->event, "the kernel has no such function",
		       "it may be inlined, or in a module that is not loaded; see /proc/kallsyms");
	free(symbols);
}

static void explain(const struct installer *installer, const struct probe_site *site, int error)
{
	const char *event = installer->event;
	char *logged = probe_group_last_error(installer->group, installer->probes->tracefs->root);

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
		 (!logged || strstr(logged, "register probe")))
		diag_fail(
			"%s: the kernel does not allow a probe there, as the code is untraceable or the "
			"place is wrong for this kind of probe; try the entry of a caller",
			event);
	else if (logged)
		diag_fail(
			"%s: the kernel rejects the probe: %s; perfpipe-events(7) gives the syntax",
			event, logged);
	else
		diag_fail("%s: the kernel rejects the probe: %s", event, strerror(error));
	free(logged);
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
	diag_verbose("%s: probing %s", installer->event, buffer_string(&definition));

	bool defined =
		probe_group_define(installer->group, verb, event, buffer_string(&definition));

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

static bool define_tracepoint(const struct installer *installer,
			      struct probe_tracepoint *tracepoint)
{
	struct probes *probes = installer->probes;
	const struct probe_site *model = first_uninstalled(installer->probe);
	const char *name = installer->probe->name;

	for (unsigned number = 1; probe_group_has(installer->group, name); number++)
		name = arena_format(probes->arena, "%s_%u", installer->probe->name, number);
	vector_for_each(site, &installer->probe->sites) {
		if (site->installed || !has_fields_of(site, model) || !has_fields_of(model, site))
			continue;
		if (!define_site(installer, name, site))
			return false;
		site->installed = true;
	}
	tracepoint->system = installer->group->name;
	tracepoint->name = name;
	if (tracefs_event_id(probes->tracefs, tracepoint->system, name, &tracepoint->id))
		return true;
	tracefs_explain(probes->tracefs, installer->event, errno);
	return false;
}

static bool open_group(const struct installer *installer)
{
	struct tracefs *tracefs = installer->probes->tracefs;
	const char *event = installer->event;
	bool in_kernel = !installer->probe->path;

	if (tracefs_root(tracefs) >= 0 &&
	    probe_group_open(installer->group, tracefs->root,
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

/* The kernel's syntax has no quoting. */
static bool needs_quoting(const char *path)
{
	for (const unsigned char *letter = (const unsigned char *)path; *letter; letter++) {
		if (*letter <= ' ' || *letter > '~' || strchr("#(%", *letter))
			return true;
	}
	return false;
}

bool probe_install_next(struct probes *probes, struct probe *probe, const char *event,
			struct probe_tracepoint *tracepoint)
{
	struct installer installer = {probes, event, probe,
				      probe->path ? &probes->uprobes : &probes->kprobes,
				      probe->path};
	int fd = -1;

	if (probe->path && needs_quoting(probe->path)) {
		fd = open(probe->path, O_PATH | O_CLOEXEC);
		installer.path = arena_format(probes->arena, "/proc/self/fd/%d", fd);
	}

	bool installed = open_group(&installer) && define_tracepoint(&installer, tracepoint);

	if (fd >= 0)
		(void)close(fd);
	return installed;
}

bool probe_is_installed(const struct probe *probe)
{
	return !first_uninstalled(probe);
}

void probes_remove_stale(struct probes *probes)
{
	static bool done;

	if (probes->all.count)
		(void)tracefs_root(probes->tracefs);
	if (!done && tracefs_root_if_harmless(probes->tracefs) >= 0) {
		probe_group_remove_stale(probes->tracefs->root);
		done = true;
	}
}

void probes_free(struct probes *probes)
{
	probe_group_close(&probes->uprobes);
	probe_group_close(&probes->kprobes);
	vector_for_each(probe, &probes->all) {
		vector_for_each(site, &(*probe)->sites)
			vector_free(&site->fetches);
		vector_free(&(*probe)->sites);
	}
	vector_free(&probes->all);
}
