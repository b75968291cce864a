/* A value is its meaning, not its bytes: these compare, convert, parse and encode by that rule. */
#ifndef SF_BASE_VALUE_H
#define SF_BASE_VALUE_H

#include "sketches/base/bytes.h"

#define SF_SIGN_BIT (UINT64_C(1) << 63)

/* The 8 bytes of a number of any type, whatever they were stored as. */
typedef uint64_t __attribute__((may_alias)) sf_bits;

static inline bool sf_type_is_number(sf_type type) {
    return type <= SF_FLOAT64;
}

/* The size of one element of an array of this type. */
static inline size_t sf_type_size(sf_type type) {
    return sf_type_is_number(type) ? sizeof(uint64_t) : sizeof(sf_text);
}

const char *sf_type_name(sf_type type);

static inline sf_value sf_number(sf_type type, uint64_t bits) {
    return (sf_value){.type = type, .uint64 = bits};
}

static inline sf_value sf_real(double number) {
    return (sf_value){.type = SF_FLOAT64, .float64 = number};
}

static inline sf_value sf_value_at(sf_type type, const void *values, size_t index) {
    if (sf_type_is_number(type))
        return sf_number(type, ((const sf_bits *)values)[index]);
    return (sf_value){.type = type, .text = ((const sf_text *)values)[index]};
}

static inline sf_text sf_text_of(const char *string) {
    return (sf_text){string, strlen(string)};
}

static inline bool sf_text_equal(sf_text a, sf_text b) {
    if (a.length != b.length)
        return false;
    if (a.length < 4 || a.length > 16)
        return !a.length || memcmp(a.bytes, b.bytes, a.length) == 0;
    // Four overlapping loads cover any of these lengths, in a third of the time of a call.
    const size_t step = a.length / 8 * 4, places[] = {0, step, a.length - 4 - step, a.length - 4};
    uint32_t difference = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        uint32_t ours, theirs;
        memcpy(&ours, a.bytes + places[i], sizeof ours);
        memcpy(&theirs, b.bytes + places[i], sizeof theirs);
        difference |= ours ^ theirs;
    }
    return !difference;
}

/* A number's key is an unsigned word that sorts as the number does, among numbers of its type. -0.0 has the key
 * of 0, and NaN has none. */
static inline uint64_t sf_key_of(sf_type type, uint64_t bits) {
    if (type != SF_FLOAT64)
        return type == SF_INT64 ? bits ^ SF_SIGN_BIT : bits;
    const uint64_t negative = -(bits >> 63); // A branch on the sign would be guessed wrong half of the time.
    return SF_SIGN_BIT + (((bits & ~SF_SIGN_BIT) ^ negative) - negative);
}

static inline sf_value sf_value_of_key(sf_type type, uint64_t key) {
    if (type != SF_FLOAT64)
        return sf_number(type, sf_key_of(type, key));
    return sf_number(type, key & SF_SIGN_BIT ? key ^ SF_SIGN_BIT : -key);
}

/* The key in type `to` of a number that this type holds exactly. */
uint64_t sf_key_convert(uint64_t key, sf_type from, sf_type to);

/* Exact across numeric types; text goes byte by byte, and after every number. NaN has no place. */
int sf_value_compare(sf_value a, sf_value b);
int sf_text_compare(sf_text a, sf_text b);

/* The same value as another type, if that type holds it exactly. */
bool sf_value_convert(sf_value value, sf_type type, sf_value *converted);

/* A float32 column holds no 0.1: whoever types that means the float32 that prints as 0.1. Integers, and numbers
 * outside its range, stay as they are. */
sf_value sf_typed_as_float32(sf_value typed);
/* The nearest double to a number. */
double sf_value_to_double(sf_value number);

/* Reads a whole string, spaces around it aside, as int64, uint64 or float64: the first that holds it. Refuses
 * NaN. */
bool sf_number_parse(const char *string, sf_value *number);

/* The same for a value of a column, where booleans are the numbers 0 and 1. */
bool sf_number_or_truth_parse(const char *string, sf_value *number);

/* Integers whole, doubles in the fewest digits that read back the same, infinities as inf and -inf. */
typedef struct {
    char text[32];
} sf_digits;
sf_digits sf_number_format(sf_value number);
/* The same into the room of an sf_digits, with no terminator; returns their end. With `as_float32`, a double that is
 * a float32 gets the fewest digits that read back as that. */
char *sf_write_number(char *at, sf_value number, bool as_float32);
/* Writes the digits into at least 20 bytes, and returns their end. It may put zeros after them. */
char *sf_write_whole(char *at, uint64_t whole);

/* A value without its type: integers as varints (signed ones zigzagged), doubles as 8 bytes, text with its length.
 * Reading refuses NaN. */
void sf_put_value(sf_buffer *buffer, sf_value value);
sf_value sf_get_value(sf_cursor *cursor, sf_type type);

/* One byte. */
sf_type sf_get_type(sf_cursor *cursor);

#endif
