#include "formats/report/terminal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/io.h"

#define DEFAULT_HEIGHT 24
#define CUT_MARK '+' /* as in top */

#define CURSOR_HOME "\033[H"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

static bool has_drawn;
static int standard_error; /* the real one, while messages are held */

static struct winsize window_of(const struct output *output)
{
	struct winsize window;

	if (ioctl(output->fd, TIOCGWINSZ, &window) != 0 || !window.ws_row)
		return (struct winsize){.ws_row = DEFAULT_HEIGHT};
	return window;
}

/* The last line stays empty, since a line feed there would scroll. */
size_t terminal_height(const struct output *output)
{
	return window_of(output).ws_row - 1;
}

static void release_messages(void)
{
	uint8_t bytes[4 * KIB];
	ssize_t size;

	(void)lseek(STDERR_FILENO, 0, SEEK_SET);
	while ((size = read(STDERR_FILENO, bytes, sizeof(bytes))) > 0)
		(void)write_all(standard_error, span_of(bytes, (size_t)size));
	(void)dup2(standard_error, STDERR_FILENO);
}

static void hold_messages(void)
{
	int held = isatty(STDERR_FILENO) ? memfd_create("messages", MFD_CLOEXEC) : -1;

	if (held < 0)
		return;
	standard_error = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (standard_error >= 0 && atexit(release_messages) == 0)
		(void)dup2(held, STDERR_FILENO);
	(void)close(held);
}

/* A terminal that cuts a line keeps its last character, which would misspell a name. */
static void put_line(struct buffer *out, struct span line, size_t width)
{
	size_t columns = 0, fitting = 0;

	for (size_t i = 0; i < line.size; i++) {
		columns += (line.data[i] & 0xc0) != 0x80;
		fitting += columns < width;
	}

	bool is_cut = width && columns > width;

	buffer_put_string(out, ERASE_LINE);
	buffer_put(out, line.data, is_cut ? fitting : line.size);
	if (is_cut)
		buffer_put_byte(out, CUT_MARK);
	buffer_put_byte(out, '\n');
}

void terminal_draw(struct output *output, const char *text, bool is_last)
{
	struct buffer *out = &output->buffer;
	struct winsize window = window_of(output);

	if (!has_drawn && !is_last) {
		has_drawn = true;
		hold_messages();
	}
	buffer_put_string(out, has_drawn ? CURSOR_HOME WRAP_OFF : WRAP_OFF);
	for (size_t row = 1; row < window.ws_row && *text; row++) {
		size_t length = strcspn(text, "\n");

		put_line(out, span_of(text, length), window.ws_col);
		text += length + 1;
	}
	buffer_put_string(out, ERASE_BELOW WRAP_ON);
}
