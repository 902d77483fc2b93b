#include "daemon/config.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/io.h"
#include "base/parse.h"
#include "daemon/ini_file.h"
#include "stream/labels.h"

#define SESSION_PREFIX "session-"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define DEFAULT_ROTATION "1m"
#define A_DURATION parse_duration, "a duration, such as 30s, 5m or 7d"
#define A_SIZE parse_size, "a size, such as 100M or 2G"

enum split_key {
	ROTATE_TIME,
	ROTATE_SIZE,
	KEEP,
	KEEP_SIZE,
	KEEP_AGE,
	EXEC,
	SPLIT_KEY_COUNT
};

static const struct {
	const char *key, *option;
	bool (*parse)(const char *text, uint64_t *number);
	const char *expected;
} split_keys[SPLIT_KEY_COUNT] = {
	[ROTATE_TIME] = {"rotate-time", "--time", A_DURATION},
	[ROTATE_SIZE] = {"rotate-size", "--size", A_SIZE},
	[KEEP] = {"keep", "--keep", parse_number, "a number of pieces"},
	[KEEP_SIZE] = {"keep-size", "--keep-size", A_SIZE},
	[KEEP_AGE] = {"keep-age", "--keep-age", A_DURATION},
	[EXEC] = {"exec", "--exec", NULL, NULL},
};

/* One section as it was written. That of [daemon] holds the defaults. */
struct section {
	char *name, *run;
	unsigned line;
	char *values[SPLIT_KEY_COUNT];
	strlist labels;
	bool switches_output, overwrites; /* by the options in `run` */
};

struct config_parser {
	struct daemon_config config;
	struct section defaults;
	VECTOR(struct section) sessions;
};

static void PRINTF_LIKE(3, 4)
	refuse(struct daemon_config *config, unsigned line, const char *format, ...)
{
	va_list arguments;

	if (config->problem && config->problem_line <= line)
		return;
	free(config->problem);
	va_start(arguments, format);
	config->problem = string_vformat(format, arguments);
	va_end(arguments);
	config->problem_line = line;
}

static void replace(char **text, const char *value)
{
	free(*text);
	*text = string_copy(value);
}

static void set_split_key(struct daemon_config *config, struct section *section, enum split_key key,
			  const char *value, unsigned line)
{
	uint64_t number;

	if (split_keys[key].parse && (!split_keys[key].parse(value, &number) || !number))
		refuse(config, line, "'%s' is not %s", value, split_keys[key].expected);
	replace(&section->values[key], value);
}

static struct section *section_of(struct config_parser *parser, const struct ini_entry *entry)
{
	if (!strcasecmp(entry->section, "daemon"))
		return &parser->defaults;
	if (strncasecmp(entry->section, SESSION_PREFIX, strlen(SESSION_PREFIX)) != 0)
		return NULL;

	const char *name = entry->section + strlen(SESSION_PREFIX);

	if (!*name || name[strspn(name, NAME_CHARACTERS)] ||
	    strlen(entry->section) > INI_LONGEST_SECTION)
		refuse(&parser->config, entry->line,
		       "the session's name must be 1 to %zu letters, digits, '-', '_' or '.'",
		       INI_LONGEST_SECTION - strlen(SESSION_PREFIX));
	vector_for_each(section, &parser->sessions) {
		if (!strcmp(section->name, name))
			return section;
	}
	vector_push(&parser->sessions,
		    (struct section){.name = string_copy(name), .line = entry->line});
	return &parser->sessions.items[parser->sessions.count - 1];
}

