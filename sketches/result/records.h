/* The string interner: different strings of bytes, numbered in the order in which they came. */
#ifndef SF_RESULT_RECORDS_H
#define SF_RESULT_RECORDS_H

#include "sketches/base/value.h"

/* All zero is empty. */
typedef struct {
    sf_buffer bytes;
    size_t *ends, count;
    uint64_t *slots; /* a hash table: the top half of a record's hash, above its number plus one */
    size_t slot_count;
} sf_records;

void sf_records_free(sf_records *records);
size_t sf_records_memory(const sf_records *records);

/* Finds the record's number, adding the record if it is new. Returns false when memory runs out. */
bool sf_records_intern(sf_records *records, sf_text record, size_t *number);
/* The same for many, and faster. */
bool sf_records_intern_each(sf_records *records, const sf_text *texts, size_t count, uint64_t *numbers);

/* Whether it is there, and then its number. */
bool sf_records_find(const sf_records *records, sf_text record, size_t *number);

/* Valid until a record is added. */
static inline sf_text sf_records_at(const sf_records *records, size_t number) {
    const size_t start = number ? records->ends[number - 1] : 0;
    return (sf_text){(const char *)records->bytes.bytes + start, records->ends[number] - start};
}

#endif
