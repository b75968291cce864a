#include "sketches/registry.h"

const sf_algorithm *const sf_filter_algorithms[] = {NULL};
