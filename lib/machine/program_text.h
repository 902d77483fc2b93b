/*
 * Keeps a program's text mapped when the program moves it to anonymous memory.
 *
 * To get huge pages, Node.js, MySQL and others copy their text and map the copy at the same
 * address. A program cannot be unloaded, so anonymous code at its addresses is taken to be its own.
 * That does not hold for a library, whose addresses may pass to generated code after dlclose().
 */
#pragma once

#include "machine/address_space.h"

/*
 * Call it after `added` has gone into `space`. `text` is the extent of the program's text so far,
 * and starts zeroed at each exec.
 */
void program_text_follow(struct mapping *text, struct address_space *space,
			 const struct mapping *added);
