/* Memory that the ranks of a host hold once between them. */
#ifndef SF_PARALLEL_HOST_H
#define SF_PARALLEL_HOST_H

#include "job/parallel/subteam.h"

/* Maps `size` zeroed bytes at `*bytes`, and has each team of ranks that share them run `fill`, which must be
 * collective. Every rank then sees what all wrote, and later unmaps them by itself, also after a failure unless they
 * are NULL. */
sf_status sf_fill_shared_memory_all(sf_team *team, size_t size, void **bytes, sf_team_work *fill, void *context,
                                    sf_error *error);

#endif
