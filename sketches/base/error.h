/* Functions return a status and fill the caller's error. They never print or exit. */
#ifndef SF_BASE_ERROR_H
#define SF_BASE_ERROR_H

#include "sketchfold/core.h"

#define SF_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define SF_COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define SF_TRY(call)                     \
    do {                                 \
        const sf_status tried_ = (call); \
        if (tried_ != SF_OK)             \
            return tried_;               \
    } while (0)

SF_PRINTF(2) void sf_error_set(sf_error *error, const char *format, ...);

/* These are macros so that the compiler and the analyser see the status. */
#define sf_fail(error, ...) (sf_error_set(error, __VA_ARGS__), SF_FAILED)
#define sf_misuse(error, ...) (sf_error_set(error, __VA_ARGS__), SF_MISUSE)
#define sf_fail_as(its_kind, error, ...)        \
    __extension__({                             \
        const sf_error_kind kind_ = (its_kind); \
        sf_error_set(error, __VA_ARGS__);       \
        (error)->kind = kind_;                  \
        SF_FAILED;                              \
    })
#define sf_out_of_memory(error) sf_fail_as(SF_NO_MEMORY, error, "out of memory")

sf_error_kind sf_errno_kind(int number);

SF_PRINTF(2) void sf_error_prefix(sf_error *error, const char *format, ...);

/* Passes `status` on; if it is a failure, first puts "where: " before the message. */
#define sf_within(status, error, ...)            \
    __extension__({                              \
        const sf_status within_ = (status);      \
        if (within_ != SF_OK)                    \
            sf_error_prefix(error, __VA_ARGS__); \
        within_;                                 \
    })

#endif
