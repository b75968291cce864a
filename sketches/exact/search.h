/* Makes one summary's answers exact, by going over its rows again wherever they lie.
 *
 * The process that has the summary writes down what there is to find, and every process makes a search of that. Each
 * round, all feed their searches their own rows, the searches' counts are added up, and one of them works out the next
 * round for all. The last round's news is the outcome, which goes into the summary (settled.h).
 *
 * The first round counts the candidates for the top values, and sets a bit for each integer that occurs. Quantiles may
 * take more rounds (selection.h). Nothing here knows of files or MPI. */
#ifndef SF_EXACT_SEARCH_H
#define SF_EXACT_SEARCH_H

#include "sketches/exact/selection.h"

/* What will be asked of the summary. */
typedef struct {
    const double *shares; /* of quantiles */
    const sf_value *ranked, *counted;
    size_t share_count, ranked_count, counted_count;
    const sf_edges *edges; /* of a histogram, or NULL */
    bool top;
    uint64_t bitmap_bytes; /* the most that a distinct count may take; 0 for no such count */
} sf_wanted;

typedef struct sf_search sf_search;

/* Appends the start of a search, and gives about the memory that it takes on each process. That is 0, and nothing is
 * appended, if no further pass could improve an answer. */
sf_status sf_search_put_start(sf_summary *summary, const sf_wanted *wanted, sf_buffer *out, uint64_t *memory,
                              sf_error *error);

/* The budget must outlive the search, which is freed also after a failure. */
sf_status sf_search_create(sf_cursor *in, sf_isa isa, sf_keep_budget *budget, sf_search **search, sf_error *error);
void sf_search_free(sf_search *self);

/* The round that is due. */
sf_round sf_search_round(const sf_search *self);

/* Before the first round, the caller lends the search this many zeroed words; and after it, ORs those of all processes
 * into those of the one that advances. */
size_t sf_search_bitmap_words(const sf_search *self);
void sf_search_lend_bitmap(sf_search *self, uint64_t *words);

/* In a round that reads: takes what sf_summary_add took. */
sf_status sf_search_add(sf_search *self, const sf_vector *values, const sf_vector *weights, sf_error *error);

sf_status sf_search_put_counts(sf_search *self, sf_buffer *out, sf_error *error);
sf_status sf_search_add_counts(sf_search *self, sf_cursor *in, sf_error *error);

/* On the one process that has added all counts in every round: appends the news. Fails if the rows are not those that
 * the summary saw. */
sf_status sf_search_advance(sf_search *self, sf_buffer *news, sf_error *error);

/* On every process. `summary` is NULL except where the search started. */
sf_status sf_search_get_news(sf_search *self, sf_cursor *news, sf_summary *summary, sf_error *error);

#endif
