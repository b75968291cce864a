/* What `experiment shuffle` needs and no real job does: an all-to-all exchange. */
#ifndef SF_PARALLEL_ALLTOALL_H
#define SF_PARALLEL_ALLTOALL_H

#include "job/parallel/team.h"

/* `outgoing` holds `counts[r]` words for each rank r in turn. Replaces `incoming` by the words that all ranks have for
 * this one. A rank whose `status` is a failure makes the call fail everywhere. */
sf_status sf_exchange_all(sf_team *team, sf_status status, const uint64_t *outgoing, const uint64_t *counts,
                          sf_buffer *incoming, sf_error *error);

#endif
