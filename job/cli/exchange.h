/* What `export` and `import` share: one file in, one file out, the other side's name and the type of the items. */
#ifndef SF_CLI_EXCHANGE_H
#define SF_CLI_EXCHANGE_H

#include "io/saved/datasketches/image.h"
#include "job/cli/call.h"

typedef struct {
    const char *output, *column;
    sf_image_terms terms;
} sf_exchange;

/* The keys of --to or --from, and of --type. A command's own options follow. */
enum { SF_EXCHANGE_SIDE = SF_LONG_OPTION, SF_EXCHANGE_TYPE, SF_EXCHANGE_OWN };

/* Takes those two, -o and -c into an sf_exchange. */
sf_status sf_exchange_take(void *exchange, int key, const char *argument, sf_error *error);

/* After parsing: refuses a call without one input and an output. */
sf_status sf_exchange_check(const sf_call *call, const sf_exchange *exchange, sf_error *error);

/* Says what was written, from or to an image of this size. */
sf_status sf_exchange_report(const sf_call *call, const sf_exchange *exchange, size_t bytes, sf_error *error);

#endif
