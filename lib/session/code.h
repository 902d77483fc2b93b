/* The machine code of the current sample's process. See sym/code.h. */
#pragma once

#include "session/session.h"
#include "sym/code.h"

/* As resolver_find_code(), but the machine is the recording's if there is no object. */
struct found_code session_find_code(struct session *session, uint64_t address, bool in_kernel,
				    size_t size);
