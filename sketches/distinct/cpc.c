/* Compressed probabilistic counting (Lang, 2017): the bit matrix of Flajolet and Martin (1985), in which a row
 * remembers every column that was hit, stored at its entropy and read by maximum likelihood (Pettie and Wang, 2021).
 *
 * The relative standard error of m rows is at most 0.649 / sqrt(m), at 4.7 bits a row. Matrices merge by OR. cpc.h
 * has the matrix, and grid.h and cpc_codec.c the layout. */
#include "sketches/distinct/cpc.h"

#include "sketches/base/numbers.h"
#include "sketches/distinct/kernels/cells.h"
#include "sketches/kernels/ones.h"

#include <math.h>
#include <stdlib.h>

/* Over the number of rows, these are the relative variance and the first-order bias of the likeliest count. */
#define VARIANCE (6 * M_LN2 / (M_PI * M_PI))
#define BIAS 0.308

static uint32_t round_rows(uint32_t wanted) {
    return 64 * (uint32_t)sf_max(sf_divide_up(wanted, 64), 1);
}

bool sf_cpc_widen(sf_grid *grid, uint32_t columns) {
    size_t bytes = (size_t)columns * (grid->rows / 8);
    if (bytes <= grid->bytes)
        return true;
    char *cells = realloc(grid->cells, bytes);
    if (!cells)
        return false;
    memset(cells + grid->bytes, 0, bytes - grid->bytes);
    grid->cells = cells;
    grid->bytes = bytes;
    return true;
}

static void note_full_columns(sf_grid *grid) {
    while ((size_t)grid->full * (grid->rows / 8) < grid->bytes &&
           sf_cpc_column(grid, grid->full)[grid->cursor] == UINT64_MAX) {
        grid->cursor = grid->cursor + 1 < grid->rows / 64 ? grid->cursor + 1 : 0;
        grid->full += grid->cursor == 0;
    }
}

static bool add(sf_grid *grid, const uint64_t *hashes, size_t count, sf_isa isa) {
    const sf_cell_kernels *kernels = SF_KERNELS(sf_cell_kernels, isa);
    uint32_t places[SF_BATCH_ROWS];
    for (size_t done = 0; done < count; done += SF_BATCH_ROWS) {
        size_t some = sf_min(count - done, SF_BATCH_ROWS);
        if (!sf_cpc_widen(grid, kernels->locate_bits(grid->rows, hashes + done, some, places)))
            return false;
        kernels->set_bits(grid->cells, places, some);
    }
    note_full_columns(grid);
    return true;
}

static bool fold(sf_grid *grid, const sf_grid *finer) {
    const uint32_t columns = sf_cpc_columns(finer), words = grid->rows / 64, their_words = finer->rows / 64;
    if (!sf_cpc_widen(grid, columns))
        return false;
    for (uint32_t column = 0; column < columns; column++) {
        uint64_t *ours = sf_cpc_column(grid, column);
        const uint64_t *theirs = sf_cpc_column(finer, column);
        for (uint32_t word = 0; word < words; word++)
            ours[word] |= theirs[word];
        for (uint32_t word = words; word < their_words; word++)
            ours[sf_cpc_row(word, words)] |= theirs[word];
    }
    return true;
}

static uint64_t count_bits(sf_isa isa, const uint64_t *words, size_t count) {
    return SF_KERNELS(sf_ones_kernels, isa)->count(words, count * sizeof *words);
}

void sf_cpc_take_census(const sf_grid *grid, sf_isa isa, sf_cpc_census *census) {
    const sf_cpc_wide wide = sf_cpc_wide_words(grid);
    *census = (sf_cpc_census){0};
    for (int plane = 0; plane < SF_CPC_PLANES; plane++)
        census->cells[plane] = plane ? grid->rows : 64 * wide.count;
    for (uint32_t column = 0, columns = sf_cpc_columns(grid); column < columns; column++) {
        const uint64_t *words = sf_cpc_column(grid, column);
        uint64_t in_wide = count_bits(isa, words + wide.first, wide.count);
        uint64_t in_narrow =
            count_bits(isa, words, wide.first) + count_bits(isa, words + wide.first + wide.count, wide.first);
        census->set[column] += in_wide;
        census->set[column + 1] += in_narrow;
        census->all_set += in_wide + in_narrow;
    }
}

/* At a load, in values per wide row: the log-likelihood's slope in the load's logarithm, and Fisher's information. */
typedef struct {
    double score, information;
} likelihood;

static likelihood likelihood_at(const sf_cpc_census *census, double load) {
    likelihood sums = {0};
    double hits = load;
    for (int plane = 0; plane < SF_CPC_PLANES; plane++) {
        hits /= 2;
        // What a set cell adds to the score, hits / (e^hits - 1), takes a call in only a dozen planes.
        double gain = hits > 40 ? 0 : hits < 0x1p-6 ? 1 - hits / 2 + hits * hits / 12 : hits / expm1(hits);
        double set = (double)census->set[plane], cells = (double)census->cells[plane];
        sums.score += set * gain - (cells - set) * hits;
        sums.information += cells * hits * gain;
    }
    return sums;
}

/* Fisher's scoring, from a guess that is right for both few and many values. Steps are limited, as a matrix that no
 * data would give need not converge. */
static sf_grid_reading read_matrix(const sf_grid *grid, sf_isa isa) {
    sf_cpc_census census;
    sf_cpc_take_census(grid, isa, &census);
    double rows = grid->rows, set = (double)census.all_set, load = exp2(set / rows) - 1, move = 1;
    likelihood at = {0};
    for (int step = 0; step < 30 && fabs(move) > 1e-7; step++) {
        at = likelihood_at(&census, load);
        move = fmax(-1, fmin(at.score / at.information, 1));
        load *= exp(move);
    }
    double count = load * sf_cpc_base(grid->rows);
    // The model lets the number of values vary as Poisson's law does; here it is fixed, so that share comes off.
    double variance = fmin(1 / at.information - 1 / count, 1);
    return (sf_grid_reading){.count = count / (1 + variance * (BIAS / VARIANCE)), .variance = variance, .least = set};
}

static const sf_grid_cells cells = {
    .round_rows = round_rows, .add = add, .fold = fold, .encode = sf_cpc_encode, .decode = sf_cpc_decode};

static const sf_grid_kind kind = {SF_GRID_QUERIES, .cells = &cells, .variance = VARIANCE, .read = read_matrix};

const sf_algorithm sf_cpc = {
    .name = "cpc",
    .description = "Compressed probabilistic counting: the smallest for its error",
    .id = 1,
    .version = 1,
    SF_GRID_ALGORITHM(kind),
};
