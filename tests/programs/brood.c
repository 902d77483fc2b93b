/* Forks COUNT children in turn, to exit at once or run COMMAND. Usage: brood COUNT [COMMAND...] */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left--) {
		int status;
		pid_t child = fork();

		if (child == 0 && argc > 2)
			execvp(argv[2], argv + 2);
		if (child == 0)
			_exit(argc > 2);
		if (child < 0 || waitpid(child, &status, 0) != child || status)
			return 1;
	}
	return 0;
}
