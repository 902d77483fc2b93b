/*
 * A process to attach to. Usage: crowd IDLE [LATE]
 *
 * It starts IDLE threads and prints "ready". Then it starts up to LATE more, one every 200
 * microseconds, until SIGUSR1 comes. At that, each thread but the first calls getppid() once, and
 * the program prints their number and exits.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

static void *wait_and_call(void *unused)
{
	pthread_rwlock_rdlock(&gate);
	(void)syscall(SYS_getppid);
	return unused;
}

static void start(pthread_t *thread)
{
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	if (pthread_create(thread, &small, wait_and_call, NULL))
		exit(1);
}

int main(int argc, char **argv)
{
	long idle = argc > 1 ? strtol(argv[1], NULL, 10) : 0, count = 0;
	long most = idle + (argc > 2 ? strtol(argv[2], NULL, 10) : 0);
	pthread_t *threads = calloc((size_t)most + 1, sizeof(*threads));
	sigset_t go;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	pthread_rwlock_wrlock(&gate);
	while (count < idle)
		start(&threads[count++]);
	puts("ready");
	(void)fflush(stdout);
	while (sigtimedwait(&go, NULL, count < most ? &(struct timespec){0, 200000} : NULL) < 0) {
		if (count < most)
			start(&threads[count++]);
	}
	pthread_rwlock_unlock(&gate);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", count);
	free(threads);
	return 0;
}
