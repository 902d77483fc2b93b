#include "base/strlist.h"

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(strlist *names)
{
	vector_sort(names, compare_names);
}

void strlist_free(strlist *names)
{
	vector_for_each(name, names)
		free(*name);
	vector_free(names);
}
