/* Histograms: exact where a summary has counters with the same edges, and otherwise from its quantile sketch. */
#ifndef SF_SUMMARY_HISTOGRAM_H
#define SF_SUMMARY_HISTOGRAM_H

#include "sketches/sketch.h"

extern const sf_algorithm sf_histogram;

/* Those of the summary's counters, or NULL. */
const sf_edges *sf_summary_edges(const sf_summary *summary);

/* As sf_edges_span, for the summary's values. */
sf_status sf_summary_span_edges(sf_summary *summary, sf_edges *edges, sf_error *error);

/* Fills bins + 2 counts, of real weight: below the first bin, each bin, and above the last. */
sf_status sf_summary_bin(sf_summary *summary, const sf_edges *edges, double confidence, sf_estimate *counts,
                         sf_error *error);

#endif
