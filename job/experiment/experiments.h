/* One file each. */
#ifndef SF_EXPERIMENT_EXPERIMENTS_H
#define SF_EXPERIMENT_EXPERIMENTS_H

#include "job/cli/call.h"

sf_status sf_experiment_distinct(sf_call *call, sf_error *error);
sf_status sf_experiment_sets(sf_call *call, sf_error *error);
sf_status sf_experiment_frequency(sf_call *call, sf_error *error);
sf_status sf_experiment_quantiles(sf_call *call, sf_error *error);
sf_status sf_experiment_shapes(sf_call *call, sf_error *error);
sf_status sf_experiment_cells(sf_call *call, sf_error *error);
sf_status sf_experiment_filters(sf_call *call, sf_error *error);
sf_status sf_experiment_in_table(sf_call *call, sf_error *error);
sf_status sf_experiment_shuffle(sf_call *call, sf_error *error);

#endif