static void set_key(struct config_parser *parser, struct section *section,
		    const struct ini_entry *entry, const char *value)
{
	struct daemon_config *config = &parser->config;

	for (enum split_key key = 0; key < SPLIT_KEY_COUNT; key++) {
		if (!strcasecmp(entry->key, split_keys[key].key)) {
			set_split_key(config, section, key, value, entry->line);
			return;
		}
	}
	if (!strcasecmp(entry->key, "label")) {
		label_list checked = {0};
		const char *problem = labels_parse(&checked, value);

		if (problem)
			refuse(config, entry->line, "label = %s: %s", value, problem);
		labels_free(&checked);
		vector_push(&section->labels, string_format("--label=%s", value));
	} else if (!strcasecmp(entry->key, "base") && !section->name) {
		replace(&config->base, value);
	} else if (!strcasecmp(entry->key, "run") && section->name) {
		replace(&section->run, value);
		section->line = entry->line;
	} else {
		refuse(config, entry->line,
		       "unknown key '%s'; use %s, rotate-time, rotate-size, keep, keep-size, "
		       "keep-age, label or exec",
		       entry->key, section->name ? "run" : "base");
	}
}

/* A shell command has its own use for quotes and semicolons, unless all of it is in quotes. */
static bool is_verbatim(const struct ini_entry *entry)
{
	const char *closing = *entry->value == '"' ? strchr(entry->value + 1, '"') : NULL;

	return !strcasecmp(entry->key, "exec") && !(closing && !closing[1]);
}

static void take_entry(void *context, const struct ini_entry *entry)
{
	struct config_parser *parser = context;
	struct section *section = section_of(parser, entry);

	if (!section)
		return;

	char *value = is_verbatim(entry) ? string_copy(entry->value) : ini_unquote(entry->value);

	if (!value || !*value)
		refuse(&parser->config, entry->line, "%s has %s", entry->key,
		       value ? "no value" : "a quote that is not closed");
	else
		set_key(parser, section, entry, value);
	free(value);
}

/* Splits at spaces, as perf does, but not within single quotes. False if one is not closed. */
static bool split_words(const char *text, strlist *words)
{
	bool quoted = false;

	while (*(text += strspn(text, " \t"))) {
		struct buffer word = {0};

		for (; *text && (quoted || !isblank((unsigned char)*text)); text++) {
			if (*text == '\'')
				quoted = !quoted;
			else
				buffer_put_byte(&word, (uint8_t)*text);
		}
		vector_push(words, (char *)buffer_string(&word));
	}
	return !quoted;
}

/* NULL if the word is another option; else what follows its "=", or "". */
static const char *option_value(const char *word, const char *option)
{
	size_t length = strlen(option);

	if (strncmp(word, option, length) != 0 || (word[length] && word[length] != '='))
		return NULL;
	return word + length + (word[length] == '=');
}

/* As in perf, a size ends in an upper-case letter, and a time in a lower-case one. */
static void take_switch_output(struct daemon_config *config, struct section *section,
			       const char *list)
{
	char *copy = string_copy(list), *rest = copy;

	for (const char *item; (item = strsep(&rest, ","));) {
		if (*item && strcmp(item, "signal") != 0)
			set_split_key(config, section,
				      isupper((unsigned char)item[strlen(item) - 1]) ? ROTATE_SIZE
										     : ROTATE_TIME,
				      item, section->line);
	}
	free(copy);
}

/* These ask perf record for what a session always does. */
static bool is_implied(const char *word)
{
	return (!strncmp(word, "-z", 2) && !word[2 + strspn(word + 2, "0123456789")]) ||
	       option_value(word, "--compression-level") || !strcmp(word, "--timestamp-filename") ||
	       !strcmp(word, "--tail-synthesize");
}

/* Passes the words of `run` on to pcap-record, but for the options that psplit takes over. */
static void translate_run(struct daemon_config *config, struct section *section, strlist *record)
{
	bool in_command = false;
	strlist words = {0};

	if (!split_words(section->run, &words))
		refuse(config, section->line, "run has a quote that is not closed");
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i], *value;

		in_command |= !strcmp(word, "--");
		if (in_command) {
			vector_push(record, string_copy(word));
		} else if ((value = option_value(word, "--switch-output"))) {
			section->switches_output = true;
			take_switch_output(config, section, value);
		} else if ((value = option_value(word, "--switch-max-files"))) {
			set_split_key(config, section, KEEP,
				      !*value && i + 1 < words.count ? words.items[++i] : value,
				      section->line);
		} else if (!strcmp(word, "-o") || option_value(word, "--output") ||
			   option_value(word, "--control")) {
			refuse(config, section->line, "leave %s out of run, as the daemon sets it",
			       word);
		} else if (!is_implied(word)) {
			section->overwrites |= !strcmp(word, "--overwrite");
			vector_push(record, string_copy(word));
		}
	}
	strlist_free(&words);
}

