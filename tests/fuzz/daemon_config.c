/* pdaemon's configuration file. */
#include "daemon/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct daemon_config config = daemon_config_parse(span_of(data, size));

	/* A name becomes part of a path. */
	vector_for_each(session, &config.sessions) {
		if (!config.problem && (!*session->name || strchr(session->name, '/')))
			abort();
	}
	if (config.problem && (!config.problem_line || config.problem_line > size + 1))
		abort();
	daemon_config_free(&config);
	return 0;
}
