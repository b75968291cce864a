#include "sketches/registry.h"

extern const sf_algorithm sf_blocked_bloom, sf_bloom, sf_cuckoo, sf_vacuum, sf_quotient, sf_cascade, sf_chaotic;

const sf_algorithm *const sf_filter_algorithms[] = {&sf_blocked_bloom, &sf_bloom,   &sf_cuckoo,  &sf_vacuum,
                                                    &sf_quotient,      &sf_cascade, &sf_chaotic, NULL};
