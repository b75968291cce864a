/* Zeroed memory for large tables that are read at random. It lies on huge pages where the system has them, which
 * spares most address translations and page faults. */
#ifndef SF_BASE_PAGES_H
#define SF_BASE_PAGES_H

#include <stddef.h>

/* Aligned to a cache line, or NULL. */
void *sf_pages_allocate(size_t size);
/* `size` is what was asked for. */
void sf_pages_free(void *pages, size_t size);
/* Asks for huge pages in memory from malloc that is about to be filled. */
void sf_pages_advise(void *bytes, size_t size);

#endif
