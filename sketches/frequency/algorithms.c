#include "sketches/frequency/queries.h"
#include "sketches/registry.h"

const sf_algorithm *const sf_frequency_algorithms[] = {&sf_misra_gries_algorithm, &sf_count_min_algorithm, NULL};
