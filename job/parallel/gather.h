/* Small things that one rank or all ranks know, and that all need. */
#ifndef SF_PARALLEL_GATHER_H
#define SF_PARALLEL_GATHER_H

#include "job/parallel/team.h"
#include "sketches/base/strings.h"

/* Replaces rank 0's bytes by those of all ranks, end to end. `status` is that of making them. */
sf_status sf_collect_all(sf_team *team, sf_status status, sf_buffer *bytes, sf_error *error);
/* The same, for every rank. */
sf_status sf_gather_all(sf_team *team, sf_status status, sf_buffer *bytes, sf_error *error);

/* Gives every rank rank 0's bytes. `status` is that of making them. */
sf_status sf_share_all(sf_team *team, sf_status status, sf_buffer *bytes, sf_error *error);
/* The same for a list, which is empty on the other ranks. */
sf_status sf_share_strings_all(sf_team *team, sf_status status, sf_strings *list, sf_error *error);

/* Gives each rank its own bytes, which rank 0 makes one rank at a time. They go down the tree in bounded messages, so
 * no rank holds much more than its own. `status` is that of preparing them; adds to `bytes_sent` on every rank. */
typedef void sf_part_maker(void *state, int rank, sf_buffer *part);
sf_status sf_scatter_all(sf_team *team, sf_status status, sf_part_maker *make, void *state, sf_buffer *own,
                         uint64_t *bytes_sent, sf_error *error);

#endif
