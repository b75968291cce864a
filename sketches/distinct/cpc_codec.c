/* CPC's matrix in little more than its entropy. One number, the load, gives the chance that a cell of each plane is
 * set. Only integers decide it and what follows from it, so every machine writes and reads the same bits.
 *
 * Seven planes in a row, the window, hold nearly all of the doubt, and each row's seven bits there are one symbol.
 * The planes before it are nearly full and those after it nearly empty, so only their exceptions are written.
 *
 *   u8      columns
 *   varint  load: a cell of plane p expects (1 + load % 32 / 32) x 2^(load / 32 - 8 - p) hits
 *   bits    for each plane up to `columns` that is outside the window, in a Rice code of k bits: 0 for a run of 2^k
 *           rows without an exception, or 1 and the distance to the next one
 *   ...     the window's symbols (rans.h)
 */
#include "sketches/distinct/cpc.h"

#include "sketches/base/bits.h"
#include "sketches/base/numbers.h"
#include "sketches/distinct/rans.h"

#include <stdlib.h>

enum { WINDOW = 7, LOAD_STEPS = 32, LEAST_EXPONENT = -8, LOADS = LOAD_STEPS * (SF_CPC_PLANES - LEAST_EXPONENT) };
_Static_assert(1 << WINDOW == SF_RANS_SYMBOLS, "a row of the window is a symbol");

typedef struct {
    uint32_t unset[SF_CPC_PLANES + WINDOW]; /* the chance that a cell is not set, out of 2^32 */
    unsigned window;                        /* its first plane, whose cells expect 2 to 4 hits */
} model;

/* With twice the hits, the chance of none is squared. That starts where it is still 1 less the hits. */
static void model_for(unsigned load, model *chances) {
    enum { FIRST_BITS = 28 };
    int exponent = (int)(load / LOAD_STEPS) + LEAST_EXPONENT;
    memset(chances->unset, 0xff, sizeof chances->unset);
    uint64_t unset = -((UINT64_C(1) << (64 - FIRST_BITS)) / LOAD_STEPS * (LOAD_STEPS + load % LOAD_STEPS));
    for (int plane = exponent + FIRST_BITS; plane >= 0; plane--) {
        if (plane < SF_CPC_PLANES + WINDOW)
            chances->unset[plane] = (uint32_t)(unset >> 32);
        unset = sf_scale(unset, unset);
    }
    chances->window = exponent > 1 ? (unsigned)exponent - 1 : 0;
}

