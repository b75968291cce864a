/* Turns one file into tasks, written as a report that any rank can read.
 *
 *   report  name of the file's problem; or an empty name, its stamp, u64 reach, text of its snapshot, and entries
 *   entry   u8 SF_REPORT_TASK and a task; SF_REPORT_SCHEMA and the u64 hash of a schema among the shared records;
 *           SF_REPORT_SKIPPED, a column's name and the reason; SF_REPORT_UNMATCHED, varint selector and the message
 *
 * What most files have in common is written once, as a shared record: SF_REPORT_SCHEMA and a schema; or
 * SF_REPORT_NAME, a name as an expression typed it and the selector that it meant. */
#ifndef SF_PLAN_INSPECT_H
#define SF_PLAN_INSPECT_H

#include "job/plan/task.h"

enum { SF_REPORT_TASK, SF_REPORT_SCHEMA, SF_REPORT_SKIPPED, SF_REPORT_UNMATCHED, SF_REPORT_NAME };

/* Writes the file's report into the empty `out`; its tasks do not know the file's number. A bad file fails, unless the
 * request skips those. */
sf_status sf_inspect(sf_clauses *clauses, const char *path, sf_buffer *out, sf_records *shared, sf_error *error);

#endif
