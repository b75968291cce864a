/* felber-ostrovsky: Felber and Ostrovsky, "A Randomized Online Quantile Summary in O((1/e) log(1/e)) Words", 2015.
 *
 * A Greenwald-Khanna summary grows with the logarithm of its input, so none is kept for long. Each time the input has
 * doubled, a new row starts: a summary that samples half as often as the one before. In place of the prefix that it
 * missed, it is given the live row's quantiles. It goes live itself once that prefix is a 32nd of the input, so that
 * their error has ceased to matter. The summaries get half of the error, and the whole holds at all ranks at once with
 * probability 99%.
 *
 * Merge: the live rows combine as gk.h says, and the younger rows start again. Only the live row is encoded:
 *
 *   f64  how far the quantiles that stood for its prefix may be off in rank
 *   f64  the spread of its own sampling (see sf_random_slack)
 *   ...  its summary */
#include "sketches/quantile/gk.h"

#include <math.h>

#define GK_SHARE 0.5

enum { DOUBLINGS_TO_GO_LIVE = 5, MOST_ROWS = DOUBLINGS_TO_GO_LIVE + 2 };

typedef struct {
    sf_gk summary;
    uint64_t prefix; /* the weight that had passed when it started */
    double inherited, spread;
} row;

/* The first is live. */
typedef struct {
    row rows[MOST_ROWS];
    size_t younger;
} table;

static double exact_keys(double error) {
    return 3 / error;
}

static double sample_size(double error) {
    return 10 / (error * error);
}

/* Lets one of each two neighbours stand for both, where they weigh no more than `stride`. Returns the spread added. */
static double halve(sf_pair *rows, size_t *count, uint64_t stride, sf_random *random) {
    uint64_t heaviest = 0;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        sf_pair one = rows[i];
        if (i + 1 < *count && one.value + rows[i + 1].value <= stride) {
            const uint64_t both = one.value + rows[i + 1].value;
            one = (sf_pair){rows[i + (sf_random_below(random, both) >= one.value)].key, both};
            heaviest = sf_max(heaviest, both);
            i++;
        }
        rows[kept++] = one;
    }
    *count = kept;
    return (double)heaviest * (double)heaviest / 4;
}

static sf_status absorb(sf_ranker *self, sf_pair *rows, size_t count, uint64_t weight, sf_error *error) {
    (void)weight;
    table *core = self->core;
    double spread = 0;
    for (size_t age = 0; age <= core->younger; age++) {
        // A row samples as the live one will when its own turn comes.
        const double turn = ldexp((double)core->rows[age].prefix, DOUBLINGS_TO_GO_LIVE);
        if (age)
            spread += halve(rows, &count, sf_whole_weight(turn / sample_size(self->error), UINT64_MAX), &self->random);
        core->rows[age].spread += spread;
        SF_TRY(sf_gk_insert(&core->rows[age].summary, rows, count, error));
    }
    return SF_OK;
}

static void drop_younger_rows(table *core) {
    for (; core->younger; core->younger--)
        sf_gk_release(&core->rows[core->younger].summary);
}

static sf_status combine(sf_ranker *self, const sf_ranker *other, sf_error *error) {
    table *core = self->core;
    const row *theirs = ((const table *)other->core)->rows;
    drop_younger_rows(core);
    core->rows[0].inherited += theirs->inherited;
    core->rows[0].spread += theirs->spread;
    return sf_gk_combine(&core->rows[0].summary, &theirs->summary, error);
}

/* The new row takes the middle of the live row's bounds for exact. */
static sf_status start_row(table *core, uint64_t prefix, sf_error *error) {
    const row *live = core->rows;
    row *fresh = &core->rows[++core->younger];
    *fresh = (row){.prefix = prefix, .spread = live->spread};
    SF_TRY(sf_gk_combine(&fresh->summary, &live->summary, error));
    uint64_t widest = 0;
    for (sf_gk_tuple *at = fresh->summary.tuples; at < fresh->summary.tuples + fresh->summary.count; at++) {
        const uint64_t half = (at->most - at->least) / 2;
        widest = sf_max(widest, at->most - at->least - half);
        at->most = at->least += half;
    }
    fresh->summary.scans = 1;
    fresh->inherited = live->inherited + (double)widest;
    return SF_OK;
}

