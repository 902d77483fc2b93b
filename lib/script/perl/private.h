/*
 * The engine that runs a script on embedded libperl.
 *
 * Perl leaves by longjmp() when a script exits or dies, so the script's code runs only inside
 * perl_protect(). Functions that return an SV give a new reference.
 */
#pragma once

#include "script/script.h"

#include <EXTERN.h>
#include <perl.h>

#include <XSUB.h>

struct perl {
	struct script script;
	PerlInterpreter *interpreter;
	VECTOR(char *) argv; /* Perl uses it to the end */
	bool died;
	struct map globs; /* of handlers, by the address of the name */
	struct buffer scratch;
};

static inline struct perl *perl_of(struct script *script)
{
	return container_of(script, struct perl, script);
}

/* interpreter.c. Calls `function`, or if that is NULL, the pending signal handlers. */
void perl_protect(struct perl *perl, CV *function);

/* modules.c. Defines the functions in C, and makes `use` find the built-in modules. */
void perl_define_modules(struct perl *perl);

/* The members of perl_engine that are not in handlers.c. */
struct script *perl_load(const char *path, char *const *arguments);
int perl_close(struct script *script);
void perl_idle(struct script *script);
extern const struct starter_language perl_starter;
