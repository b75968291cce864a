/* Whether values are in a set. Needs a filter in the summary, such as "blocked-bloom:keys=1e6,error=0.01".
 *
 * `keys` is the most distinct values expected, and `error` the false-positive rate at that many. More are welcome,
 * but raise the rate. Without `keys` a filter has nothing to be sized by, and keeps the whole hash of each value. */
#ifndef SKETCHFOLD_FILTER_H
#define SKETCHFOLD_FILTER_H

#include "sketchfold/core.h"

/* Sets each `passed` to 1 if that value may be in the set, and to 0 if it is not. NaN never passes. Any numeric type
 * may probe any other, but numbers and text do not mix. */
SF_API sf_status sf_summary_probe(sf_summary *summary, const sf_array *array, uint8_t *passed, sf_error *error);

/* The chance that a value outside the set passes, and that one inside does not, which is 0 for all but `chaotic`.
 * Each call reads the whole filter. Without a filter, both are NaN. */
SF_API double sf_summary_false_positive_rate(sf_summary *summary);
SF_API double sf_summary_false_negative_rate(sf_summary *summary);

/* Takes values out of a cuckoo, vacuum, quotient or cascade filter that was made with `deletable=1`. A value that was
 * added n times leaves after n removals; weights count as in an update.
 *
 * Remove only what was added. Any other value is refused if the filter can tell, with those before it removed; but
 * if it is a false positive, it takes a true member's place with it. The totals and the summary's other sketches go
 * on describing everything that was added. */
SF_API sf_status sf_summary_remove(sf_summary *summary, const sf_array *array, sf_error *error);

/* Storage outside memory. `map` gives `size` zeroed bytes that the system may page out, such as a mapped file. */
typedef struct sf_spill {
    void *(*map)(void *context, size_t size, sf_error *error);
    void (*unmap)(void *context, void *bytes, size_t size);
    void *context; /* must outlive the summary */
} sf_spill;

/* Spills to files that have no name, in this folder; for NULL, in $TMPDIR or else /var/tmp. */
SF_API sf_spill sf_spill_to_folder(const char *folder);

/* Tells a cascade filter where to put what exceeds its `memory`. Until then, and after loading, it is all in memory. */
SF_API sf_status sf_summary_set_spill(sf_summary *summary, const sf_spill *spill, sf_error *error);

#endif
