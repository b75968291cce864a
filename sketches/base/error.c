#include "sketches/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void sf_error_set(sf_error *error, const char *format, ...) {
    sf_error fresh; // An argument may be the old message.
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    fresh.kind = SF_BAD_INPUT;
    *error = fresh;
}

void sf_error_prefix(sf_error *error, const char *format, ...) {
    char place[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    const sf_error_kind kind = error->kind;
    sf_error_set(error, "%s: %s", place, error->message);
    error->kind = kind;
}

sf_error_kind sf_errno_kind(int number) {
    static const int of_the_path[] = {ENOENT, ENOTDIR, EISDIR, EACCES, EPERM, ELOOP, ENAMETOOLONG};
    for (size_t i = 0; i < SF_COUNT_OF(of_the_path); i++)
        if (number == of_the_path[i])
            return SF_BAD_INPUT;
    return number == ENOMEM ? SF_NO_MEMORY : SF_SYSTEM;
}
