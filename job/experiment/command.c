#include "job/cli/commands.h"
#include "job/experiment/experiments.h"

static const sf_command experiments[] = {
    {"distinct", "Error of distinct counts against size and cardinality", sf_experiment_distinct},
    {"sets", "Error of a set expression as its result shrinks", sf_experiment_sets},
    {"frequency", "Error, recall and speed of counts against size", sf_experiment_frequency},
    {"quantiles", "Rank error in the middle and the tails against size", sf_experiment_quantiles},
    {"shapes", "Rank error against t-digest's at equal size, on many kinds of input", sf_experiment_shapes},
    {"cells", "Error, bytes and memory of a cell against the length of its time axis", sf_experiment_cells},
    {"filters", "False positives, false negatives and speed against bits per key", sf_experiment_filters},
    {"in-table", "Six Bloom filters against an exact hash set", sf_experiment_in_table},
    {"shuffle", "Bytes, time and memory against an exact all-to-all count", sf_experiment_shuffle},
};

static const char about[] = "Measures the sketches in seeded trials, which are spread over the ranks.\v"
                            "Examples:\n"
                            "  mpirun -n 8 sketchfold experiment quantiles -o quantiles.csv\n"
                            "  sketchfold experiment distinct data.h5 -c /events:id --sketch cpc";

sf_status sf_command_experiment(sf_call *call, sf_error *error) {
    return sf_call_dispatch(call, about, experiments, SF_COUNT_OF(experiments), error);
}
