#include "record/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/parse.h"

#define READ_SIZE (64 * KIB)

static int open_fifo(const char *path)
{
	/* With both ends open here, the FIFO survives its writers and readers closing it. */
	int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0) {
		diag_fail("%s: cannot open it: %s%s", path, strerror(errno),
			  errno == ENOENT ? "; make it with mkfifo" : "");
	} else if (fstat(fd, &status) != 0 || !S_ISFIFO(status.st_mode)) {
		diag_fail("%s: this is not a FIFO; make one with mkfifo", path);
		(void)close(fd);
		fd = -1;
	}
	return fd;
}

static int duplicate_fd(const char *number)
{
	uint64_t fd;
	int copy =
		parse_number(number, &fd) && fd < INT_MAX ? fcntl((int)fd, F_DUPFD_CLOEXEC, 0) : -1;

	if (copy < 0)
		diag_fail("--control: '%s' is not an open descriptor", number);
	return copy;
}

bool control_open(struct control *control, const char *spec)
{
	*control = (struct control){.fd = -1, .ack_fd = -1};
	if (!spec)
		return true;

	bool named = !strncmp(spec, "fifo:", 5);

	if (!named && strncmp(spec, "fd:", 3)) {
		diag_fail("--control %s: expected fifo:CTL[,ACK] or fd:CTL[,ACK]", spec);
		return false;
	}

	int (*open_end)(const char *) = named ? open_fifo : duplicate_fd;
	char *first = string_copy(strchr(spec, ':') + 1), *second = strchr(first, ',');

	if (second)
		*second++ = '\0';
	control->fd = open_end(first);
	if (second && control->fd >= 0)
		control->ack_fd = open_end(second);

	bool opened = control->fd >= 0 && (!second || control->ack_fd >= 0);

	free(first);
	return opened;
}

void control_close(struct control *control)
{
	if (control->fd >= 0)
		(void)close(control->fd);
	if (control->ack_fd >= 0)
		(void)close(control->ack_fd);
	buffer_free(&control->input);
}

void control_receive(struct control *control)
{
	struct buffer *input = &control->input;

	if (control->used < input->size)
		return;
	input->size = control->used = 0;

	/* This empties the pipe, and short writes are atomic, so no command is read in part. */
	ssize_t got = read(control->fd, buffer_reserve(input, READ_SIZE), READ_SIZE);

	if (got > 0) {
		input->size = (size_t)got;
		buffer_put_byte(input, '\0');
	} else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
		(void)close(control->fd);
		control->fd = -1;
	}
}

static bool parse_command(char *line, struct control_command *command)
{
	static const char *const words[] = {[CONTROL_ENABLE] = "enable",
					    [CONTROL_DISABLE] = "disable",
					    [CONTROL_SNAPSHOT] = "snapshot",
					    [CONTROL_PING] = "ping",
					    [CONTROL_STOP] = "stop"};
	char *rest;
	const char *word = strtok_r(line, " \t\r", &rest);

	if (!word)
		return false;
	command->event = strtok_r(NULL, " \t\r", &rest);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		command->kind = i;
		if (!strcmp(word, words[i]))
			return true;
	}
	diag_warn("--control: unknown command '%s'; use enable, disable, snapshot, ping or stop",
		  word);
	return false;
}

bool control_next(struct control *control, struct control_command *command)
{
	while (control->used < control->input.size) {
		char *line = (char *)control->input.data + control->used;
		size_t length = strcspn(line, "\n");

		line[length] = '\0';
		control->used += length + 1;
		if (parse_command(line, command))
			return true;
	}
	return false;
}

void control_acknowledge(const struct control *control)
{
	struct pollfd room = {.fd = control->ack_fd, .events = POLLOUT};

	if (control->ack_fd >= 0 && (poll(&room, 1, 0) != 1 || write(room.fd, "ack\n", 4) != 4))
		diag_repeated("--control: an acknowledgement was dropped, as nobody reads them");
}
