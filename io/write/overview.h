/* Many columns at a glance, a row for each. */
#ifndef SF_WRITE_OVERVIEW_H
#define SF_WRITE_OVERVIEW_H

#include "io/write/reply.h"

/* Whether a page for each column would bury the answers, and nobody asked for them by name. */
bool sf_overview_suits(const sf_reply *reply);

sf_status sf_put_overview(sf_buffer *out, sf_reply *reply, sf_error *error);

#endif
