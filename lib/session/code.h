/* The machine code of the current sample's process. See sym/code.h. */
#pragma once

#include "session/session.h"

struct span session_code(struct session *session, uint64_t address);
