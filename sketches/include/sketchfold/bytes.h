/* Summaries as bytes, for a message or a checkpoint of your own. They read the same on every machine. */
#ifndef SKETCHFOLD_BYTES_H
#define SKETCHFOLD_BYTES_H

#include "sketchfold/core.h"

/* The caller frees `*bytes` with free(). */
SF_API sf_status sf_summary_to_bytes(sf_summary *summary, void **bytes, size_t *length, sf_error *error);
SF_API sf_status sf_summary_from_bytes(const void *bytes, size_t length, sf_summary **summary, sf_error *error);

#endif
