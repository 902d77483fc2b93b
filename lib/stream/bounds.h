/*
 * What the reader refuses, so that no input can make it take unbounded memory or time. Each limit
 * lies far above any real recording; perfpipe-stream(5) lists them.
 */
#pragma once

#include "base/common.h"

#define LIMIT_EVENTS 65536
#define LIMIT_IDS (4 * MIB)
#define LIMIT_ATTR_SIZE (32 * KIB)
#define LIMIT_FEATURE_SIZE (64 * MIB)
#define LIMIT_TRACING_DATA_SIZE (1024 * MIB)
#define LIMIT_INFLATED_SIZE (512 * MIB) /* of one compressed record */
#define LIMIT_ZSTD_WINDOW_LOG 27
#define LIMIT_WRAPPERS 4 /* gzip or zstd around one another */
#define LIMIT_BANNER_SIZE MIB
