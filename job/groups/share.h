/* Shares the cells out during a scan, so that the ranks of a host do not each hold every cell.
 *
 * A rank whose table is due stops reading. Once each rank has stopped or run out of rows, all share: every cell goes to
 * the one rank of the host that keeps it. They then read on. */
#ifndef SF_GROUPS_SHARE_H
#define SF_GROUPS_SHARE_H

#include "job/groups/table.h"
#include "job/parallel/reduce.h"

bool sf_groups_are_due(const sf_team *team, const sf_group_table *table);
sf_status sf_groups_share_all(sf_team *team, sf_group_table *table, sf_traffic *traffic, sf_error *error);

#endif
