/*
 * usage: bpf_runner OBJECT SECONDS   loads the object's programs, and runs the first for that long
 *        bpf_runner OBJECT hold      loads them, prints the first one's id, and waits to be ended
 *        bpf_runner ID SECONDS       runs a program that another process holds
 *
 * The programs go away with the process that loaded them. None is attached to anything.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int load(const char *path)
{
	struct bpf_object *object = bpf_object__open(path);

	if (!object || bpf_object__load(object))
		err(1, "%s", path);
	return bpf_program__fd(bpf_object__next_program(object, NULL));
}

static void hold(int fd)
{
	struct bpf_prog_info info = {0};
	unsigned size = sizeof(info);

	if (bpf_obj_get_info_by_fd(fd, &info, &size) || printf("%u\n", info.id) < 0 ||
	    fflush(stdout))
		err(1, "id");
	sleep(60);
}

static void run(int fd, double seconds)
{
	char packet[64] = {0};

	while ((double)clock() < seconds * CLOCKS_PER_SEC) {
		struct bpf_test_run_opts test = {.sz = sizeof(test),
						 .data_in = packet,
						 .data_size_in = sizeof(packet),
						 .repeat = 1000};

		if (bpf_prog_test_run_opts(fd, &test))
			err(1, "run");
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "see the source for usage");

	unsigned id = (unsigned)strtoul(argv[1], NULL, 10);
	int fd = id ? bpf_prog_get_fd_by_id(id) : load(argv[1]);

	if (!strcmp(argv[2], "hold"))
		hold(fd);
	else
		run(fd, strtod(argv[2], NULL));
	return 0;
}
