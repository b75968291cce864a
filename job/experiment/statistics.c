#include "job/experiment/statistics.h"

#include "sketches/base/bounds.h"

#include <math.h>

#define CONFIDENCE 0.95

/* Cornish and Fisher's expansion (Abramowitz and Stegun, 26.7.5) is good to 1% from three degrees of freedom on. */
static double student_deviations(double freedom) {
    if (freedom < 3)
        return freedom < 2 ? tan(M_PI_2 * CONFIDENCE) : CONFIDENCE * sqrt(2 / (1 - CONFIDENCE * CONFIDENCE));
    double z = sf_normal_deviations(CONFIDENCE), square = z * z;
    double first = (square + 1) / 4, second = ((5 * square + 16) * square + 3) / 96;
    double third = (((3 * square + 19) * square + 17) * square - 15) / 384;
    return z * (1 + (first + (second + third / freedom) / freedom) / freedom);
}

/* The regularised lower incomplete gamma function, by its series. */
static double gamma_share(double shape, double x) {
    double sum = 0, term = 1 / shape;
    for (uint64_t step = 1; term > sum * 1e-12; step++) {
        sum += term;
        term *= x / (shape + (double)step);
    }
    return sum * exp(shape * log(x) - x - lgamma(shape));
}

/* The quantile of a chi-square variable that is divided by its degrees of freedom. */
static double chi_square_quantile(double freedom, double share) {
    double low = 0, high = 1 + 5 * sqrt(2 / freedom);
    for (int step = 0; step < 50; step++) {
        double middle = (low + high) / 2;
        *(gamma_share(freedom / 2, middle * freedom / 2) < share ? &low : &high) = middle;
    }
    return high;
}

typedef struct {
    double mean, variance;
} moments;

static moments moments_of(const double *samples, size_t count, bool squared) {
    double mean = 0, spread = 0;
    for (size_t i = 0; i < count; i++) {
        double sample = squared ? samples[i] * samples[i] : samples[i], step = sample - mean;
        mean += step / (double)(i + 1);
        spread += step * (sample - mean);
    }
    return (moments){mean, count > 1 ? spread / (double)(count - 1) : NAN};
}

static sf_estimate mean_of(moments of, double count, double least) {
    double margin = student_deviations(count - 1) * sqrt(of.variance / count);
    return (sf_estimate){of.mean, of.mean - margin < least ? least : of.mean - margin, of.mean + margin, false};
}

static sf_estimate mean_square_of(moments of, double count) {
    // Satterthwaite's degrees of freedom, but never more than normal errors would have.
    double freedom = fmax(1, fmin(count, 2 * count * of.mean * of.mean / of.variance));
    return (sf_estimate){of.mean, of.mean / chi_square_quantile(freedom, (1 + CONFIDENCE) / 2),
                         of.mean / chi_square_quantile(freedom, (1 - CONFIDENCE) / 2), false};
}

static sf_estimate success_rate_of(double rate, double count) {
    double z = sf_normal_deviations(CONFIDENCE), pull = z * z / count;
    double centre = (rate + pull / 2) / (1 + pull);
    double margin = sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull);
    return (sf_estimate){rate, rate == 0 ? 0 : centre - margin, rate == 1 ? 1 : centre + margin, false};
}

sf_estimate sf_statistic_of(sf_statistic statistic, const double *samples, size_t count) {
    moments of = moments_of(samples, count, statistic == SF_MEAN_SQUARE || statistic == SF_ROOT_MEAN_SQUARE);
    if (statistic == SF_MEAN || statistic == SF_SIGNED_MEAN)
        return mean_of(of, (double)count, statistic == SF_MEAN ? 0 : -INFINITY);
    if (statistic == SF_SUCCESS_RATE)
        return success_rate_of(of.mean, (double)count);
    sf_estimate square = mean_square_of(of, (double)count);
    if (statistic == SF_MEAN_SQUARE)
        return square;
    return (sf_estimate){sqrt(square.estimate), sqrt(square.lower), sqrt(square.upper), false};
}
