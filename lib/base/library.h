/*
 * Shared libraries that are loaded on first use, because linking them would slow the start of
 * every run. They stay loaded. A static program cannot load any.
 */
#pragma once

/* NULL if the library or the function is missing; library_error() then says why. */
void *library_function(const char *library, const char *name);
const char *library_error(void);

/* The same, with the type that the library's header gives to `name`. */
#define LIBRARY_FUNCTION(library, name) ((__typeof__(name) *)library_function(library, #name))