static void add_session(struct config_parser *parser, struct section *section)
{
	const struct section *defaults = &parser->defaults;
	struct session_config session = {string_copy(section->name), string_copy(section->run),
					 .line = section->line};

	vector_for_each(label, &defaults->labels)
		vector_push(&session.record, string_copy(*label));
	vector_for_each(label, &section->labels)
		vector_push(&session.record, string_copy(*label));

	translate_run(&parser->config, section, &session.record);

	char *const *own = section->values, *const *shared = defaults->values;
	bool is_rotated = own[ROTATE_TIME] || own[ROTATE_SIZE] || section->switches_output;

	/* A flight recorder's pieces are its snapshots, so for it the time is that between those.
	 */
	if (section->overwrites && own[ROTATE_TIME])
		(void)parse_duration(own[ROTATE_TIME], &session.snapshot_interval);
	for (enum split_key key = 0; key < SPLIT_KEY_COUNT; key++) {
		const char *value = own[key] ?: shared[key];

		if (key == ROTATE_TIME || key == ROTATE_SIZE)
			value = section->overwrites ? NULL : is_rotated ? own[key] : shared[key];
		if (key == ROTATE_TIME && !value && !section->overwrites && !is_rotated &&
		    !shared[ROTATE_SIZE])
			value = DEFAULT_ROTATION;
		if (value)
			vector_push(&session.split,
				    string_format("%s=%s", split_keys[key].option, value));
		if (value && key == EXEC)
			vector_push(&session.split, string_copy("--retry"));
	}
	vector_push(&parser->config.sessions, session);
}

static void section_free(struct section *section)
{
	free(section->name);
	free(section->run);
	for (enum split_key key = 0; key < SPLIT_KEY_COUNT; key++)
		free(section->values[key]);
	strlist_free(&section->labels);
}

struct daemon_config daemon_config_parse(struct span text)
{
	struct config_parser parser = {0};

	if (text.size && memchr(text.data, '\0', text.size)) {
		refuse(&parser.config, 1, "this is not plain text; save it as UTF-8");
		return parser.config;
	}

	unsigned wrong_line = ini_each(text, take_entry, &parser);

	if (wrong_line)
		refuse(&parser.config, wrong_line, "expected [SECTION] or KEY = VALUE");
	vector_for_each(section, &parser.sessions) {
		if (section->run)
			add_session(&parser, section);
		else if (!parser.config.problem)
			refuse(&parser.config, section->line,
			       "session %s has no run = OPTIONS to say what to record",
			       section->name);
		section_free(section);
	}
	vector_free(&parser.sessions);
	section_free(&parser.defaults);
	return parser.config;
}

bool daemon_config_read(const char *path, struct buffer *text)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return false;
	if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > LARGEST_CONFIG) {
		errno = S_ISREG(status.st_mode) ? EFBIG : ENOTSUP;
		return false;
	}
	return read_file(path, text);
}

static bool words_equal(const strlist *a, const strlist *b)
{
	bool equal = a->count == b->count;

	for (size_t i = 0; equal && i < a->count; i++)
		equal = !strcmp(a->items[i], b->items[i]);
	return equal;
}

bool session_config_equal(const struct session_config *a, const struct session_config *b)
{
	return words_equal(&a->record, &b->record) && words_equal(&a->split, &b->split) &&
	       a->snapshot_interval == b->snapshot_interval;
}

void session_config_free(struct session_config *session)
{
	free(session->name);
	free(session->run);
	strlist_free(&session->record);
	strlist_free(&session->split);
	*session = (struct session_config){0};
}

void daemon_config_free(struct daemon_config *config)
{
	vector_for_each(session, &config->sessions)
		session_config_free(session);
	vector_free(&config->sessions);
	free(config->base);
	free(config->problem);
}
