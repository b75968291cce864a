/* HLL. Every form is read; compact HLL_8 is written.
 *
 *   head     preamble in 4-byte words, version, family, log2 of the rows, log2 of the table of coupons, flags,
 *            the count of a list or the least register, mode + 4 x width
 *   list     u32 coupons
 *   set      u32 count, then u32 coupons
 *   dense    f64 running estimate; f64 sums of 2^-register, for registers below 32 and for the others; u32 number of
 *            least registers; u32 number of exceptions; registers of 4, 6 or 8 bits; the exceptions, as coupons
 *
 * An image that is not compact has whole hash tables of coupons, with 0 for a vacant place. */
#include "io/saved/datasketches/format.h"
#include "sketches/base/numbers.h"
#include "sketches/distinct/contents.h"

#include <math.h>
#include <stdlib.h>

enum { FAMILY = 7, VERSION = 1, FEWEST_LOG_ROWS = 4, MOST_LOG_ROWS = 21, FEWEST_SET_LOG_ROWS = 8 };
enum { LOG_ROWS, LOG_TABLE, FLAGS, COUNT_OR_LEAST, MODE };
enum { EMPTY = 4, COMPACT = 8, OUT_OF_ORDER = 16, STALE_SUMS = 32 };
enum { LIST, SET, DENSE };
enum { FOUR_BITS, SIX_BITS, EIGHT_BITS };
enum { LIST_LOG_TABLE = 3, SET_LOG_TABLE = 5, EXCEPTION = 15 };

static const uint8_t preambles[] = {[LIST] = 2, [SET] = 3, [DENSE] = 10};

typedef struct {
    double sums[2];
    uint32_t zeros;
} register_totals;

static register_totals total_up(const uint8_t *registers, size_t rows) {
    register_totals totals = {0};
    for (size_t row = 0; row < rows; row++) {
        totals.sums[registers[row] >= 32] += ldexp(1, -registers[row]);
        totals.zeros += !registers[row];
    }
    return totals;
}

static void put_head(sf_buffer *out, int mode, unsigned log_rows, unsigned log_table, unsigned flags, size_t count) {
    const sf_image_head head = {
        preambles[mode], VERSION, FAMILY, {log_rows, log_table, COMPACT | flags, count, mode | EIGHT_BITS << 2}};
    sf_put_bytes(out, &head, sizeof head);
}

