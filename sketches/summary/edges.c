#include "sketches/summary/edges.h"

#include "sketches/base/numbers.h"
#include "sketches/result/times.h"

#include <float.h>
#include <math.h>

__extension__ typedef __int128 int128;

sf_status sf_edges_check(const sf_edges *edges, sf_error *error) {
    if (!edges->bins || edges->bins > INT32_MAX / 2)
        return sf_misuse(error, "a histogram needs at least one bin, and at most a billion");
    const double low = sf_value_to_double(edges->low), high = sf_value_to_double(edges->high);
    if (!isfinite(low) || !isfinite(high) || sf_value_compare(edges->low, edges->high) >= 0)
        return sf_misuse(error, "a histogram's range must rise from one finite number to another, not from %g to %g",
                         low, high);
    if (edges->logarithmic && low <= 0)
        return sf_misuse(error, "logarithmic bins must start above 0, not at %g", low);
    return SF_OK;
}

bool sf_edges_equal(const sf_edges *a, const sf_edges *b) {
    return a->bins == b->bins && a->logarithmic == b->logarithmic && a->precision == b->precision &&
           !sf_value_compare(a->low, b->low) && !sf_value_compare(a->high, b->high);
}

static bool as_integer(sf_value number, int128 *integer) {
    sf_value whole;
    if (sf_value_convert(number, SF_INT64, &whole))
        *integer = whole.int64;
    else if (sf_value_convert(number, SF_UINT64, &whole))
        *integer = whole.uint64;
    else
        return false;
    return true;
}

static sf_value of_integer(int128 integer) {
    return sf_number(integer > INT64_MAX ? SF_UINT64 : SF_INT64, (uint64_t)integer);
}

static long double decimal_unit(long double magnitude) {
    return powl(10, floorl(log10l(magnitude)) - 11);
}

/* An edge that is within rounding of a short decimal is that decimal, so that 0.7 falls in the bin that starts there.
 */
static double real_edge(const sf_edges *edges, size_t index, long double linear_unit) {
    const long double low = sf_value_to_double(edges->low), high = sf_value_to_double(edges->high);
    const long double share = (long double)index / edges->bins;
    const long double exact = edges->logarithmic ? low * powl(high / low, share) : low + (high - low) * share;
    const long double scale = edges->logarithmic ? exact : fmaxl(fabsl(low), fabsl(high));
    const long double unit = edges->logarithmic ? decimal_unit(exact) : linear_unit,
                      decimal = rintl(exact / unit) * unit;
    const bool is_decimal = fabsl(decimal - exact) <= fminl(DBL_EPSILON * scale, (high - low) / edges->bins / 1000);
    return (double)(is_decimal ? decimal : exact) + 0.0;
}

static sf_value to_precision(const sf_edges *edges, sf_value edge) {
    return edges->precision == SF_EDGES_FLOAT32 ? sf_typed_as_float32(edge) : edge;
}

/* The first time that is not before the instant. */
static sf_value time_from(sf_nanos instant) {
    int64_t time;
    const bool is_exact = sf_time_from_nanos(instant, &time);
    return sf_number(SF_INT64, (uint64_t)time + !is_exact);
}

void sf_edges_list(const sf_edges *edges, sf_value *list) {
    const double magnitude = fmax(fabs(sf_value_to_double(edges->low)), fabs(sf_value_to_double(edges->high)));
    const long double unit = decimal_unit(magnitude);
    int128 low = 0, high = 0;
    const bool are_integers = !edges->logarithmic && as_integer(edges->low, &low) && as_integer(edges->high, &high);
    const bool are_times = are_integers && edges->precision == SF_EDGES_TIMES;
    const bool keeps_fractions = !are_times && magnitude < 0x1p50;
    if (are_times) {
        low = sf_time_to_nanos((int64_t)low);
        high = sf_time_to_nanos((int64_t)high);
    }
    list[0] = to_precision(edges, edges->low);
    list[edges->bins] = to_precision(edges, edges->high);
    for (size_t i = 1; i < edges->bins; i++) {
        const int128 rise = (high - low) * i, remainder = rise % edges->bins;
        const int128 whole = low + rise / edges->bins + (remainder != 0);
        if (are_integers && !(remainder && keeps_fractions))
            list[i] = are_times ? time_from(whole) : of_integer(whole);
        else
            list[i] = to_precision(edges, sf_real(real_edge(edges, i, unit)));
        if (sf_value_compare(list[i], list[i - 1]) < 0)
            list[i] = list[i - 1];
        if (sf_value_compare(list[i], list[edges->bins]) > 0)
            list[i] = list[edges->bins];
    }
}

void sf_edges_span(sf_edges *edges, const sf_value *values, size_t count) {
    const double least = edges->logarithmic ? 0 : -INFINITY;
    while (count && sf_value_to_double(*values) <= least)
        values++, count--;
    while (count && isinf(sf_value_to_double(values[count - 1])))
        count--;
    edges->low = count ? values[0] : sf_real(1);
    edges->high = count ? values[count - 1] : sf_real(1);
    if (sf_value_compare(edges->low, edges->high) < 0)
        return;
    if (edges->precision == SF_EDGES_TIMES && edges->low.type == SF_INT64 && edges->low.int64 < INT64_MAX - SF_SECOND) {
        edges->high.int64 += SF_SECOND;
        return;
    }
    const double only = sf_value_to_double(edges->low);
    const double margin = fmax(0.5, fabs(only) * 2 * DBL_EPSILON);
    edges->low = sf_real(edges->logarithmic ? fmax(only / 2, DBL_TRUE_MIN) : fmax(only - margin, -DBL_MAX));
    edges->high = sf_real(fmin(edges->logarithmic ? only * 2 : only + margin, DBL_MAX));
}

bool sf_first_key_from(sf_type type, sf_value number, bool inclusive, uint64_t *key) {
    if (type == SF_FLOAT64) {
        const sf_value nearest = sf_real(sf_value_to_double(number));
        const bool is_short = sf_value_compare(nearest, number) < !inclusive;
        *key = sf_key_of(type, nearest.uint64) + is_short;
        return !is_short || nearest.float64 < INFINITY;
    }
    int128 first = 0;
    if (as_integer(number, &first))
        first += !inclusive;
    else
        first = (int128)ceil(fmin(fmax(number.float64, -0x1p65), 0x1p65));
    first -= type == SF_INT64 ? INT64_MIN : 0;
    *key = first < 0 ? 0 : (uint64_t)first;
    return first <= UINT64_MAX;
}
