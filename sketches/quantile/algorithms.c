#include "sketches/quantile/contents.h"
#include "sketches/registry.h"

extern const sf_algorithm sf_tails, sf_spline, sf_kll_top, sf_kll_gk, sf_mrl, sf_low_discrepancy, sf_greenwald_khanna,
    sf_felber_ostrovsky, sf_sample;

const sf_algorithm *const sf_quantile_algorithms[] = {&sf_tails,           &sf_spline,           &sf_kll,
                                                      &sf_kll_top,         &sf_kll_gk,           &sf_mrl,
                                                      &sf_low_discrepancy, &sf_greenwald_khanna, &sf_felber_ostrovsky,
                                                      &sf_sample,          &sf_t_digest,         NULL};
