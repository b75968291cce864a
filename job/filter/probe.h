/* Looking a plan's one column up in a set that every rank holds. */
#ifndef SF_FILTER_PROBE_H
#define SF_FILTER_PROBE_H

#include "job/expression/set.h"
#include "job/filter/emit.h"
#include "sketches/filter/matches.h"

/* Set the first three; the rest starts as zero. */
typedef struct {
    const sf_set *set;   /* of one in parts, only the rows of the present part count */
    bool inverts;        /* emit the rows that are not found */
    sf_emitter *emitter; /* or NULL */

    sf_matches matches;    /* of this rank */
    sf_doubt_tally *doubt; /* of the plan's own conditions; the caller frees it */
    sf_isa isa;
} sf_probe;

/* One pass. */
sf_status sf_probe_all(sf_team *team, const sf_plan *plan, sf_probe *probe, sf_job *job, sf_error *error);
/* After the last: gives rank 0 the tallies of all. */
sf_status sf_probe_finish_all(sf_team *team, sf_probe *probe, sf_error *error);

#endif
