/* --control: reads perf record's control commands, one per line, from a FIFO or descriptor. */
#pragma once

#include "base/buffer.h"

struct control {
	int fd, ack_fd; /* or -1 */
	struct buffer input;
	size_t used;
};

struct control_command {
	enum {
		CONTROL_ENABLE,
		CONTROL_DISABLE,
		CONTROL_SNAPSHOT,
		CONTROL_PING,
		CONTROL_STOP
	} kind;
	const char *event; /* the one to enable or disable, or NULL for all */
};

/* `spec` is "fifo:CTL[,ACK]", "fd:CTL[,ACK]", or NULL for none. Reports its own failure. */
bool control_open(struct control *control, const char *spec);
void control_close(struct control *control);
/* Reads what has arrived. Call it when `fd` is readable. */
void control_receive(struct control *control);
/* The next command received, valid until the next call. Unknown ones are skipped with a warning. */
bool control_next(struct control *control, struct control_command *command);
void control_acknowledge(const struct control *control);
