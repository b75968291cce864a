/* --top K --exact: a second pass that counts the candidates. Only candidates and counts cross ranks. */
#ifndef SF_SCAN_RECOUNT_H
#define SF_SCAN_RECOUNT_H

#include "job/scan/scan.h"

/* Makes the counts of every top sketch in rank 0's result exact. */
sf_status sf_recount_all(sf_team *team, const sf_plan *plan, sf_result *result, sf_job *job, sf_error *error);

#endif
