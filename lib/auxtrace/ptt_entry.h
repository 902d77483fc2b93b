/*
 * The entries of HiSilicon's PCIe tune and trace device (PTT): headers of PCIe packets.
 *
 * Words are little-endian. An entry of eight words begins with a marker and holds the whole header.
 * One of four words has a summary in place of the header's first word. A payload has one form only.
 */
#pragma once

#include "base/cursor.h"

struct ptt_entry {
	bool is_long;
	uint32_t header[4]; /* in the short form, the first is the summary */
	uint32_t prefix;    /* only in the long form */
	uint32_t time;
	/* The summary's fields, named as in the PCIe specification. */
	uint8_t format, type;
	bool t9, t8, th, so;
	uint16_t length;
};

/* Whether the entries of this payload have eight words. */
bool ptt_is_long(struct span payload);
/* False if less than an entry is left. */
bool ptt_entry_next(struct cursor *trace, bool is_long, struct ptt_entry *entry);
