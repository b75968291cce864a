#include "sketches/distinct/distinct.h"
#include "sketches/registry.h"

const sf_algorithm *const sf_distinct_algorithms[] = {&sf_cpc, &sf_hll, &sf_loglog, &sf_theta, NULL};
