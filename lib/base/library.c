#include "base/library.h"

#include <dlfcn.h>
#include <stddef.h>
#include <sys/auxv.h>

void *library_function(const char *library, const char *name)
{
	void *handle = getauxval(AT_BASE) ? dlopen(library, RTLD_NOW) : NULL;

	return handle ? dlsym(handle, name) : NULL;
}

const char *library_error(void)
{
	return dlerror() ?: "a static build cannot load libraries";
}
