/* Brings the heads of the next inputs from slow storage while the present one is read. Opening a file takes a dozen
 * small reads, one after another, which then find its head in the file system's cache; so does all of a small file. On
 * a local file system it does nothing. */
#ifndef SF_LOOKAHEAD_H
#define SF_LOOKAHEAD_H

#include <stdbool.h>
#include <stddef.h>

enum { SF_INPUTS_AHEAD = 4 };

/* All zero is ready. */
typedef struct {
    struct sf_stretch *heads[SF_INPUTS_AHEAD];
    size_t count; /* of inputs so far */
    bool is_local;
} sf_lookahead;

/* Names the next input. Beyond SF_INPUTS_AHEAD, it first waits for the oldest. A failure is left for its opening. */
void sf_lookahead_add(sf_lookahead *lookahead, const char *path);
void sf_lookahead_end(sf_lookahead *lookahead);

#endif
