#include "sketches/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void sf_error_set(sf_error *error, const char *format, ...) {
    sf_error fresh; // An argument may be the old message.
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}

void sf_error_prefix(sf_error *error, const char *format, ...) {
    char place[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    sf_error_set(error, "%s: %s", place, error->message);
}
