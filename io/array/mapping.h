/* Parts of files mapped into memory. Touching one after its file has shrunk raises SIGBUS; here that gives zeros and
 * sets a flag instead, for the owner to report. */
#ifndef SF_ARRAY_MAPPING_H
#define SF_ARRAY_MAPPING_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* True on local file systems. Network and parallel ones serve page faults far more slowly than reads.
 * SKETCHFOLD_MMAP=0 or 1 decides instead. */
bool sf_mapping_pays(int file);

/* Returns what sf_mapping_close takes, or NULL if the file cannot be mapped. */
void *sf_mapping_open(int file, uint64_t offset, size_t length, volatile sig_atomic_t *lost, const uint8_t **bytes);
void sf_mapping_close(void *closed);

/* Prefetching reaches only pages that have been touched, so a reader does that to what it is about to read. The bytes
 * need not be mapped ones. */
void sf_mapping_touch(const uint8_t *bytes, size_t length);

#endif
