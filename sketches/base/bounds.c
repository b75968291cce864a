#include "sketches/base/bounds.h"

#include <math.h>

sf_status sf_confidence_check(double confidence, sf_error *error) {
    if (confidence > 0 && confidence < 1)
        return SF_OK;
    return sf_misuse(error, "the confidence must lie between 0 and 1, not %g", confidence);
}

double sf_normal_deviations(double confidence) {
    // Newton's method on log erfc, which is concave, so it converges from the bound exp(-x^2) above the root.
    double target = log1p(-confidence), x = sqrt(-target);
    for (int step = 0; step < 8; step++) {
        double tail = erfc(x), move = (log(tail) - target) * tail / (M_2_SQRTPI * exp(-x * x));
        x += move;
        if (fabs(move) < 1e-9)
            break;
    }
    return x * M_SQRT2;
}
