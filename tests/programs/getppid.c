/* Calls getppid() exactly COUNT times. Usage: getppid COUNT [MILLISECONDS_BETWEEN] */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long pause = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left--) {
		(void)syscall(SYS_getppid);
		if (pause)
			(void)usleep((useconds_t)pause * 1000);
	}
	return 0;
}
