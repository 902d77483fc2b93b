/*
 * perf's database export. A script that sets perf_db_export_mode gets rows in place of samples and
 * context switches: a handler such as thread_table() is called once for each thread.
 *
 * Each table's ids count from 1, and 0 means unknown. A row comes before the rows that refer to
 * it, except that a call comes when it ends, and so after the calls that it made.
 */
#pragma once

#include "script/script.h"

struct export *export_create(struct script *script, bool calls, bool callchains);
void export_destroy(struct export *export);
/* Call this after trace_begin. */
void export_begin(struct export *export);
void export_sample(struct export *export);
/* Takes every other record. */
void export_record(struct export *export, const struct step *step);
void export_end_stream(struct export *export);
