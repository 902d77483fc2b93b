#include "daemon/client.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/date.h"
#include "base/diag.h"
#include "base/io.h"
#include "base/json.h"
#include "daemon/base_dir.h"

#define PING_TIMEOUT_MS 10000
#define SNAPSHOT_TIMEOUT (120 * NS_PER_SECOND)
#define SNAPSHOT_POLL_US 10000
#define NS_PER_MINUTE (60 * NS_PER_SECOND)

static bool is_chosen(const struct daemon_request *request, const struct session_status *session)
{
	return !request->session || !strcmp(request->session, session->name);
}

/* Fails if --session names none of the daemon's. */
static bool read_status(const struct daemon_request *request, struct daemon_status *status)
{
	struct buffer names = {0};
	bool found = !request->session;

	if (!daemon_status_read(request->base, status))
		return false;
	vector_for_each(session, &status->sessions) {
		found |= is_chosen(request, session);
		text_format(&names, "%s%s", names.size ? ", " : "", session->name);
	}
	if (!found) {
		diag_fail("no session is named %s; the daemon has %s", request->session,
			  names.size ? buffer_string(&names) : "none");
		daemon_status_free(status);
	}
	buffer_free(&names);
	return found;
}

static void put_path(struct buffer *out, const char *label, const char *directory, const char *name)
{
	text_format(out, "  %-9s", label);
	text_escaped(out, span_of_string(directory));
	text_format(out, "%s%s\n", *name ? "/" : "", name);
}

static void put_uptime(struct buffer *out, uint64_t started_at)
{
	text_format(out, "  up:      %" PRIu64 " minutes\n",
		    (uint64_t)((monotonic_ns() - started_at) / NS_PER_MINUTE));
}

static void put_session(struct buffer *out, const struct session_status *session,
			const char *directory)
{
	text_format(out, "[%d:%s] pcap-record %s", session->pid, session->name, session->run ?: "");
	if (strcmp(session->state, "running") != 0)
		text_format(out, " (%s)", session->state);
	buffer_put_byte(out, '\n');
	if (diag_verbosity() < VERBOSITY_VERBOSE)
		return;
	put_path(out, "base:", directory, "");
	put_path(out, "output:", directory, OUTPUT_FILE);
	put_path(out, "control:", directory, CONTROL_FIFO);
	put_path(out, "ack:", directory, ACK_FIFO);
	if (session->pid)
		put_uptime(out, session->started_at);
}

static void put_session_json(struct buffer *out, const struct session_status *session,
			     const char *directory)
{
	buffer_put_string(out, "{\"name\":");
	text_json(out, span_of_string(session->name));
	json_string(out, "state", session->state);
	json_signed(out, "pid", session->pid);
	json_string(out, "run", session->run ?: "");
	json_string(out, "directory", directory);
	json_unsigned(out, "up_seconds",
		      session->pid ? (monotonic_ns() - session->started_at) / NS_PER_SECOND : 0);
	json_unsigned(out, "restarts", session->restarts);
	buffer_put_string(out, "},");
}

static void put_daemon(struct buffer *out, const struct daemon_status *status, const char *base)
{
	text_format(out, "[%d:daemon] base: ", status->pid);
	text_escaped(out, span_of_string(base));
	buffer_put_byte(out, '\n');
	if (diag_verbosity() < VERBOSITY_VERBOSE)
		return;
	put_path(out, "output:", base, OUTPUT_FILE);
	put_path(out, "lock:", base, LOCK_FILE);
	put_uptime(out, status->started_at);
}

static void put_daemon_json(struct buffer *out, const struct daemon_status *status,
			    const char *base)
{
	text_format(out, "{\"pid\":%d", status->pid);
	json_string(out, "base", base);
	json_unsigned(out, "up_seconds", (monotonic_ns() - status->started_at) / NS_PER_SECOND);
	if (status->problem)
		json_string(out, "config_problem", status->problem);
	buffer_put_string(out, ",\"sessions\":[");
}

void daemon_list(const struct daemon_request *request)
{
	struct daemon_status status;

	if (!read_status(request, &status))
		return;
	(request->json ? put_daemon_json : put_daemon)(request->out, &status, request->base);
	vector_for_each(session, &status.sessions) {
		char *directory = base_dir_session_path(request->base, session->name);

		if (is_chosen(request, session))
			(request->json ? put_session_json : put_session)(request->out, session,
									 directory);
		free(directory);
	}
	if (request->json) {
		json_close(request->out, ']');
		buffer_put_string(request->out, "}\n");
	}
	if (status.problem)
		diag_warn("%s; the old configuration stays in force", status.problem);
	daemon_status_free(&status);
}

