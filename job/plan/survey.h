/* Gives the CSV files of a job the types that one joined file would have. A column that holds only digits in one file
 * may be text in the next, so before any file is inspected, the ranks share out the files, the lender
 * (io/formats/lender.h) surveys each, and every rank's lender hears of them all. */
#ifndef SF_PLAN_SURVEY_H
#define SF_PLAN_SURVEY_H

#include "job/parallel/team.h"
#include "job/plan/binding.h"

/* Only rank 0 has the paths. Adds the types to the clauses' `cache_key`. */
sf_status sf_survey_csv_all(sf_team *team, sf_clauses *clauses, const sf_strings *paths, sf_error *error);

#endif
