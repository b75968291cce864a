/* Turns one file into tasks, written as bytes that any rank can read.
 *
 *   finding  a name that is empty, or the file's problem; then, without a problem, its stamp and its entries
 *   stamp    as sf_put_stamp writes it, u64 reach
 *   entry    u8 SF_FINDING_SKIPPED, the column's name, the reason; or u8 SF_FINDING_TASK, a task; u8 0 ends them
 *   task     u8 walk, varints positions, grain, step and cost, the steering fields, varint feeds, the feeds
 *   feed     the column's name, its meaning, varint rows, varint fields, the fields
 *   field    name, u8 type, u8 1 if stored as float32, name of its unit
 *   name     text that ends in a zero byte, so that it can be used where it lies
 */
#ifndef SF_PLAN_INSPECT_H
#define SF_PLAN_INSPECT_H

#include "job/plan/tasks.h"

enum { SF_FINDING_END, SF_FINDING_SKIPPED, SF_FINDING_TASK };

/* Appends the file's finding. A bad file fails, unless the request skips those. */
sf_status sf_inspect(const sf_plan *plan, const char *path, sf_buffer *out, sf_error *error);

/* Builds the files, columns and tasks from `plan->findings`, pairs of a varint file and its finding as a text. */
sf_status sf_plan_read_findings(sf_plan *plan, sf_error *error);

#endif
