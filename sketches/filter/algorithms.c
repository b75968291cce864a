#include "sketches/registry.h"

extern const sf_algorithm sf_blocked_bloom, sf_bloom;

const sf_algorithm *const sf_filter_algorithms[] = {&sf_blocked_bloom, &sf_bloom, NULL};
