/*
 * Builds a source file that is not C (a page, a script) into the command, so that nothing has to
 * be found at run time. EMBED_FILE(page, "formats/x.html") defines `const char page[]`, ended by a
 * NUL. The path starts at the top of the tree. The Makefile rebuilds an object that embeds a file
 * when that file changes.
 */
#pragma once

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses */
#define EMBED_FILE(name, path)                                                                     \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n"          \
		".incbin \"" path "\"\n.byte 0\n.popsection");                                     \
	extern const char name[] __attribute__((visibility("hidden")))
/* NOLINTEND(bugprone-macro-parentheses) */
