/*
 * Tells apart files that have one build id but other code.
 *
 * An id is meant to stand for one build, but BOLT gives every layout of a program the same one, and
 * a linker may be told to use a fixed one. So an object's identity is its id and its code.
 */
#pragma once

#include "elf/file.h"

/*
 * False if the files' code differs. A debug file has none, so then the size of the code and the
 * addresses of the functions that both files name must agree.
 */
bool elf_have_same_code(const struct elf_file *a, const struct elf_file *b);
/* True if a tool that keeps the id has rearranged the file, so that the id alone proves nothing. */
bool elf_id_is_shared(const struct elf_file *file);
