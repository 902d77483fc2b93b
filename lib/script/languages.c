#include "script/languages.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "base/diag.h"

static const struct script_language languages[] = {
	{.name = "python",
	 .ending = "py",
	 .library = "libpython",
#ifdef HAVE_PYTHON
	 .engine = &python_engine
#endif
	},
	{.name = "perl",
	 .ending = "pl",
	 .library = "libperl",
#ifdef HAVE_PERL
	 .engine = &perl_engine
#endif
	},
};

#ifdef __SANITIZE_ADDRESS__
/* Neither interpreter frees everything when it ends. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:libpython\nleak:libperl\nleak:PySide\nleak:libQt\nleak:libshiboken\n";
}

const char *__lsan_default_options(void);
const char *__lsan_default_options(void)
{
	return "print_suppressions=0";
}
#endif

static bool is_word(struct span word, const char *name)
{
	return word.size == strlen(name) && !strncasecmp((const char *)word.data, name, word.size);
}

const struct script_language *language_named(struct span word)
{
	for (size_t i = 0; i < ARRAY_SIZE(languages); i++) {
		if (is_word(word, languages[i].name) || is_word(word, languages[i].ending))
			return &languages[i];
	}
	return NULL;
}

const struct script_language *language_of_file(const char *path)
{
	const char *dot = strrchr(path, '.');

	return (dot ? language_named(span_of_string(dot + 1)) : NULL)
		       ?: &languages[languages[0].engine ? 0 : 1];
}

static const char *perf_exec_path(void)
{
	const char *given = getenv("PERF_EXEC_PATH");

	if (given && *given)
		return given;

	const char *usual = access("/usr/lib/perf-core", F_OK) == 0 ? "/usr/lib/perf-core"
								    : "/usr/libexec/perf-core";

	if (setenv("PERF_EXEC_PATH", usual, true) != 0)
		memory_exhausted();
	return usual;
}

char *language_find_script(const struct script_language *language, const char *path)
{
	char *installed = string_format("%s/scripts/%s/%s", perf_exec_path(), language->name, path);
	int error = access(path, R_OK) == 0 ? 0 : errno;

	if (error == ENOENT && access(installed, R_OK) == 0)
		return installed;
	free(installed);
	if (!error)
		return string_copy(path);
	diag_fail("%s: %s", path, strerror(error));
	return NULL;
}
