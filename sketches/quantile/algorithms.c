#include "sketches/registry.h"

extern const sf_algorithm sf_tails;

const sf_algorithm *const sf_quantile_algorithms[] = {&sf_tails, NULL};
