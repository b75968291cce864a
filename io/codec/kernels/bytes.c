#include "io/codec/kernels/bytes.h"

#include "sketches/base/numbers.h"
#include "sketches/kernels/lanes.h"

/* With a constant size, compilers turn this into vector interleaves. */
SF_INLINE void weave(const uint8_t *restrict planes, size_t plane_stride, size_t size, size_t count,
                     uint8_t *restrict elements) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++)
            elements[i * size + byte] = planes[byte * plane_stride + i];
}

/* Wider elements are woven `part` bytes at a time; the last part overlaps the one before it. */
SF_INLINE void weave_in_parts(const uint8_t *planes, size_t plane_stride, size_t size, size_t part, size_t count,
                              uint8_t *elements) {
    enum { STEP = 256 };
    uint8_t woven[STEP * 8];
    for (size_t first = 0; first < count; first += STEP)
        for (size_t done = 0, some = sf_min(STEP, count - first); done < size; done += part) {
            size_t byte = sf_min(done, size - part);
            weave(planes + byte * plane_stride + first, plane_stride, part, some, woven);
            for (size_t i = 0; i < some; i++)
                memcpy(elements + (first + i) * size + byte, woven + i * part, part);
        }
}

static void unshuffle(const uint8_t *planes, size_t plane_stride, size_t size, size_t count, uint8_t *elements) {
    if (size == 8)
        weave(planes, plane_stride, 8, count, elements);
    else if (size == 4)
        weave(planes, plane_stride, 4, count, elements);
    else if (size == 2)
        weave(planes, plane_stride, 2, count, elements);
    else if (size == 1)
        memcpy(elements, planes, count);
    else if (size < 8)
        weave_in_parts(planes, plane_stride, size, 2, count, elements);
    else
        weave_in_parts(planes, plane_stride, size, 8, count, elements);
}

/* Eight bytes, one from each plane, are a square of bits. Three swaps of ever larger corners transpose it. */
static void unshuffle_bits(const uint8_t *planes, size_t count, uint8_t *bytes) {
    weave(planes, count / 8, 8, count / 8, bytes);
    for (size_t i = 0; i < count; i += 8) {
        uint64_t square = sf_word_at(bytes + i), moved = (square ^ square >> 7) & 0x00aa00aa00aa00aa;
        square ^= moved ^ moved << 7;
        moved = (square ^ square >> 14) & 0x0000cccc0000cccc;
        square ^= moved ^ moved << 14;
        moved = (square ^ square >> 28) & 0x00000000f0f0f0f0;
        square ^= moved ^ moved << 28;
        memcpy(bytes + i, &square, sizeof square);
    }
}

static uint32_t crc32c(const uint8_t *bytes, size_t length) {
    static uint32_t table[256];
    for (uint32_t byte = table[255] ? 256 : 0; byte < 256; byte++) {
        uint32_t remainder = byte;
        for (int bit = 0; bit < 8; bit++)
            remainder = remainder >> 1 ^ (remainder & 1 ? 0x82f63b78 : 0);
        table[byte] = remainder;
    }
    uint32_t sum = UINT32_MAX;
#ifdef __SSE4_2__
    for (; length >= 8; length -= 8, bytes += 8)
        sum = (uint32_t)__builtin_ia32_crc32di(sum, sf_word_at(bytes));
#endif
    while (length--)
        sum = sum >> 8 ^ table[(sum ^ *bytes++) & 255];
    return ~sum;
}

/* The remainder by 65535, which HDF5 writes as 65535 for a multiple above 0. */
static uint64_t folded(uint64_t sum) {
    return sum ? (sum - 1) % 65535 + 1 : 0;
}

static uint32_t fletcher32(const uint8_t *bytes, size_t length) {
    enum { STEP = 256 }; // Words whose weighted sum fits 32 bits.
    uint64_t sum = 0, sum_of_sums = 0;
    for (size_t left = length / 2; left;) {
        uint32_t count = (uint32_t)sf_min(STEP, left), plain = 0, weighted = 0;
        for (uint32_t i = 0; i < count; i++, bytes += 2) {
            uint32_t word = (uint32_t)bytes[0] << 8 | bytes[1];
            plain += word;
            weighted += word * (count - i);
        }
        sum_of_sums = folded(sum_of_sums + sum * count + weighted);
        sum = folded(sum + plain);
        left -= count;
    }
    if (length % 2) {
        sum = folded(sum + ((uint64_t)*bytes << 8));
        sum_of_sums = folded(sum_of_sums + sum);
    }
    return (uint32_t)(sum_of_sums << 16 | sum);
}

SF_DEFINE_KERNELS(sf_byte_kernels) = {
    .unshuffle = unshuffle, .unshuffle_bits = unshuffle_bits, .crc32c = crc32c, .fletcher32 = fletcher32};
