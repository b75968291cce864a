/* Whether two results have counted the same rows.
 *
 * They have if they read one column of one file, under conditions that one row could meet both of. One file is one real
 * path, whatever has become of it since; or another path with the same size, time and content, as after a move. */
#ifndef SF_MERGE_OVERLAP_H
#define SF_MERGE_OVERLAP_H

#include "sketches/result/result.h"

/* Refuses results that overlap, and names the file. Columns are paired as a merge pairs them. */
sf_status sf_check_no_overlap(const sf_result *ours, const sf_result *theirs, sf_error *error);

#endif
