#include "io/reading.h"

static const char *volatile current;
static sf_error noted; /* none while its kind is SF_BAD_INPUT */

const char *sf_reading_begin(const char *path) {
    const char *outer = current;
    current = path;
    return outer;
}

sf_status sf_reading_end(const char *outer, sf_status status, sf_error *error) {
    current = outer;
    if (noted.kind == SF_BAD_INPUT)
        return status;
    if (status == SF_OK || error->kind == SF_BAD_INPUT)
        *error = noted;
    if (!outer)
        noted.kind = SF_BAD_INPUT;
    return SF_FAILED;
}

void sf_reading_note(const sf_error *error) {
    if (current && noted.kind == SF_BAD_INPUT)
        noted = *error;
}

const char *sf_reading_path(void) {
    return current;
}
