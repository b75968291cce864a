#include "sketches/registry.h"

const sf_algorithm *const sf_quantile_algorithms[] = {NULL};