/* `directory` is open. Both FIFOs are opened for writing too, which never blocks. */
static bool answers_ping(int directory, const struct session_status *session)
{
	int control = openat(directory, CONTROL_FIFO, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	struct pollfd ack = {openat(directory, ACK_FIFO, O_RDWR | O_NONBLOCK | O_CLOEXEC), POLLIN,
			     0};
	bool answered = false;
	char text[256];

	if (session->pid && control >= 0 && ack.fd >= 0) {
		while (read(ack.fd, text, sizeof(text)) > 0)
			continue; /* answers that nobody waited for */
		if (write_all(control, span_of_string("ping\n"))) {
			for (int waited = 0;
			     !answered && waited < PING_TIMEOUT_MS && kill(session->pid, 0) == 0;
			     waited += 100)
				answered = poll(&ack, 1, 100) > 0 &&
					   read(ack.fd, text, sizeof(text)) > 0;
		}
	}
	(void)close(control);
	(void)close(ack.fd);
	return answered;
}

/* `answered` tells whether the recorder is running and has its signal handlers in place. */
typedef void session_action(const struct daemon_request *request,
			    const struct session_status *session, const char *directory,
			    bool answered);

/* Without `act`, a recorder that does not answer is only worth a warning. */
static void act_on_sessions(const struct daemon_request *request, session_action *act)
{
	struct daemon_status status;

	if (!read_status(request, &status))
		return;
	vector_for_each(session, &status.sessions) {
		if (!is_chosen(request, session))
			continue;

		char *path = base_dir_session_path(request->base, session->name);
		int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		/* Commands take turns, or one could read another's answer. */
		(void)flock(directory, LOCK_EX);

		bool answered = answers_ping(directory, session);

		if (!answered)
			(act ? diag_fail : diag_warn)(
				"session %s: its recorder %s; see %s/" OUTPUT_FILE, session->name,
				session->pid && kill(session->pid, 0) == 0 ? "does not answer"
									   : "is not running",
				path);
		if (act)
			act(request, session, path, answered);
		(void)close(directory);
		free(path);
	}
	daemon_status_free(&status);
}

static void print_answer(const struct daemon_request *request, const struct session_status *session,
			 const char *directory, bool answered)
{
	(void)directory;
	text_format(request->out, "%-4s %s\n", answered ? "OK" : "FAIL", session->name);
}

static bool send_signal(pid_t pid, int number)
{
	bool sent = kill(pid, number) == 0;

	if (!sent)
		diag_fail("cannot signal process %d: %s", pid, strerror(errno));
	return sent;
}

static void signal_session(const struct daemon_request *request,
			   const struct session_status *session, const char *directory,
			   bool answered)
{
	(void)directory;
	if (answered && send_signal(session->pid, SIGUSR2))
		text_format(request->out, "signal %d sent to session '%s [%d]'\n", SIGUSR2,
			    session->name, session->pid);
}

/* psplit dates the link by when the recorder began the snapshot, which tells ours from earlier
 * ones. */
static bool await_link(const char *link, pid_t recorder, uint64_t asked_at)
{
	struct stat status;

	for (uint64_t start = monotonic_ns(); monotonic_ns() - start < SNAPSHOT_TIMEOUT;) {
		if (lstat(link, &status) == 0 && timespec_ns(status.st_mtim) >= asked_at)
			return true;
		if (kill(recorder, 0) != 0)
			break;
		(void)usleep(SNAPSHOT_POLL_US);
	}
	return false;
}

static void snapshot_session(const struct daemon_request *request,
			     const struct session_status *session, const char *directory,
			     bool answered)
{
	uint64_t asked_at = time_of_day_now();

	if (!answered || !send_signal(session->pid, SIGUSR2))
		return;

	char *link = string_format("%s/" SNAPSHOT_LINK, directory), piece[PATH_MAX];
	ssize_t length = await_link(link, session->pid, asked_at)
				 ? readlink(link, piece, sizeof(piece))
				 : -1;

	if (length < 0) {
		diag_fail("session %s: the snapshot did not arrive; see %s/" OUTPUT_FILE,
			  session->name, directory);
	} else {
		text_escaped(request->out, span_of(piece, (size_t)length));
		buffer_put_byte(request->out, '\n');
	}
	free(link);
}

void daemon_await_sessions(const struct daemon_request *request)
{
	act_on_sessions(request, NULL);
}

void daemon_ping(const struct daemon_request *request)
{
	act_on_sessions(request, print_answer);
}

void daemon_signal(const struct daemon_request *request)
{
	act_on_sessions(request, signal_session);
}

void daemon_snapshot(const struct daemon_request *request)
{
	act_on_sessions(request, snapshot_session);
}

void daemon_stop(const struct daemon_request *request)
{
	pid_t daemon = base_dir_find_daemon(request->base);

	if (daemon && send_signal(daemon, SIGTERM))
		base_dir_await_unlock(request->base);
}
