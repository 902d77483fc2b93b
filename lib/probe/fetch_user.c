/* The user's fetch arguments: the kernel's syntax, with $argN and full register names added. */
#include <ctype.h>

#include "base/diag.h"
#include "probe/fetch.h"

#if defined(__x86_64__)
#define HOST_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
#else
#define HOST_MACHINE EM_NONE
#endif

#define WORD_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Where the calling convention puts a function's integer or pointer argument; or NULL. */
static const char *function_argument(const struct fetch_context *context, unsigned long number)
{
	static const char *const x86_64[] = {"%di", "%si", "%dx", "%cx", "%r8", "%r9"};

	switch (context->file->machine) {
	case EM_X86_64: /* the return address comes first on the stack */
		return number <= 6 ? x86_64[number - 1]
				   : arena_format(context->arena, "$stack%lu", number - 6);
	case EM_AARCH64:
		return number <= 8 ? arena_format(context->arena, "%%x%lu", number - 1)
				   : arena_format(context->arena, "$stack%lu", number - 9);
	default:
		return NULL;
	}
}

/* Sets the source, which is NULL for a marker's argument that is out of reach at this site. */
static bool find_argument(const struct fetch_context *context, unsigned long number,
			  struct fetch *argument)
{
	const char *problem = NULL;

	if (!number)
		problem = "arguments count from 1";
	else if (context->sdt_arguments && number > context->sdt_arguments->count)
		problem = "the marker has fewer arguments; --list sdt:PATH shows them";
	else if (context->sdt_arguments)
		*argument = context->sdt_arguments->items[number - 1];
	else if (!context->at_entry)
		problem = "arguments are only known at the function's entry; put a uprobe there";
	else if (probed_file_is_go(context->file) ||
		 !(argument->source = function_argument(context, number)))
		problem = "this file's calling convention is not known; name a register";
	if (problem)
		diag_fail("%s: $arg%lu: %s", context->event, number, problem);
	return !problem;
}

static bool is_argument(const char *text)
{
	return !strncmp(text, "$arg", 4) && isdigit((unsigned char)text[4]);
}

/* Rewrites the innermost operand of a source such as +8(+0($arg1)). */
static bool translate(const struct fetch_context *context, struct fetch *fetch)
{
	const char *source = fetch->source, *start = source + strcspn(source, "$%");
	struct fetch inner = {0};

	if (!*start || fetch_is_constant(fetch))
		return true;

	const char *end = start + 1 + strspn(start + 1, WORD_LETTERS);

	if (*start == '%') {
		const char *name = fetch_register(
			context->arena, context->file ? context->file->machine : HOST_MACHINE,
			span_of(start + 1, (size_t)(end - start - 1)));

		if (!name)
			return true;
		inner.source = arena_format(context->arena, "%%%s", name);
	} else if (!context->file || !is_argument(start)) {
		return true;
	} else if (!find_argument(context, strtoul(start + 4, NULL, 10), &inner)) {
		return false;
	}
	if (!fetch->type && start == source)
		fetch->type = inner.type;
	fetch->source = inner.source
				? arena_format(context->arena, "%.*s%s%s", (int)(start - source),
					       source, inner.source, end)
				: NULL;
	return true;
}

static struct fetch split(struct arena *arena, const char *word)
{
	size_t name_size = strspn(word, WORD_LETTERS);
	struct fetch fetch = {0};

	if (word[name_size] == '=') {
		fetch.name = arena_text(arena, word, name_size);
		word += name_size + 1;
	}

	const char *colon = strchrnul(word, ':');
	bool lacks_dollar = !strncmp(word, "retval", 6) ||
			    (!strncmp(word, "arg", 3) && isdigit((unsigned char)word[3]));

	fetch.type = *colon ? colon + 1 : NULL;
	fetch.source =
		arena_format(arena, "%s%.*s", lacks_dollar ? "$" : "", (int)(colon - word), word);
	return fetch;
}

/* Users write $arg1:string for a pointer to text, where the kernel wants +0($arg1):string. */
static bool points_to_string(const struct fetch *fetch)
{
	return fetch->type && (!strcmp(fetch->type, "string") || !strcmp(fetch->type, "ustring")) &&
	       (fetch->source[0] == '%' ||
		(fetch->source[0] == '$' && strcmp(fetch->source, "$comm")));
}

static struct fetch *find_named(const fetch_list *list, const char *name)
{
	vector_for_each(fetch, list) {
		if (!strcmp(fetch->name, name))
			return fetch;
	}
	return NULL;
}

static const char *default_name(struct arena *arena, const char *source, const fetch_list *list)
{
	const char *name;
	size_t number = list->count;

	if (*source == '$')
		return source + 1;
	do
		name = arena_format(arena, "arg%zu", ++number);
	while (find_named(list, name));
	return name;
}

bool fetch_from_user(const struct fetch_context *context, const char *word, fetch_list *list)
{
	struct fetch fetch = split(context->arena, word);

	if (!*fetch.source || !strchr("%$@+-\\", *fetch.source) || strchr(word, '#')) {
		diag_fail("%s: cannot fetch %s; write [NAME=]SOURCE[:TYPE] with a source such as "
			  "$arg1, $retval, %%REGISTER or +8($arg1), not a variable's name",
			  context->event, word);
		return false;
	}
	fetch.name = fetch.name ?: default_name(context->arena, fetch.source, list);
	if (points_to_string(&fetch))
		fetch.source = arena_format(context->arena, "+0(%s)", fetch.source);
	if (!translate(context, &fetch))
		return false;

	struct fetch *earlier = find_named(list, fetch.name);

	if (earlier && !context->sdt_arguments) {
		diag_fail("%s: two arguments are called %s; name each, as NAME=SOURCE",
			  context->event, fetch.name);
		return false;
	}
	if (earlier)
		*earlier = fetch;
	else
		vector_push(list, fetch);
	return true;
}
