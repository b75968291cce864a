/* Many groups fill the heap with small sketches that are visited in no order. On huge pages, they are spared most
 * page faults and address translations, which is a quarter of their time. */
#ifndef SF_GROUPS_HEAP_H
#define SF_GROUPS_HEAP_H

#include <stddef.h>

/* Call it often as the groups grow; it does nothing while their `bytes` are few. */
void sf_heap_prepare(size_t bytes);

#endif
