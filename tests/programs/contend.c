/* Two threads take turns at a mutex, and some system calls fail: work for perf's scripts. */
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *take_turns(void *result)
{
	for (int i = 0; i < 10; i++) {
		pthread_mutex_lock(&mutex);
		usleep(500);
		pthread_mutex_unlock(&mutex);
		close(-1);
	}
	return result;
}

int main(void)
{
	static int never_woken;
	pthread_t other;

	/* On a busy machine the threads may never meet, so this is one wait that is certain. */
	syscall(SYS_futex, &never_woken, FUTEX_WAIT_PRIVATE, 0,
		&(struct timespec){.tv_nsec = 1000});
	if (pthread_create(&other, NULL, take_turns, NULL) != 0)
		return 1;
	take_turns(NULL);
	return pthread_join(other, NULL);
}
