/* From stored counts of steps since an epoch to times, as sketches/result/times.h has them. */
#ifndef SF_DECODE_TIMES_H
#define SF_DECODE_TIMES_H

#include "sketches/base/isa.h"
#include "sketches/base/value.h"
#include "sketches/result/times.h"

typedef struct {
    sf_calendar calendar; /* none, if the values are not times */
    sf_nanos epoch, step;
    int64_t months; /* in place of a step, for datetime64[M] and [Y] */
} sf_clock;

/* Of a type such as "datetime64[10ms]". Any other type, and a step finer than a nanosecond, gives no calendar. */
sf_clock sf_clock_of_dtype(const char *dtype);

/* The count at which it shows a time, if there is one of that type. */
bool sf_clock_count(const sf_clock *clock, int64_t time, sf_type type, sf_value *count);

/* The usual case, in vector code. False if some count is NaN, or lies centuries from the first; `times` is then
 * spoilt, and so must not be `counts`. */
bool sf_clock_read_fast(const sf_clock *clock, sf_isa isa, sf_type type, const sf_bits *counts, size_t count,
                        sf_bits *times);

/* Any case, with the same results. `missing` may be NULL. Fails for a count that no time can hold. */
sf_status sf_clock_read(const sf_clock *clock, sf_isa isa, sf_type type, const sf_bits *counts, size_t count,
                        const uint8_t *missing, sf_bits *times, sf_error *error);

#endif
