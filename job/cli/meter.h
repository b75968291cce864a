/* Shows progress on standard error: a bar on a terminal, occasional lines in a log, and nothing for a short run.
 * SKETCHFOLD_PROGRESS=bar, lines or none overrides the choice. */
#ifndef SF_CLI_METER_H
#define SF_CLI_METER_H

#include "job/parallel/team.h"

/* All zero to begin with. */
typedef struct {
    enum { SF_METER_UNDECIDED, SF_METER_BAR, SF_METER_LINES, SF_METER_NONE } style;
    int columns;
    double last_line, last_bar; /* seconds since the job began */
} sf_meter;

/* An sf_caller's `progress`, whose context is the meter. It prints only when it is time to. */
void sf_meter_show(void *context, const sf_progress_report *report);

#endif
