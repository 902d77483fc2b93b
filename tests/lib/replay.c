/* Stands in for libFuzzer, so that any build can run a fuzz target once on each file named. */
#include <stdio.h>

#include "base/io.h"
#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct buffer file = {0};

		if (!read_file(argv[i], &file)) {
			perror(argv[i]);
			return 1;
		}

		/* Of the exact size, so that a sanitizer sees a read past the end. */
		uint8_t *data = memcpy(memory_alloc(file.size), file.data, file.size);

		(void)fprintf(stderr, "%s\n", argv[i]);
		LLVMFuzzerTestOneInput(data, file.size);
		free(data);
		buffer_free(&file);
	}
	return argc < 2;
}
