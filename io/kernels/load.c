#include "io/kernels/load.h"

#include "io/decode/utf8.h"
#include "sketches/base/numbers.h"
#include "sketches/kernels/lanes.h"

enum { CACHE_LINE = 64, SHORT_BATCH = 8192 };

/* Numbers: one plain loop, which the compiler specialises and vectorises for each kind, size and byte order. */

#define SF_WORD_READER(bits)                                                  \
    SF_INLINE uint##bits##_t word##bits(const uint8_t *bytes, bool swapped) { \
        uint##bits##_t word;                                                  \
        memcpy(&word, bytes, sizeof word);                                    \
        return swapped ? __builtin_bswap##bits(word) : word;                  \
    }
SF_WORD_READER(16)
SF_WORD_READER(32)
SF_WORD_READER(64)

typedef union {
    uint32_t bits;
    float number;
} single;

SF_INLINE uint32_t half_to_single(uint32_t half) {
    uint32_t size = half & 0x7fff, rebias = 112 << 23;
    uint32_t normal = (size << 13) + rebias + (rebias & -(uint32_t)(size >= 0x7c00));
    uint32_t tiny = (single){.number = (float)(int32_t)size * 0x1p-24F}.bits, is_tiny = -(uint32_t)(size < 0x400);
    return (tiny & is_tiny) | (normal & ~is_tiny) | (half & 0x8000) << 16;
}

SF_INLINE uint64_t integer_at(const uint8_t *bytes, bool is_signed, size_t size, bool swapped) {
    if (size == 1)
        return is_signed ? (uint64_t)(int8_t)*bytes : *bytes;
    if (size == 2)
        return is_signed ? (uint64_t)(int16_t)word16(bytes, swapped) : word16(bytes, swapped);
    if (size == 4)
        return is_signed ? (uint64_t)(int32_t)word32(bytes, swapped) : word32(bytes, swapped);
    return word64(bytes, swapped);
}

SF_INLINE void load_all(sf_stored kind, size_t size, bool swapped, const uint8_t *restrict bytes, size_t stride,
                        size_t count, void *restrict values) {
    for (size_t i = 0; i < count; i++) {
        const uint8_t *at = bytes + i * stride;
        if (kind == SF_STORED_FLOAT) {
            single value = {.bits = size == 2 ? half_to_single(word16(at, swapped)) : word32(at, swapped)};
            double wide = value.number;
            memcpy((double *)values + i, &wide, sizeof wide);
        } else {
            ((uint64_t *)values)[i] = integer_at(at, kind == SF_STORED_SIGNED, size, swapped);
        }
    }
}

SF_INLINE void load_in_order(sf_stored kind, size_t size, bool swapped, sf_elements from, uint64_t *words) {
    if (from.stride == size)
        load_all(kind, size, swapped, from.bytes, size, from.count, words);
    else
        load_all(kind, size, swapped, from.bytes, from.stride, from.count, words);
}

SF_INLINE void load_as(sf_stored kind, size_t size, const sf_layout *layout, sf_elements from, uint64_t *words) {
    if (size > 1 && layout->big_endian)
        load_in_order(kind, size, true, from, words);
    else
        load_in_order(kind, size, false, from, words);
}

SF_INLINE void load_narrow(sf_stored kind, const sf_layout *layout, sf_elements from, uint64_t *words) {
    if (layout->size == 4)
        load_as(kind, 4, layout, from, words);
    else if (layout->size == 2)
        load_as(kind, 2, layout, from, words);
    else if (kind != SF_STORED_FLOAT)
        load_as(kind, 1, layout, from, words);
}

static void numbers(const sf_layout *layout, sf_elements elements, uint64_t *words) {
    if (layout->size == 8)
        load_as(SF_STORED_UNSIGNED, 8, layout, elements, words);
    else if (layout->kind == SF_STORED_SIGNED)
        load_narrow(SF_STORED_SIGNED, layout, elements, words);
    else if (layout->kind == SF_STORED_UNSIGNED)
        load_narrow(SF_STORED_UNSIGNED, layout, elements, words);
    else
        load_narrow(SF_STORED_FLOAT, layout, elements, words);
    // A batch of narrow numbers is too short for the processor to take it for a stream.
    const size_t length = elements.count * elements.stride;
    for (size_t at = 0; length <= SHORT_BATCH && at < length; at += CACHE_LINE)
        sf_prefetch_past(elements.bytes + at, length);
}

SF_INLINE void copy_singles(bool swapped, const uint8_t *restrict bytes, size_t stride, size_t count,
                            float *restrict to) {
    for (size_t i = 0; i < count; i++)
        to[i] = (single){.bits = word32(bytes + i * stride, swapped)}.number;
}

static void singles(bool big_endian, sf_elements from, float *to) {
    if (big_endian && from.stride == sizeof *to)
        copy_singles(true, from.bytes, sizeof *to, from.count, to);
    else if (from.stride == sizeof *to)
        memcpy(to, from.bytes, from.count * sizeof *to);
    else
        copy_singles(big_endian, from.bytes, from.stride, from.count, to);
}

/* UTF-32: blocks of plain ASCII are narrowed whole, and then measured as fixed strings. */

SF_INLINE uint32_t narrow(const uint8_t *restrict bytes, size_t count, bool swapped, char *restrict ascii) {
    uint32_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        seen |= word32(bytes + 4 * i, swapped);
        ascii[i] = (char)word32(bytes + 4 * i, swapped);
    }
    return seen;
}

SF_INLINE bool narrow_if_ascii(sf_elements from, size_t width, bool swapped, char *ascii) {
    if (from.stride == 4 * width)
        return narrow(from.bytes, from.count * width, swapped, ascii) < 0x80;
    for (size_t i = 0; i < from.count; i++)
        if (narrow(from.bytes + i * from.stride, width, swapped, ascii + i * width) >= 0x80)
            return false;
    return true;
}

SF_INLINE bool utf32_in_order(sf_unpad *unpad, size_t width, bool swapped, sf_elements from, char *utf8,
                              sf_text *texts) {
    if (narrow_if_ascii(from, width, swapped, utf8)) {
        unpad(SF_PADDED_WITH_ZEROS, (sf_padded){utf8, width, width}, from.count, texts);
        return true;
    }
    unpad(SF_PADDED_WITH_ZEROS, (sf_padded){(const char *)from.bytes, 4 * width, from.stride}, from.count, texts);
    for (size_t i = 0; i < from.count; i++) {
        char *start = utf8;
        for (size_t at = 0; at < texts[i].length; at += 4) {
            uint32_t point = word32((const uint8_t *)texts[i].bytes + at, swapped);
            if (point > SF_LAST_CODE_POINT)
                return false;
            utf8 = sf_utf8_encode(utf8, point);
        }
        texts[i] = (sf_text){start, (size_t)(utf8 - start)};
    }
    return true;
}

static bool utf32(const sf_layout *layout, sf_isa isa, sf_elements elements, char *utf8, sf_text *texts) {
    sf_unpad *unpad = SF_KERNELS(sf_padded_kernels, isa)->unpad;
    return layout->big_endian ? utf32_in_order(unpad, layout->size / 4, true, elements, utf8, texts)
                              : utf32_in_order(unpad, layout->size / 4, false, elements, utf8, texts);
}

SF_DEFINE_KERNELS(sf_load_kernels) = {.numbers = numbers, .singles = singles, .utf32 = utf32};
