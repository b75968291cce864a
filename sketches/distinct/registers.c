#include "sketches/distinct/registers.h"

#include "sketches/distinct/kernels/cells.h"
#include "sketches/distinct/rans.h"

#include <stdlib.h>

/* As few as Apache DataSketches allows. */
enum { LEAST_ROWS = 16 };

static uint32_t round_rows(uint32_t wanted) {
    return wanted <= LEAST_ROWS ? LEAST_ROWS : 2U << (31 - __builtin_clz(wanted - 1));
}

static bool start(sf_grid *grid) {
    if (!grid->cells) {
        grid->cells = calloc(grid->rows, 1); // NOLINT(clang-analyzer-optin.portability.UnixAPI): rows is never 0.
        grid->bytes = grid->rows;
    }
    return grid->cells;
}

static void note_full_columns(sf_grid *grid) {
    const uint8_t *registers = grid->cells;
    while (registers[grid->cursor] > grid->full) {
        grid->cursor = (grid->cursor + 1) & (grid->rows - 1);
        grid->full += grid->cursor == 0;
    }
}

static bool add(sf_grid *grid, const uint64_t *hashes, size_t count, sf_isa isa) {
    if (!start(grid))
        return false;
    SF_KERNELS(sf_cell_kernels, isa)->raise_registers(grid->cells, grid->rows, hashes, count);
    note_full_columns(grid);
    return true;
}

static bool fold(sf_grid *grid, const sf_grid *finer) {
    if (!start(grid))
        return false;
    uint8_t *registers = grid->cells;
    for (size_t rows = grid->rows, first = 0; first < finer->rows; first += rows) {
        const uint8_t *theirs = (const uint8_t *)finer->cells + first;
        for (size_t row = 0; row < rows; row++)
            registers[row] = theirs[row] > registers[row] ? theirs[row] : registers[row];
    }
    return true;
}

void sf_registers_count(const sf_grid *grid, uint32_t counts[SF_REGISTER_VALUES]) {
    // Neighbours are often equal, and would wait for each other on one counter.
    enum { WAYS = 4 };
    uint32_t partial[WAYS][SF_REGISTER_VALUES] = {{0}};
    const uint8_t *registers = grid->cells;
    for (size_t row = 0; row < grid->rows; row += WAYS)
        for (size_t way = 0; way < WAYS; way++)
            partial[way][registers[row + way]]++;
    for (int value = 0; value < SF_REGISTER_VALUES; value++)
        counts[value] = partial[0][value] + partial[1][value] + partial[2][value] + partial[3][value];
}

static sf_status encode(const sf_grid *grid, sf_isa isa, sf_buffer *out, sf_error *error) {
    (void)isa;
    uint32_t counts[SF_RANS_SYMBOLS] = {0};
    sf_registers_count(grid, counts);
    uint8_t least = 0, greatest = SF_REGISTER_VALUES - 1;
    while (!counts[least])
        least++;
    while (!counts[greatest])
        greatest--;
    sf_put_u8(out, least);
    sf_put_u8(out, greatest);
    for (unsigned value = least; value <= greatest; value++)
        sf_put_varint(out, counts[value]);
    sf_rans_model model;
    sf_rans_model_fit(&model, counts);
    return sf_rans_encode(&model, grid->cells, grid->rows, out, error);
}

static sf_status decode(sf_grid *grid, sf_cursor *in, sf_error *error) {
    uint32_t counts[SF_RANS_SYMBOLS] = {0}, left = grid->rows;
    unsigned least = sf_get_u8(in), greatest = sf_get_u8(in);
    sf_cursor_require(in, greatest < SF_REGISTER_VALUES);
    for (unsigned value = least; value <= greatest && !in->failed; value++) {
        uint64_t count = sf_get_varint(in);
        if (sf_cursor_require(in, count <= left))
            left -= counts[value] = (uint32_t)count;
    }
    if (!sf_cursor_require(in, left == 0))
        return SF_OK;
    if (!start(grid))
        return sf_out_of_memory(error);
    sf_rans_model model;
    sf_rans_model_fit(&model, counts);
    sf_rans_decode(&model, grid->cells, grid->rows, in);
    return SF_OK;
}

const sf_grid_cells sf_register_cells = {
    .round_rows = round_rows, .add = add, .fold = fold, .encode = encode, .decode = decode};
