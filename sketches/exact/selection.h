/* Finds exact quantiles and ranks of rows that stay where they are.
 *
 * It goes in rounds. A round cuts the keys into intervals, and every process counts its rows in each. Summed, those
 * counts give the exact weight below each cut, so they show for certain in which interval a quantile lies. The
 * intervals in which a sketch expects one are open: their rows are also kept, and sketched. That sketch places the next
 * round's cuts, some hundred times closer, or holds so few values that it has the answer. A quantile that turns up in a
 * closed interval only opens it for the next round.
 *
 * While every process could keep its open rows, the next round reads only those. Otherwise it takes a pass over the
 * data. Either way only counts and sketches are sent. Both ends of a bracket get an interval of their own, so ties
 * there are counted and never kept. */
#ifndef SF_EXACT_SELECTION_H
#define SF_EXACT_SELECTION_H

#include "sketches/exact/settled.h"

typedef enum { SF_ROUND_NONE, SF_ROUND_READS, SF_ROUND_REPLAYS } sf_round;

/* The bytes of open rows that a process keeps, over all its selections. */
typedef struct {
    uint64_t used, most;
} sf_keep_budget;

typedef struct {
    double share;
    uint64_t low, high; /* the keys between which it is expected */
    sf_round next;
} sf_target;

/* All zero wants nothing. */
typedef struct {
    sf_target *targets;
    size_t target_count;
    sf_round round; /* the one that is due, to which the rest belongs */
    bool is_vast;   /* its open rows are too many to keep, so their sketches should be fine ones */
    double rows_per_weight;
    uint64_t *starts; /* of the intervals; the first is 0 */
    struct sf_interval *intervals;
    size_t interval_count;
} sf_selection;

void sf_selection_free(sf_selection *self, sf_keep_budget *budget);

/* Plans the first round, from a summary's quantile sketch: for the quantiles at these shares, and the weight below
 * these keys. `kept` gets about how many bytes of open rows it will meet. */
sf_status sf_selection_start(sf_selection *self, sf_summary *summary, const double *shares, size_t share_count,
                             const uint64_t *keys, size_t key_count, uint64_t *kept, sf_error *error);

/* The round that is due, for the other processes. A round that replays is done on getting it, from the rows kept. */
void sf_selection_put_round(const sf_selection *self, sf_buffer *out);
sf_status sf_selection_get_round(sf_selection *self, sf_cursor *in, sf_isa isa, sf_keep_budget *budget,
                                 sf_error *error);

/* Takes rows in a round that reads. */
sf_status sf_selection_add(sf_selection *self, const sf_batch *batch, sf_keep_budget *budget, sf_error *error);

/* What a process has counted and sketched in this round, and adding another's to it. */
sf_status sf_selection_put_counts(sf_selection *self, sf_buffer *out, sf_error *error);
sf_status sf_selection_add_counts(sf_selection *self, sf_cursor *in, sf_error *error);

/* With all processes' counts: notes in `settled` what they show, and plans the next round in `next`, which is empty. */
sf_status sf_selection_advance(sf_selection *self, sf_settled *settled, sf_selection *next, sf_error *error);

#endif
