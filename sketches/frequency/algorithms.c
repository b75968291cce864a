#include "sketches/registry.h"

const sf_algorithm *const sf_frequency_algorithms[] = {NULL};
