/* Reads stretches of tasks, works out their expressions, and hands the rows on as frames. It keeps one file open, and
 * one task's readers. */
#ifndef SF_SCAN_SCANNER_H
#define SF_SCAN_SCANNER_H

#include "job/plan/shares.h"

/* Set the first three; the rest starts as zero. */
typedef struct {
    const sf_plan *plan;
    sf_sink sink;
    uint64_t *unwritten; /* for each column, it adds the rows that it reads and that were never written; or NULL */

    uint64_t bytes_read; /* from the files that have been closed */
    bool file_failed;    /* the last failure lay in reading the file, not in what became of its rows */

    sf_source_options options;
    sf_lookup file;
    size_t file_number;
    struct sf_open_task *task;
} sf_scanner;

/* Reads these of the work's positions. */
sf_status sf_scanner_read(sf_scanner *scanner, const sf_work *work, sf_range positions, sf_error *error);

/* Closes the file. Passes `status` on, unless the file has changed since it was inspected: then what was read from it
 * is worthless, and the change is also the likely cause of any failure. */
sf_status sf_scanner_close(sf_scanner *scanner, sf_status status, sf_error *error);

#endif
