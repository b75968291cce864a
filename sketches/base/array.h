/* Growth for the arrays that are kept as a pointer and a count. */
#ifndef SF_BASE_ARRAY_H
#define SF_BASE_ARRAY_H

#include <stdlib.h>
#include <string.h>

/* Makes room for one more item. The capacity is implied: the next power of two. */
static inline void *sf_array_grown(void *items, size_t count, size_t item_size) {
    return count & (count - 1) ? items : reallocarray(items, count ? 2 * count : 1, item_size);
}

/* Appends a zeroed item to an array that has only ever grown this way, and gives its address, or NULL. */
#define SF_APPEND(items, count)                                                      \
    __extension__({                                                                  \
        __typeof__(items) appended_ = sf_array_grown(items, count, sizeof *(items)); \
        if (appended_) {                                                             \
            (items) = appended_;                                                     \
            appended_ = memset(appended_ + (count)++, 0, sizeof *(items));           \
        }                                                                            \
        appended_;                                                                   \
    })

#endif
