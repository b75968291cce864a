/* Different strings of bytes, numbered in the order in which they came. */
#ifndef SF_RESULT_RECORDS_H
#define SF_RESULT_RECORDS_H

#include "sketches/base/value.h"

/* All zero is empty. */
typedef struct {
    sf_buffer bytes;
    size_t *ends, count;
    size_t *slots, slot_count; /* a hash table of numbers plus one */
} sf_records;

void sf_records_free(sf_records *records);

/* Finds the record's number, adding the record if it is new. Returns false when memory runs out. */
bool sf_records_intern(sf_records *records, sf_text record, size_t *number);

/* Valid until a record is added. */
sf_text sf_records_at(const sf_records *records, size_t number);

#endif
