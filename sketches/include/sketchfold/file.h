/* Summaries in .sk files, which the sketchfold program shows, merges and combines in set expressions. */
#ifndef SKETCHFOLD_FILE_H
#define SKETCHFOLD_FILE_H

#include "sketchfold/core.h"

/* Saves the summary as a column with this name; for NULL, as one that merges with a lone column of any name. A crash
 * or a full disk leaves an earlier file at `path` whole. */
SF_API sf_status sf_summary_save(sf_summary *summary, const char *column, const char *path, sf_error *error);

/* Loads one column of a file without groups; `column` may be NULL if there is only one. The caller destroys the
 * summary, which can go on being updated and merged. */
SF_API sf_status sf_summary_load(const char *path, const char *column, sf_summary **summary, sf_error *error);

#endif