static sf_status shrink(sf_ranker *self, sf_error *error) {
    table *core = self->core;
    while (core->younger && core->rows[1].prefix <= self->folded >> DOUBLINGS_TO_GO_LIVE) {
        sf_gk_release(&core->rows[0].summary);
        memmove(core->rows, core->rows + 1, core->younger-- * sizeof(row));
    }
    for (size_t age = 0; age <= core->younger; age++)
        sf_gk_compress(&core->rows[age].summary, GK_SHARE * self->error, self->planned_rounds);
    const bool has_doubled = !core->younger || core->rows[core->younger].prefix <= self->folded / 2;
    return has_doubled ? start_row(core, self->folded, error) : SF_OK;
}

static void encode(const sf_ranker *self, sf_buffer *out) {
    const row *live = ((const table *)self->core)->rows;
    sf_put_f64(out, live->inherited);
    sf_put_f64(out, live->spread);
    sf_gk_encode(&live->summary, self->base.type, out);
}

static void decode(sf_ranker *self, sf_cursor *in) {
    row *live = ((table *)self->core)->rows;
    live->inherited = sf_get_spread(in);
    live->spread = sf_get_spread(in);
    sf_gk_decode(&live->summary, self->base.type, self->folded, in);
}

static void retype(sf_ranker *self, sf_type type) {
    table *core = self->core;
    for (size_t age = 0; age <= core->younger; age++)
        sf_gk_retype(&core->rows[age].summary, self->base.type, type);
}

static sf_status rescale(sf_ranker *self, int shift, sf_error *error) {
    (void)error;
    table *core = self->core;
    drop_younger_rows(core);
    core->rows[0].inherited = ldexp(core->rows[0].inherited, shift);
    core->rows[0].spread = ldexp(core->rows[0].spread, 2 * shift);
    self->folded = sf_gk_rescale(&core->rows[0].summary, shift);
    return SF_OK;
}

static sf_status staircase(const sf_ranker *self, double confidence, sf_staircase *stairs, sf_error *error) {
    const row *live = ((const table *)self->core)->rows;
    SF_TRY(sf_gk_staircase(&live->summary, stairs, error));
    sf_staircase_widen(stairs, live->inherited + sf_random_slack(live->spread + self->sampled_spread, confidence));
    return SF_OK;
}

static size_t memory(const void *state) {
    const table *core = state;
    size_t bytes = 0;
    for (size_t age = 0; age <= core->younger; age++)
        bytes += sf_gk_memory(&core->rows[age].summary);
    return bytes;
}

static void release(void *state) {
    table *core = state;
    for (size_t age = 0; age <= core->younger; age++)
        sf_gk_release(&core->rows[age].summary);
}

const sf_algorithm sf_felber_ostrovsky = {
    SF_RANKER_MEMBERS,
    .name = "felber-ostrovsky",
    .description = "Felber-Ostrovsky: Greenwald-Khanna summaries of samples; grows when merged",
    .id = 39,
    .version = 1,
    .default_error = 0.01,
    .min_error = 1e-5,
    .quantile =
        &(const sf_ranker_kind){
            .core_size = sizeof(table),
            .plans_merges = true,
            .exact_keys = exact_keys,
            .sample_size = sample_size,
            .absorb = absorb,
            .combine = combine,
            .shrink = shrink,
            .encode = encode,
            .decode = decode,
            .retype = retype,
            .rescale = rescale,
            .staircase = staircase,
            .memory = memory,
            .release = release,
        },
};
