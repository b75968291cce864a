/* Which input this process is at work on, for two things that no return value can tell.
 *
 * A library may crash on a damaged file, and the last message must still name that file. And many calls to a library
 * only ask whether something is there, so that a failure looks like a no. If the cause was the machine's, such as a
 * lack of memory, a sound column or file would be left out. Such a failure is noted, and ends the work at hand. */
#ifndef SF_READING_H
#define SF_READING_H

#include "sketches/base/error.h"

/* Calls nest: pass what this returns to the matching sf_reading_end. */
const char *sf_reading_begin(const char *path);
/* Passes `status` on, unless a failure was noted meanwhile. */
sf_status sf_reading_end(const char *outer, sf_status status, sf_error *error);

/* Ignores an error whose kind is bad input. */
void sf_reading_note(const sf_error *error);

/* The path, or NULL. A signal handler may call it. */
const char *sf_reading_path(void);

#endif
