/* The steps of sf_page_list_merge, for those whose pages come a few at a time or lie on several ranks. */
#ifndef SF_RESULT_PAGE_MERGE_H
#define SF_RESULT_PAGE_MERGE_H

#include "sketches/result/page.h"

/* Two lists of one type and with the same sketches, on their way into a third. Pages may be pushed onto either input,
 * and popped from `merged`, at any time. All zero is empty. */
typedef struct {
    sf_page_list inputs[2];
    size_t used[2]; /* groups of each one's first page */
    sf_page_list merged;
} sf_page_merger;

void sf_page_merger_free(sf_page_merger *merger);

/* Merges until one of the inputs' pages is used up. If an input is empty, it is taken to have ended. */
sf_status sf_page_merger_step(sf_page_merger *merger, sf_error *error);

/* Moves the groups before `limit` to the end of `front`. */
sf_status sf_page_list_split(sf_page_list *list, const sf_group *limit, sf_page_list *front, sf_error *error);

#endif
