/* How one value lies in storage, and its loading as int64, uint64, float64 or text. */
#ifndef SF_DECODE_LAYOUT_H
#define SF_DECODE_LAYOUT_H

#include "sketches/batch.h"
#include "sketches/kernels/padded.h"

/* Of a record, a string or anything else that is one element. */
enum { SF_LARGEST_ELEMENT = 64 << 20 };

/* `count` things, `stride` bytes apart. They may be unaligned, and a stride of 0 repeats one. */
typedef struct {
    const uint8_t *bytes;
    size_t stride;
    uint64_t count;
} sf_elements;

static inline sf_elements sf_elements_after(sf_elements elements, uint64_t skipped) {
    return (sf_elements){elements.bytes + skipped * elements.stride, elements.stride, elements.count - skipped};
}

/* Loaded values, and the text that they may point into. */
typedef struct {
    union {
        uint64_t words[SF_BATCH_ROOM];
        sf_text texts[SF_BATCH_ROOM];
    };
    sf_buffer text;
    void *kept; /* by an sf_text_finder, from one call to the next */
    void (*free_kept)(void *kept);
} sf_loaded;

/* Leaves the values untouched, and so their memory. */
void sf_loaded_start(sf_loaded *loaded);
void sf_loaded_free(sf_loaded *loaded);

typedef enum {
    SF_STORED_SIGNED,
    SF_STORED_UNSIGNED,
    SF_STORED_FLOAT,
    SF_STORED_BYTES,
    SF_STORED_UTF32,
    SF_STORED_ELSEWHERE, /* text that only the format can find */
} sf_stored;

/* Any binary floating-point format of up to 128 bits. */
typedef struct {
    int sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits, bias;
    int stored_ones; /* 1 if the mantissa holds its leading bit, as x87's does */
} sf_float_format;

/* May lower the count, to bound the text that it gathers. */
typedef sf_status sf_text_finder(void *context, sf_elements *elements, sf_loaded *loaded, sf_error *error);

typedef struct {
    sf_stored kind;
    size_t size;
    bool big_endian;
    int bits_at, bits; /* of an integer */
    sf_float_format format;
    sf_padding padding;
    sf_text_finder *find;
    void *context; /* of `find` */
} sf_layout;

sf_layout sf_layout_integer(bool is_signed, size_t size, bool big_endian);
/* IEEE 754's format of 2, 4, 8 or 16 bytes. */
sf_layout sf_layout_float(size_t size, bool big_endian);

/* Of 12 or 16 bytes. As for NumPy, it is this machine's: x87's 80 bits, or IEEE's 128. */
sf_layout sf_layout_long_double(size_t size);

/* int64 serves every integer but uint64. */
sf_type sf_layout_type(const sf_layout *layout);

typedef struct {
    char text[40];
} sf_type_label;
sf_type_label sf_layout_name(const sf_layout *layout);

bool sf_layout_is_float32(const sf_layout *layout);

/* The nearest number that a float layout holds. */
double sf_layout_round(const sf_layout *layout, double number);

/* Whether the elements already are an array of values. */
bool sf_layout_in_place(const sf_layout *layout, sf_elements elements);

/* Takes at most SF_BATCH_ROWS elements, and may lower their count, but not to 0. */
sf_status sf_layout_load(const sf_layout *layout, sf_isa isa, sf_elements *elements, sf_loaded *loaded,
                         sf_error *error);

#endif
