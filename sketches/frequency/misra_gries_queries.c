/* What misra-gries answers: one value's count, and the values that stand out. */
#include "sketches/base/numbers.h"
#include "sketches/frequency/misra_gries.h"

#include <stdlib.h>

static sf_count count_of(sf_value value, const sf_counter *counter) {
    return (sf_count){value, counter->count + counter->doubt / 2, counter->count, sf_counter_upper(counter)};
}

static sf_count count(sf_sketch *base, sf_value value, double confidence) {
    (void)confidence;
    const sf_misra_gries *sketch = sf_misra_gries_settled(base);
    const sf_text text = sketch->tally.is_text ? value.text : (sf_text){0};
    const sf_counter *counter = sf_tally_find(&sketch->tally, sf_misra_gries_word(sketch, value), text);
    return counter ? count_of(value, counter) : (sf_count){.value = value, .upper = sketch->floor};
}

static int most_frequent_first(const void *first, const void *second) {
    const sf_count *a = first, *b = second;
    return a->estimate != b->estimate ? SF_COMPARE(b->estimate, a->estimate) : sf_value_compare(a->value, b->value);
}

/* A value stands out if it is certainly more frequent than every value without a counter. */
static void list_outstanding(const sf_misra_gries *sketch, sf_top *answer) {
    for (size_t i = 0; i < sketch->tally.length; i++) {
        const sf_counter *counter = &sketch->tally.counters[i];
        if (counter->count > sketch->floor)
            answer->items[answer->count++] = count_of(sf_tally_value(&sketch->tally, sketch->base.type, i), counter);
        else
            answer->cutoff = sf_max(answer->cutoff, sf_counter_upper(counter));
    }
}

static sf_status top(sf_sketch *base, size_t k, sf_top *answer, sf_error *error) {
    const sf_misra_gries *sketch = sf_misra_gries_settled(base);
    *answer = (sf_top){.items = malloc(((size_t)sketch->tally.length + 1) * sizeof(sf_count)),
                       .cutoff = sketch->floor,
                       .exact = !sketch->floor || sketch->recounted};
    if (!answer->items)
        return sf_out_of_memory(error);
    list_outstanding(sketch, answer);
    qsort(answer->items, answer->count, sizeof *answer->items, most_frequent_first);
    while (answer->count > k)
        answer->cutoff = sf_max(answer->cutoff, answer->items[--answer->count].upper);
    answer->proven = answer->count == k || !answer->cutoff;
    for (size_t i = 0; i < answer->count; i++)
        answer->proven &= answer->items[i].lower >= answer->cutoff;
    return SF_OK;
}

const struct sf_frequency_queries sf_misra_gries_queries = {.count = count, .top = top};
