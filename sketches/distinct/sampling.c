#include "sketches/distinct/sampling.h"

#include "sketches/base/bounds.h"

#include <math.h>

/* One of `trials` and `rate` is unknown, and 0. */
typedef struct {
    double successes, trials, rate;
} experiment;

/* The binomial tail beyond these successes is about the normal tail beyond the root of this, and that bounds it
 * once the successes are moved by one towards the mean. */
static double deviance(experiment seen, double unknown) {
    double trials = seen.trials ? seen.trials : unknown, rate = seen.trials ? unknown : seen.rate;
    double failures = trials - seen.successes, sum = 0;
    if (seen.successes > 0)
        sum += seen.successes * log(seen.successes / (trials * rate));
    if (failures > 0)
        sum += failures * (log1p(-seen.successes / trials) - log1p(-rate));
    return 2 * sum;
}

/* Where, on the way from the likeliest value of the unknown to `far`, the deviance passes z^2; or else `far`. */
static double last_plausible(experiment seen, double likeliest, double far, double z) {
    const double precision = 1e-6 * fabs(far - likeliest);
    for (int step = 0; step < 60 && fabs(far - likeliest) > precision; step++) {
        double middle = (likeliest + far) / 2;
        *(deviance(seen, middle) > z * z ? &far : &likeliest) = middle;
    }
    return far;
}

sf_estimate sf_sample_population(double kept, double rate, double confidence) {
    double z = sf_normal_deviations(confidence), more = kept + 1, fewer = kept - 1;
    double reach = (z * sqrt(more) + z * z) / rate; // Past any bound.
    sf_estimate population = {.estimate = kept / rate, .lower = kept};
    population.upper =
        last_plausible((experiment){.successes = more, .rate = rate}, more / rate, more / rate + reach, z);
    if (fewer / rate > kept)
        population.lower = last_plausible((experiment){.successes = fewer, .rate = rate}, fewer / rate,
                                          fmax(kept, fewer / rate - reach), z);
    return population;
}

sf_estimate sf_sample_share(double marked, double kept, double confidence) {
    double z = sf_normal_deviations(confidence), more = marked + 1, fewer = marked - 1;
    return (sf_estimate){
        .estimate = kept > 0 ? marked / kept : NAN,
        .lower = fewer > 0 ? last_plausible((experiment){.successes = fewer, .trials = kept}, fewer / kept, 0, z) : 0,
        .upper = more < kept ? last_plausible((experiment){.successes = more, .trials = kept}, more / kept, 1, z) : 1,
    };
}
