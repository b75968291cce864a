#include "sketches/registry.h"

const sf_algorithm *const sf_distinct_algorithms[] = {NULL};
