/* An experiment's output: a row for each point, with what was set and the statistics of what was measured. */
#ifndef SF_EXPERIMENT_ROWS_H
#define SF_EXPERIMENT_ROWS_H

#include "job/experiment/output.h"

/* Takes an sf_lab whose trials have run. */
sf_rows_printer sf_lab_print;

#endif
