/* Memory that the ranks of a host hold once between them. */
#ifndef SF_PARALLEL_HOST_H
#define SF_PARALLEL_HOST_H

#include "job/parallel/subteam.h"

/* Maps `size` zeroed bytes at `*bytes`, and has each team of ranks that share them run `fill`, which must be
 * collective. Every rank then sees what all wrote. The first `dense_size` bytes get huge pages at once, if the system
 * has any, and the others cost nothing until they are used. Each rank frees them by itself, also after a failure. */
sf_status sf_fill_shared_memory_all(sf_team *team, size_t size, size_t dense_size, void **bytes, sf_team_work *fill,
                                    void *context, sf_error *error);
void sf_shared_memory_free(void *bytes, size_t size);

#endif
