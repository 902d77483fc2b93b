/* Temporary files. They have no name, so even a killed command leaves none behind. */
#pragma once

/* Where temporary files go; the default is TMPDIR, then /tmp. The string must stay valid. */
void temp_set_directory(const char *directory);
const char *temp_directory(void);
/* An unlinked file. On failure it reports the error and returns -1. */
int temp_open(void);
/* Reports that a temporary file could not be used, by errno. */
void temp_report_failure(void);
