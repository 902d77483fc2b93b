/*
 * Decides which samples of a session match pfilter's criteria: one item of every list that was
 * given. Names are matched once for each event, thread name and place, not once for each sample.
 */
#pragma once

#include "select/lists.h"
#include "session/session.h"

struct sieve;

/* Sets up as little of a session as the criteria need. */
void sieve_configure(const struct criteria *criteria, struct session_options *options);
struct sieve *sieve_create(const struct criteria *criteria, struct session *session);
/* Warns if --event named no event of any stream. */
void sieve_destroy(struct sieve *sieve);
/* False if its samples lacked a field that was chosen by, which has been reported. */
bool sieve_end_stream(struct sieve *sieve);

/* Takes every step. Returns the record to write, valid until the next call, or NULL. */
const struct record *sieve_pass(struct sieve *sieve, const struct step *step);
/* For readers that write no stream: whether a sample matches. Events and `invert` are ignored. */
bool sieve_matches(struct sieve *sieve, const struct step *step);