/* The load that expects about as many set cells as there are. */
static unsigned choose_load(const sf_grid *grid, sf_isa isa) {
    sf_cpc_census census;
    sf_cpc_take_census(grid, isa, &census);
    unsigned low = 0, high = LOADS - 1;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        model chances;
        model_for(middle, &chances);
        uint64_t expected = 0;
        for (int plane = 0; plane < SF_CPC_PLANES; plane++)
            expected += census.cells[plane] * (UINT32_MAX - chances.unset[plane]);
        // The expectation rises by about rows / 32 with each step, so half of that is allowed: it rounds to nearest.
        if ((expected >> 32) + sf_min(grid->rows, census.all_set) / (2 * LOAD_STEPS) < census.all_set)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void fit_symbols(const model *chances, sf_rans_model *symbols) {
    uint32_t weights[SF_RANS_SYMBOLS] = {UINT32_MAX / 2};
    for (unsigned bit = 0; bit < WINDOW; bit++)
        for (unsigned symbol = 0; symbol < 1U << bit; symbol++) {
            uint32_t unset = (uint32_t)((uint64_t)weights[symbol] * chances->unset[chances->window + bit] >> 32);
            weights[symbol | 1U << bit] = weights[symbol] - unset + 1;
            weights[symbol] = unset + 1;
        }
    sf_rans_model_fit(symbols, weights);
}

/* What both directions work with. */
typedef struct {
    const sf_grid *grid;
    unsigned columns;
    size_t words; /* of a plane */
    model chances;
    sf_rans_model symbol_model;
    uint64_t *planes; /* room for the window's */
    uint8_t *symbols; /* one a row */
} codec;

static sf_status codec_start(codec *self, const sf_grid *grid, unsigned load, sf_error *error) {
    self->grid = grid;
    self->columns = sf_cpc_columns(grid);
    self->words = grid->rows / 64;
    model_for(load, &self->chances);
    fit_symbols(&self->chances, &self->symbol_model);
    self->planes = malloc(WINDOW * self->words * sizeof *self->planes + grid->rows);
    if (!self->planes)
        return sf_out_of_memory(error);
    self->symbols = (uint8_t *)(self->planes + WINDOW * self->words);
    return SF_OK;
}

static bool in_window(const codec *self, unsigned plane) {
    return plane >= self->chances.window && plane < self->chances.window + WINDOW;
}

/* The matrix's word that is this word of a plane, if it has one. */
static uint64_t *word_of(const codec *self, sf_cpc_wide wide, unsigned plane, size_t word) {
    unsigned column = plane - (word - wide.first >= wide.count);
    return column < self->columns ? sf_cpc_column(self->grid, column) + word : NULL;
}

/* Narrow rows have no cell in plane 0. They are given the likelier value, which costs least. */
static void get_plane(const codec *self, unsigned plane, uint64_t *words) {
    const sf_cpc_wide wide = sf_cpc_wide_words(self->grid);
    const uint64_t absent = plane == 0 && self->chances.unset[0] < UINT32_MAX / 2 ? UINT64_MAX : 0;
    for (size_t word = 0, count = self->words; word < count; word++) {
        const uint64_t *held = word_of(self, wide, plane, word);
        words[word] = held ? *held : absent;
    }
}

static void set_plane(const codec *self, unsigned plane, const uint64_t *words) {
    const sf_cpc_wide wide = sf_cpc_wide_words(self->grid);
    for (size_t word = 0, count = self->words; word < count; word++) {
        uint64_t *held = word_of(self, wide, plane, word);
        if (held)
            *held = words[word];
    }
}

/* A plane outside the window: the value of a word without exceptions, and the Rice parameter for the gaps. */
typedef struct {
    uint64_t usual;
    unsigned bits;
} exception_code;

static exception_code exception_code_for(const codec *self, unsigned plane) {
    bool full = plane < self->chances.window;
    uint32_t chance = full ? self->chances.unset[plane] : ~self->chances.unset[plane];
    return (exception_code){.usual = full ? UINT64_MAX : 0,
                            .bits = (unsigned)sf_min((unsigned)__builtin_clz(chance | 1),
                                                     32 - (unsigned)__builtin_clz(self->grid->rows - 1))};
}

static void put_exceptions(const codec *self, unsigned plane, sf_bit_writer *writer) {
    const exception_code code = exception_code_for(self, plane);
    const size_t run = (size_t)1 << code.bits;
    get_plane(self, plane, self->planes);
    size_t next = 0;
    for (size_t word = 0; word < self->words; word++)
        for (uint64_t left = self->planes[word] ^ code.usual; left; left &= left - 1) {
            size_t row = 64 * word + (size_t)__builtin_ctzll(left), runs = (row - next) >> code.bits;
            for (; runs > 16; runs -= 16)
                sf_put_bits(writer, 0, 16);
            sf_put_bits(writer, ((row - next) % run << 1 | 1) << runs, (unsigned)runs + 1 + code.bits);
            next = row + 1;
        }
    for (; next < self->grid->rows; next += run)
        sf_put_bits(writer, 0, 1);
}

static void get_exceptions(const codec *self, unsigned plane, sf_bit_reader *reader) {
    const exception_code code = exception_code_for(self, plane);
    memset(self->planes, (uint8_t)code.usual, self->words * sizeof *self->planes);
    for (size_t row = 0; row < self->grid->rows;) {
        if (!sf_get_bits(reader, 1)) {
            row += (size_t)1 << code.bits;
            continue;
        }
        row += sf_get_bits(reader, code.bits);
        if (sf_cursor_require(reader->in, row < self->grid->rows))
            self->planes[row / 64] ^= UINT64_C(1) << row % 64;
        row++;
    }
    set_plane(self, plane, self->planes);
}

/* Bit j of byte i becomes bit i of byte j. */
static uint64_t transpose(uint64_t square) {
    uint64_t moved = (square ^ square >> 7) & 0x00aa00aa00aa00aa;
    square ^= moved ^ moved << 7;
    moved = (square ^ square >> 14) & 0x0000cccc0000cccc;
    square ^= moved ^ moved << 14;
    moved = (square ^ square >> 28) & 0x00000000f0f0f0f0;
    return square ^ moved ^ moved << 28;
}

static sf_status put_window(const codec *self, sf_buffer *out, sf_error *error) {
    for (unsigned bit = 0; bit < WINDOW; bit++)
        get_plane(self, self->chances.window + bit, self->planes + bit * self->words);
    const uint8_t *restrict planes = (const uint8_t *)self->planes;
    uint8_t *restrict symbols = self->symbols;
    for (size_t byte = 0, bytes = 8 * self->words; byte < bytes; byte++) {
        uint64_t square = 0;
        for (size_t bit = 0; bit < WINDOW; bit++)
            square |= (uint64_t)planes[bit * bytes + byte] << 8 * bit;
        square = transpose(square);
        memcpy(symbols + 8 * byte, &square, sizeof square);
    }
    return sf_rans_encode(&self->symbol_model, symbols, self->grid->rows, out, error);
}

static void get_window(const codec *self, sf_cursor *in) {
    sf_rans_decode(&self->symbol_model, self->symbols, self->grid->rows, in);
    uint8_t *restrict planes = (uint8_t *)self->planes;
    const uint8_t *restrict symbols = self->symbols;
    for (size_t byte = 0, bytes = 8 * self->words; byte < bytes; byte++) {
        uint64_t square;
        memcpy(&square, symbols + 8 * byte, sizeof square);
        square = transpose(square);
        for (size_t bit = 0; bit < WINDOW; bit++)
            planes[bit * bytes + byte] = (uint8_t)(square >> 8 * bit);
    }
    for (unsigned bit = 0; bit < WINDOW; bit++)
        set_plane(self, self->chances.window + bit, self->planes + bit * self->words);
}

sf_status sf_cpc_encode(const sf_grid *grid, sf_isa isa, sf_buffer *out, sf_error *error) {
    unsigned load = choose_load(grid, isa);
    codec self;
    SF_TRY(codec_start(&self, grid, load, error));
    sf_put_u8(out, (uint8_t)self.columns);
    sf_put_varint(out, load);
    sf_bit_writer writer = {.out = out};
    for (unsigned plane = 0; plane <= self.columns; plane++)
        if (!in_window(&self, plane))
            put_exceptions(&self, plane, &writer);
    sf_flush_bits(&writer);
    sf_status status = put_window(&self, out, error);
    free(self.planes);
    return status;
}

static sf_status get_coded(const sf_grid *grid, sf_cursor *in, sf_error *error) {
    const uint64_t load = sf_get_varint(in);
    if (!sf_cursor_require(in, load < LOADS))
        return SF_OK;
    codec self;
    SF_TRY(codec_start(&self, grid, (unsigned)load, error));
    sf_bit_reader reader = {.in = in};
    for (unsigned plane = 0; plane <= self.columns && !in->failed; plane++)
        if (!in_window(&self, plane))
            get_exceptions(&self, plane, &reader);
    get_window(&self, in);
    free(self.planes);
    return SF_OK;
}

sf_status sf_cpc_decode(sf_grid *grid, sf_cursor *in, sf_error *error) {
    const unsigned columns = sf_get_u8(in);
    if (!sf_cursor_require(in, columns >= 1 && columns <= SF_GRID_COLUMNS))
        return SF_OK;
    if (!sf_cpc_widen(grid, columns))
        return sf_out_of_memory(error);
    SF_TRY(get_coded(grid, in, error));
    uint64_t last = 0;
    for (size_t word = 0; word < grid->rows / 64; word++)
        last |= sf_cpc_column(grid, columns - 1)[word];
    sf_cursor_require(in, last != 0);
    return SF_OK;
}