static int by_value(const void *a, const void *b) {
    return SF_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Returns false if there are too many for a list or a set. */
static bool put_coupons(sf_buffer *out, unsigned log_rows, uint32_t *coupons, size_t given) {
    qsort(coupons, given, sizeof *coupons, by_value);
    size_t count = 0;
    for (size_t i = 0; i < given; i++)
        if (!count || coupons[i] != coupons[count - 1])
            coupons[count++] = coupons[i];
    unsigned log_table = SET_LOG_TABLE;
    while (4 * count > (size_t)3 << log_table)
        log_table++;
    if (count < 1 << LIST_LOG_TABLE) {
        put_head(out, LIST, log_rows, LIST_LOG_TABLE, count ? 0 : EMPTY, count);
    } else if (log_rows >= FEWEST_SET_LOG_ROWS && log_table + 3 <= log_rows) {
        put_head(out, SET, log_rows, log_table, 0, 0);
        sf_put_u32(out, (uint32_t)count);
    } else {
        return false;
    }
    sf_put_bytes(out, coupons, count * sizeof *coupons);
    return true;
}

/* Out of order tells the reader to estimate from the registers, since a merged sketch has no running estimate. */
static sf_status put_registers(sf_buffer *out, unsigned log_rows, const sf_sketch *sketch, sf_error *error) {
    const size_t rows = (size_t)1 << log_rows;
    uint8_t *registers = malloc(rows);
    const sf_status status =
        registers ? sf_hll_get_registers(sketch, log_rows, registers, error) : sf_out_of_memory(error);
    if (status == SF_OK) {
        const register_totals totals = total_up(registers, rows);
        put_head(out, DENSE, log_rows, 0, OUT_OF_ORDER, 0);
        sf_put_f64(out, 0);
        sf_put_bytes(out, totals.sums, sizeof totals.sums);
        sf_put_u32(out, totals.zeros);
        sf_put_u32(out, 0);
        sf_put_bytes(out, registers, rows);
    }
    free(registers);
    return status;
}

static sf_status write_image(const sf_summary *summary, sf_sketch *sketch, sf_image_terms *terms, sf_buffer *out,
                             sf_error *error) {
    if (summary->hashing.seed != SF_DEFAULT_SEED)
        return sf_fail(error, "DataSketches' HLL always hashes with seed %d; scan without --seed", SF_DEFAULT_SEED);
    const unsigned log_rows = (unsigned)sf_min(sf_hll_log_rows(sketch), MOST_LOG_ROWS);
    if (log_rows < sf_hll_log_rows(sketch))
        terms->note = "folded to 2^21 registers, the most that DataSketches takes, for an error of 0.072%";
    uint32_t *coupons;
    size_t count;
    SF_TRY(sf_hll_get_coupons(sketch, &coupons, &count, error));
    const bool is_written = coupons && put_coupons(out, log_rows, coupons, count);
    free(coupons);
    return is_written ? SF_OK : put_registers(out, log_rows, sketch, error);
}

/* Raises registers by the coupons that fill the rest of the image. */
static void get_coupons(sf_cursor *in, sf_image_head head, size_t count, uint8_t *registers) {
    size_t found = 0;
    while (sf_cursor_left(in)) {
        const uint32_t coupon = sf_get_u32(in), value = coupon >> SF_COUPON_SLOT_BITS;
        uint8_t *target = &registers[coupon % (1U << head.bytes[LOG_ROWS])];
        sf_cursor_require(in, value || (!coupon && !(head.bytes[FLAGS] & COMPACT)));
        *target = (uint8_t)sf_max(*target, value);
        found += value != 0;
    }
    sf_cursor_require(in, found == count);
}

static size_t packed_size(unsigned width, size_t rows) {
    return width == FOUR_BITS ? rows / 2 : width == SIX_BITS ? rows * 3 / 4 + 1 : rows;
}

static unsigned packed_register(const uint8_t *bytes, unsigned width, size_t row) {
    if (width == EIGHT_BITS)
        return bytes[row];
    if (width == FOUR_BITS)
        return bytes[row / 2] >> row % 2 * 4 & 15;
    return (bytes[row * 6 / 8] | bytes[row * 6 / 8 + 1] << 8) >> row * 6 % 8 & 63;
}

/* An image has no checksum, but its sums betray nearly any damaged register. */
static void get_registers(sf_cursor *in, sf_image_head head, uint8_t *registers) {
    const size_t rows = (size_t)1 << head.bytes[LOG_ROWS];
    const unsigned width = head.bytes[MODE] >> 2, least = width == FOUR_BITS ? head.bytes[COUNT_OR_LEAST] : 0;
    sf_get_f64(in);
    const double low_sum = sf_get_f64(in), high_sum = sf_get_f64(in);
    const size_t exceptions = sf_get_u64(in) >> 32;
    const uint8_t *bytes = sf_get_bytes(in, packed_size(width, rows));
    size_t marked = 0;
    for (size_t row = 0; bytes && row < rows; row++) {
        const unsigned value = packed_register(bytes, width, row);
        marked += width == FOUR_BITS && value == EXCEPTION;
        registers[row] = (uint8_t)sf_min(value + least, UINT8_MAX);
    }
    get_coupons(in, head, exceptions, registers);
    const register_totals totals = total_up(registers, rows);
    const double sum = totals.sums[0] + totals.sums[1];
    sf_cursor_require(in, marked == exceptions &&
                              (head.bytes[FLAGS] & STALE_SUMS || fabs(low_sum + high_sum - sum) <= 1e-9 * sum));
}

static sf_status read_image(sf_cursor *in, sf_image_terms *terms, sf_summary *summary, sf_error *error) {
    const sf_image_head head = sf_get_image_head(in);
    const unsigned log_rows = head.bytes[LOG_ROWS], mode = head.bytes[MODE] & 3;
    if (head.version != VERSION)
        return sf_image_refuse_version(head, error);
    if (terms->hashing.seed != SF_DEFAULT_SEED)
        return sf_misuse(error, "it is always made with seed %d; leave out --seed", SF_DEFAULT_SEED);
    if (!sf_cursor_require(in, log_rows >= FEWEST_LOG_ROWS && log_rows <= MOST_LOG_ROWS && mode <= DENSE &&
                                   head.bytes[MODE] >> 2 <= EIGHT_BITS && head.preamble == preambles[mode]))
        return SF_OK;
    SF_TRY(sf_summary_add_spec(summary, &(sf_spec){.algorithm = &sf_hll}, error));
    uint8_t *registers = calloc((size_t)1 << log_rows, 1);
    if (!registers)
        return sf_out_of_memory(error);
    if (mode == DENSE)
        get_registers(in, head, registers);
    else
        get_coupons(in, head, mode == SET ? sf_get_u32(in) : head.bytes[COUNT_OR_LEAST], registers);
    const sf_status status = sf_hll_set_registers(summary->sketches[SF_DISTINCT], log_rows, registers, error);
    free(registers);
    return sf_within(status, error, "damaged");
}

const sf_image_format sf_hll_image = {"HLL", FAMILY, &sf_hll, 0, write_image, read_image};
