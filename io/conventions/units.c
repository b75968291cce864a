#include "io/conventions/units.h"

#include <math.h>
#include <pthread.h>
#include <string.h>
#include <udunits2.h>

/* Whether converting changes no number. Comparing the units themselves would trip over rounding, as in 1e-3 m and mm,
 * and converting also works between a unit and its reciprocal. */
static bool convert_alike(ut_unit *a, ut_unit *b) {
    cv_converter *converter = a && b ? ut_get_converter(a, b) : NULL;
    bool alike = converter != NULL;
    for (int number = 1; alike && number <= 3; number++)
        alike = fabs(cv_convert_double(converter, number) - number) < 1e-12;
    cv_free(converter);
    return alike;
}

bool sf_udunits_equal(const char *a, const char *b) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // Its parser has global state.
    static ut_system *database;
    // It knows one calendar, and months of a fixed length: so it cannot judge the times that were left as numbers.
    if (strstr(a, " since ") || strstr(b, " since "))
        return false;
    pthread_mutex_lock(&lock);
    const ut_error_message_handler handler = ut_set_error_message_handler(ut_ignore);
    if (!database)
        database = ut_read_xml(NULL);
    ut_unit *ours = database ? ut_parse(database, a, UT_UTF8) : NULL;
    ut_unit *theirs = database ? ut_parse(database, b, UT_UTF8) : NULL;
    const bool equal = convert_alike(ours, theirs);
    ut_free(ours);
    ut_free(theirs);
    ut_set_error_message_handler(handler);
    pthread_mutex_unlock(&lock);
    return equal;
}
