/* Shows progress on standard error: a bar on a terminal, occasional lines in a log, and nothing for a short run.
 * SKETCHFOLD_PROGRESS=bar, lines or none overrides the choice. */
#ifndef SF_PARALLEL_METER_H
#define SF_PARALLEL_METER_H

#include <stdbool.h>
#include <stdint.h>

/* Times are seconds since the job began. */
typedef struct {
    const char *task, *unit;
    uint64_t earlier, total; /* the work that was finished before `start`, and all the work */
    double start;
    double last_line; /* carried from one meter to the next, so that a run of short phases is still logged */

    enum { SF_METER_UNDECIDED, SF_METER_BAR, SF_METER_LINES, SF_METER_NONE } style;
    int columns;
    double last_bar;
} sf_meter;

/* `work` is what has been done since the start. Prints only when it is time to. */
void sf_meter_show(sf_meter *meter, uint64_t work, double now);
/* Takes the bar off the screen. */
void sf_meter_clear(const sf_meter *meter);

#endif
